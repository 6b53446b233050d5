import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeBackfill } from '../../src/cli/sync/progress.js';
import { systemClock } from '../../src/clock/clock.js';
import { DAY, HOUR, MINUTE } from '../../src/clock/duration.js';
import { bindUpstream } from '../../src/service/pull/binding.js';
import { readAudit } from '../../src/store/audit/audit.js';
import { acquireSyncLock } from '../../src/store/sync/lock.js';
import { readSyncStatus } from '../../src/store/sync/status.js';
import { runCli, upstreamVariables } from '../support/cli.js';
import { manualClock } from '../support/clock.js';
import { scratchFolder } from '../support/scratch.js';
import { scratchStore } from '../support/store.js';
import { address, pullScene } from './rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];

function cli(rig, ...args) {
  const env = {
    BRIDGE_DATA_DIR: rig.location.dataDir,
    BRIDGE_DATABASE_URL: rig.location.databaseUrl,
    ...upstreamVariables(rig.proxy, rig.bridgeUser),
    BRIDGE_UPSTREAM_RATE: '0',
  };
  return runCli(args, { env });
}

test('sync --once publishes what is new however lately it ran, and fails when it cannot sync', async () => {
  const rig = await pullScene({ clock: systemClock });
  await rig.analyst.submit(rig.alpha, { body: A });
  expect((await cli(rig, 'sync', '--once', '--json')).json()).toMatchObject({
    published: { alpha: 4 },
    backfill: null,
    failures: [],
  });
  await rig.analyst.submit(rig.alpha, { body: B });
  expect(await cli(rig, 'sync', '--once')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/alpha +2/),
  });

  const lock = await acquireSyncLock(rig.store, rig.location);
  expect(await cli(rig, 'sync', '--once')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already syncing'),
  });
  await lock.release();

  rig.proxy.outage({ kind: 'reply', status: 401 });
  expect(await cli(rig, 'sync', '--once')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not complete'),
  });
});

test('withdraw takes a defanged value, and restore says what still blocks it', async () => {
  const rig = await pullScene({ settings: { neverPublish: ['203.0.113.8/29'] } });
  await rig.submit(A);
  await rig.run();
  const withdrawn = await cli(rig, 'withdraw', '203[.]0[.]113[.]7', '--reason', 'Our gateway', '--json');
  expect(withdrawn.json()).toMatchObject({ value: A, reason: 'Our gateway', revoked: { alpha: 1 } });
  expect(await rig.values()).toEqual([]);
  expect((await cli(rig, 'withdraw', '--list')).stdout).toMatch(/203.0.113.7 +Our gateway .* to be added/);

  expect((await cli(rig, 'restore', A, '--json')).json()).toEqual({
    value: A,
    state: 'restored',
    stillBlockedBy: null,
  });
  await rig.bridge.duties.publish.run();
  expect(await rig.values()).toEqual([A]);
  const audited = [];
  for await (const { action, detail } of readAudit(rig.store.read)) audited.push([action, detail.value]);
  expect(audited).toEqual([
    ['withdraw', A],
    ['restore', A],
  ]);
  expect(await cli(rig, 'restore', B)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('203.0.113.8/29'),
  });
});

test('withdraw refuses a missing reason, and a data dir that no server has used', async () => {
  const place = ['--data-dir', scratchFolder()];
  await runCli(['account', 'add', 'early', ...place]);
  const args = ['withdraw', A, ...place];
  expect((await runCli(args)).code).toBe(2);
  expect(await runCli([...args, '--reason', 'Ours'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nothing was withdrawn'),
  });
});

test('revocations lists a held sweep and approves it', async () => {
  const clock = manualClock(Date.now() - DAY);
  const rig = await pullScene({ clock, settings: { massRevocation: 20, backfill: DAY } });
  const ids = [];
  for (let n = 0; n < 10; n++) ids.push(await rig.submit(address(n)));
  await rig.run();
  for (const id of ids) await rig.analyst.remove(id);
  await rig.run(15 * MINUTE);
  expect((await cli(rig, 'revocations', 'list', '--json')).json()).toMatchObject([
    { alias: 'alpha', objects: 20 },
  ]);
  expect((await cli(rig, 'revocations', 'approve', 'alpha')).code).toBe(0);
  await rig.bridge.duties.publish.run();
  expect(await rig.values()).toEqual([]);
});

test('mappings check shows what a table would republish, changes nothing, and names a mistake', async () => {
  const rig = await pullScene();
  rig.hub.score(A, 3);
  rig.hub.score(B, 1);
  await rig.submit(`${A} ${B}`);
  await rig.run();
  const before = await rig.versions();
  const folder = scratchFolder();
  const severity = JSON.parse(readFileSync('mappings/severity.json', 'utf8'));
  severity.levels[3].confidence = 90;
  severity.levels[1].benign = true;
  writeFileSync(join(folder, 'severity.json'), JSON.stringify(severity));

  const { changes } = (await cli(rig, 'mappings', 'check', folder, '--json')).json();
  expect(changes).toMatchObject([
    {
      type: 'indicator',
      effect: 'changed',
      count: 1,
      examples: [{ name: A, properties: { confidence: { from: 85, to: 90 } } }],
    },
    { type: 'indicator', effect: 'revoked', count: 1, examples: [{ name: B }] },
    { type: 'report', effect: 'changed', count: 1 },
  ]);
  await rig.bridge.duties.publish.run();
  expect(await rig.versions()).toEqual(before);

  writeFileSync(join(folder, 'severity.json'), '{ "levels": 3 }');
  expect(await cli(rig, 'mappings', 'check', folder)).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('severity.json'),
  });
});

test('a database refuses another upstream until it is told that the service moved', async () => {
  const store = await scratchStore();
  await bindUpstream(store, 'https://one.example/', false);
  await bindUpstream(store, 'https://ONE.example', false);
  await expect(bindUpstream(store, { key: 'a', enclaveIds: [] }, false)).rejects.toThrow(
    'Is BRIDGE_UPSTREAM_URL missing?',
  );
  await expect(bindUpstream(store, 'https://two.example', false)).rejects.toThrow('--upstream-moved');
  await bindUpstream(store, 'https://two.example', true);
  await bindUpstream(store, 'https://two.example', false);
});

test('a backfill on a small quota shows its progress, with an estimate that holds', async () => {
  const clock = manualClock(Date.UTC(2026, 0, 1));
  const settings = { syncInterval: HOUR, reconcileInterval: 7 * DAY, backfill: 10 * DAY };
  const rig = await pullScene({ clock, variant: { dailyQuota: 300 }, settings });
  for (let n = 0; n < 120; n++) {
    await rig.submit(address(n));
    clock.advance(2 * HOUR - 1);
  }
  const progress = async () => (await readSyncStatus(rig.store.read, clock.now())).backfill;
  await rig.run(12 * HOUR);
  const early = await progress();
  expect(early.reportsRead).toBe((await rig.values()).length);
  expect(early.reportsExpected).toBeGreaterThan(100);
  expect(early.reportsExpected).toBeLessThan(140);
  expect(describeBackfill(early)).toMatch(/^\d+%, \d+ of about \d+ reports, about \d+[dh] left$/);

  await rig.run(Math.round(early.remainingMs / 4));
  expect((await progress()).done).toBeGreaterThan(early.done);
  await rig.run(Math.round(early.remainingMs * 0.75));
  expect(await progress()).toBeNull();
  expect(await rig.values()).toHaveLength(120);
});
