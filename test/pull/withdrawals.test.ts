import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { approveHeldRevocations, listHeldRevocations } from '../../src/store/facts/removals.js';
import { recordRestoration } from '../../src/store/suppressions/withdrawals.js';
import { address, pullScene, RECONCILED } from './rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];

const withdraw = (rig, value) => rig.bridge.withdraw(value).then(({ revoked }) => revoked);
const restore = (rig, value) => rig.store.write((tx) => recordRestoration(tx, value));
const whitelistOf = async (rig) => (await rig.analyst.get('/1.3/whitelist')).items.map(({ value }) => value);

test('a withdrawal revokes everywhere at once in an outage, reaches the whitelist after it, and can be undone', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  const beta = rig.addEnclave('Beta');
  rig.hub.score(A, 3, { attributes: [{ type: 'MALWARE', value: 'Emotet' }] });
  await rig.submit(`${A} ${B}`);
  await rig.submit(A, { enclave: beta });
  await rig.run();
  const before = await rig.named(A);

  const end = rig.proxy.outage();
  expect(await withdraw(rig, A)).toEqual({ alpha: 1, beta: 1 });
  expect([await rig.values(), await rig.values(beta)]).toEqual([[B], []]);
  await rig.bridge.duties.publish.run();
  expect(await rig.live('relationship')).toEqual([]);
  await rig.expectSound();
  await rig.cycle();
  expect(await whitelistOf(rig)).toEqual([]);

  end();
  await rig.run(10 * MINUTE);
  expect(await whitelistOf(rig)).toEqual([A]);

  await restore(rig, A);
  await rig.run();
  expect(await whitelistOf(rig)).toEqual([]);
  expect((await rig.named(A)).id).not.toBe(before.id);
  expect(await rig.values(beta)).toEqual([A]);
  await rig.expectSound();
});

test('restoring leaves alone a whitelist entry that the company made, however lately', async () => {
  const rig = await pullScene();
  await rig.submit(A);
  await rig.run();
  await rig.analyst.whitelist(A);
  await withdraw(rig, A);
  await rig.run();
  await restore(rig, A);
  await rig.run(20 * MINUTE);
  expect(await whitelistOf(rig)).toEqual([A]);
  expect(await rig.values()).toEqual([]);
});

test('a whitelist entry that the service cannot remove raises a warning', async () => {
  const rig = await pullScene({ variant: { documentedOnly: true }, settings: { backfill: DAY } });
  await rig.submit(A);
  await rig.run();
  await withdraw(rig, A);
  await rig.run(15 * MINUTE);
  await restore(rig, A);
  await rig.run();
  expect(await rig.warnings()).toEqual(['whitelist-write']);
  expect(await rig.values()).toEqual([]);
});

test('the never-publish list covers subdomains, URLs, mail addresses and blocks, with no upstream call', async () => {
  const rig = await pullScene();
  const kept = ['198.51.100.7', 'notexample.com'];
  await rig.submit(
    `${A} http://${B}/x http://www.example.com/a bob@example.com 2001:db8::7 ${kept.join(' ')}`,
  );
  await rig.run();
  const all = await rig.values();
  expect(all.length).toBeGreaterThanOrEqual(7);

  async function valuesWith(neverPublish) {
    await rig.restart({ neverPublish });
    expect(await rig.proxy.during(() => rig.bridge.duties.publish.run())).toEqual([]);
    return rig.values();
  }
  expect(await valuesWith(['203.0.113.0/24', 'Example.com', '2001:db8::/32'])).toEqual(kept);
  expect(await valuesWith([])).toEqual(all);
  await rig.expectSound();
});

async function afterDeleting(count) {
  const rig = await pullScene({ settings: { massRevocation: 20, backfill: DAY } });
  const ids = [];
  for (let n = 0; n < 24; n++) ids.push(await rig.submit(address(n)));
  await rig.run();
  for (const id of ids.slice(0, count)) await rig.analyst.remove(id);
  await rig.run(15 * MINUTE);
  return rig;
}

test('deletions that take less than half of a collection are revoked unasked', async () => {
  expect(await (await afterDeleting(11)).values()).toHaveLength(13);
});

test('deletions that take most of a collection wait for approval, and whitelisting does not', async () => {
  const rig = await afterDeleting(20);
  await rig.restart();
  await rig.analyst.whitelist(address(0));
  await rig.run(RECONCILED);
  expect(await rig.values()).toHaveLength(23);
  expect(await listHeldRevocations(rig.store.read)).toMatchObject([
    { alias: 'alpha', objects: 40, total: 48 },
  ]);

  const { key } = await rig.collection();
  await rig.store.write((tx) => approveHeldRevocations(tx, key, rig.clock.now()));
  await rig.bridge.duties.publish.run();
  expect(await rig.values()).toHaveLength(4);
  expect(await listHeldRevocations(rig.store.read)).toEqual([]);
});

test('a hold ends by itself when the reports come back', async () => {
  const rig = await pullScene({ settings: { massRevocation: 20, backfill: DAY } });
  const elsewhere = rig.hub.addEnclave('Elsewhere');
  rig.hub.grant(rig.analyst, elsewhere);
  const ids = [];
  for (let n = 0; n < 12; n++) ids.push(await rig.submit(address(n)));
  await rig.run();
  const before = await rig.live('report');
  for (const id of ids) await rig.analyst.move(id, elsewhere);
  await rig.run(15 * MINUTE);
  expect(await listHeldRevocations(rig.store.read)).toHaveLength(1);

  for (const id of ids) await rig.analyst.move(id, rig.alpha);
  await rig.run(RECONCILED);
  expect(await listHeldRevocations(rig.store.read)).toEqual([]);
  expect(await rig.live('report')).toEqual(before);
});

test('a value that a report marks as whitelisted is withheld though the whitelist cannot be read', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  await rig.run();
  rig.proxy.inject(
    { kind: 'reply', status: 403 },
    { match: '1.3/whitelist', times: Number.POSITIVE_INFINITY },
  );
  await rig.analyst.whitelist(A);
  await rig.submit(`${A} ${B}`);
  await rig.cycle();
  expect(await rig.values()).toEqual([B]);

  await rig.analyst.unwhitelist(A);
  await rig.run(RECONCILED);
  expect(await rig.values()).toEqual([A, B]);
});
