import { expect, it, onTestFinished } from 'vitest';
import { createIntake } from '../../src/intake/intake.js';
import { openStore } from '../../src/store/open.js';
import { domains, indicator, lines, report } from './objects.js';
import { pushScene } from './rig.js';

it('intake on several connections at once, beside one delivery, loses and doubles nothing', async () => {
  const rig = await pushScene();
  const location = { dataDir: rig.env.BRIDGE_DATA_DIR, databaseUrl: rig.env.BRIDGE_DATABASE_URL };
  const stores = [await openStore(location), await openStore(location), await openStore(location)];
  onTestFinished(() => Promise.all(stores.map((store) => store.close())));
  const indicators = domains(20).map((domain) => indicator(domain));
  const objects = [report(indicators.slice(0, 10)), ...indicators];
  const request = { collectionId: rig.collection.id, pusher: rig.account('partner') };

  const statusIds = [];
  async function postAll(store, order) {
    const intake = createIntake({ ...rig, store, batchQuietMs: 0 });
    for (const object of [objects[0], ...order]) {
      statusIds.push((await intake.post({ ...request, body: Buffer.from(JSON.stringify(object)) })).statusId);
    }
  }
  const orders = [indicators, indicators.toReversed(), indicators.slice(5)];
  const posting = Promise.all(stores.map((store, n) => postAll(store, orders[n])));
  for (let round = 0; round < 5; round++) await rig.deliver();
  await posting;
  await rig.drain();

  expect(await rig.manifest()).toHaveLength(objects.length);
  expect((await rig.reports()).flatMap(lines).sort()).toEqual(domains(20).sort());
  for (const id of statusIds) expect((await rig.status({ id })).success_count).toBe(1);
});
