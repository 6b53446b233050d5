import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { readRecheck } from '../../src/store/transfer/recheck.js';
import { backupScene, poller } from './rig.js';

/** Publishes three values and backs up. Then one is whitelisted, one deleted and one added, and the poller reads on. */
async function readPastBackup() {
  const rig = await backupScene({ 'reconcile-interval': '20m', views: { blocklist: { from: 'Alpha' } } });
  const { analyst, alpha } = rig;
  await analyst.submit(alpha, { body: 'stays.example.com and whitelisted.example.com' });
  const doomed = await analyst.submit(alpha, { title: 'Doomed', body: 'deleted.example.com' });
  await rig.settle();
  const backup = join(rig.folder, 'backup');
  expect(await rig.run('backup', backup)).toMatchObject({ code: 0 });

  await analyst.whitelist('whitelisted.example.com');
  await analyst.remove(doomed);
  await analyst.submit(alpha, { body: 'later.example.com' });
  await rig.settle();
  await rig.settle();
  const [siem, firewall] = [poller(alpha), poller('blocklist')];
  for (const client of [siem, firewall]) await client.poll(rig.partner);
  expect(siem.values()).toEqual(['later.example.com', 'stays.example.com']);
  // From here on only the restore can bring a reconciliation about.
  rig.settings['reconcile-interval'] = '30d';
  return { rig, siem, firewall, backup };
}

/** The poller holds these values and what a new one would, and was never sent back in time or past a revocation. */
async function expectToHold(rig, siem, values) {
  await siem.poll(rig.partner);
  const newcomer = poller(siem.collection);
  await newcomer.poll(rig.partner);
  expect(siem.values()).toEqual(values);
  for (const type of ['indicator', 'report', 'relationship']) {
    const ids = (client) =>
      client
        .live(type)
        .map(({ id }) => id)
        .sort();
    expect(ids(newcomer)).toEqual(ids(siem));
  }
  expect(siem.dates).toEqual(siem.dates.toSorted());
  const revoked = new Set();
  for (const object of siem.received) {
    if (object.revoked) revoked.add(object.id);
    else expect(revoked).not.toContain(object.id);
  }
  expect(await readRecheck(rig.bridge.store.read)).toBeUndefined();
}

test('after the loss of the disk, a poller that had read past the backup misses nothing', async () => {
  const { rig, siem, firewall, backup } = await readPastBackup();
  await rig.stop();
  rig.dataDir = join(rig.folder, 'new-machine');
  // The new machine's clock is behind the dates that the poller has seen.
  const lastSeen = siem.dates.at(-1);
  await rig.analyst.submit(rig.alpha, { body: 'meanwhile.example.com' });

  const result = await rig.run('restore-backup', backup, '--dates-after', '5h', '--json');
  expect(result.json()).toMatchObject({ restored: ['bridge'], replaced: null, carried: null });
  expect(result.json().datesAfter > lastSeen).toBe(true);
  expect(Date.parse(result.json().datesAfter)).toBeGreaterThan(rig.clock.now() + 2 * HOUR);

  await rig.start();
  const before = siem.received.length;
  await rig.settle();
  for (const client of [siem, firewall])
    await expectToHold(rig, client, ['later.example.com', 'meanwhile.example.com', 'stays.example.com']);
  expect(siem.dates.at(-1) > result.json().datesAfter).toBe(true);
  const again = siem.received.slice(before).filter(({ type }) => type === 'indicator');
  expect(again.map(({ name, revoked = false }) => [name, revoked]).sort()).toEqual([
    ['deleted.example.com', true],
    ['later.example.com', false],
    ['meanwhile.example.com', false],
    ['whitelisted.example.com', true],
  ]);
});

test('what the replaced database had told pollers stands, and is then checked against the service', async () => {
  const { rig, siem, firewall, backup } = await readPastBackup();
  const { analyst, alpha } = rig;
  rig.hub.score('brief.example.com', 3, { attributes: [{ type: 'MALWARE', value: 'Emotet' }] });
  const brief = await analyst.submit(alpha, { body: 'brief.example.com' });
  await analyst.submit(alpha, { body: 'withdrawn.example.com' });
  await rig.settle();
  for (const client of [siem, firewall]) await client.poll(rig.partner);
  expect(siem.live('relationship')).toHaveLength(1);
  const later = (client) => client.live().find(({ name }) => name === 'later.example.com').id;
  const ids = [siem, firewall].map(later);
  // Neither the poller nor the service hears of this before the restore.
  await rig.bridge.withdraw('withdrawn.example.com', { reason: 'A customer' });
  await rig.bridge.account([], { name: 'newcomer' });
  await rig.stop();
  await analyst.remove(brief);
  await analyst.unwhitelist('whitelisted.example.com');

  const result = (await rig.run('restore-backup', backup, '--json')).json();
  expect(result).toMatchObject({ carried: { withdrawals: 1 }, changedAccounts: ['newcomer'] });
  expect(result.datesAfter > siem.dates.at(-1)).toBe(true);

  await rig.start();
  const early = await rig.partner.objects(alpha, { 'match[version]': 'all' });
  expect(early.filter(({ name }) => name === 'Doomed')).toEqual([]);
  await rig.settle();
  for (const client of [siem, firewall])
    await expectToHold(rig, client, ['later.example.com', 'stays.example.com', 'whitelisted.example.com']);
  expect([siem, firewall].map(later)).toEqual(ids);
  expect(siem.live('relationship')).toEqual([]);
});

test('a confidence that pollers were given after the backup still counts in a revocation', async () => {
  const { rig, siem, firewall, backup } = await readPastBackup();
  const value = 'stays.example.com';
  rig.hub.score(value, 3);
  await rig.settle();
  await rig.stop();
  await rig.run('restore-backup', backup);

  await rig.start();
  await rig.bridge.withdraw(value);
  await rig.settle();
  for (const { collection } of [siem, firewall]) {
    const served = await rig.partner.objects(collection, { 'match[name]': value });
    expect(served).toMatchObject([{ revoked: true, confidence: 100 }]);
  }
});
