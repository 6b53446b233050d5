import { expect, test } from 'vitest';
import { MINUTE } from '../../src/clock/duration.js';
import { changeAccount, rotateSecret } from '../../src/operations/accounts.js';
import { listPollPositions } from '../../src/store/audit/positions.js';
import { auditOf, objectsOf, PATIENTLY, scratchBridge, statusOf } from '../access/fixture.js';
import { indicators } from '../conformance/fixture.js';
import { taxiiClient } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { scratchFolder } from '../support/scratch.js';
import { addCollection } from '../support/store.js';

/** Two bridges on one database, and one account's client of each. */
async function replicas(settings = {}) {
  const clock = manualClock();
  const options = { clock, settings: { 'data-dir': scratchFolder(), ...settings } };
  const bridges = [await scratchBridge(options), await scratchBridge(options)];
  expect(bridges.map(({ store }) => store.dialect)).toEqual(['postgres', 'postgres']);
  const account = await bridges[0].account();
  return { clock, bridges, account, clients: bridges.map(({ url }) => taxiiClient(url, account)) };
}

test('an account that is added, rotated or disabled on one replica is so on the other', async () => {
  const { bridges, account, clients } = await replicas();
  expect(await statusOf(clients[1])).toBe(200);
  const rotated = taxiiClient(bridges[1].url, await rotateSecret(bridges[0].context, account.name, 0));
  expect([await statusOf(rotated), await statusOf(clients[1])]).toEqual([200, 401]);
  await changeAccount(bridges[0].context, account.name, { disabled: true });
  await expect.poll(() => statusOf(rotated), PATIENTLY).toBe(401);
});

test('replicas count requests against one limit, minute after minute', async () => {
  const { clock, bridges, clients } = await replicas({ 'rate-limit': 10 });
  for (let minute = 0; minute < 2; minute++) {
    let admitted = 0;
    for (let request = 0; request < 20; request++) {
      if ((await statusOf(clients[request % 2])) === 200) admitted++;
      await bridges[request % 2].access.refresh();
    }
    // A replica hears of the other's latest request only when it reports its own.
    expect(admitted).toBeOneOf([10, 11]);
    clock.advance(MINUTE);
  }
});

test('counts are exchanged with no one asking', async () => {
  const { clients } = await replicas({ 'rate-limit': 100_000 });
  for (let request = 0; request < 50; request++) await statusOf(clients[0]);
  let sent = 0;
  async function countedElsewhere() {
    const { headers } = await clients[1].get('/taxii2/');
    return 100_000 - Number(headers['ratelimit-remaining']) - ++sent;
  }
  await expect.poll(countedElsewhere, PATIENTLY).toBe(50);
});

test('a status, a cursor, the audit log and the furthest poll are shared', async () => {
  const { clock, bridges, clients } = await replicas();
  const collection = await addCollection(bridges[0].store);
  const objects = indicators(2);
  const status = await clients[0].post(collection.id, objects);
  expect(await clients[1].status(status.id)).toEqual(status);
  const { next } = (await clients[0].get(objectsOf(collection), { limit: 1 })).body;
  clock.advance(1000);
  const last = await clients[1].get(objectsOf(collection), { next });
  expect(last.body.objects).toEqual([objects[1]]);

  // The later poll is written first.
  await bridges[1].access.audit.flush();
  expect(await auditOf(bridges[0], 'read')).toMatchObject([{ count: 1 }, { count: 1 }]);
  const position = Date.parse(last.headers['x-taxii-date-added-last']) * 1000;
  expect(await listPollPositions(bridges[0].store.read)).toMatchObject([
    { polledAt: clock.now(), position, furthest: position },
  ]);
});
