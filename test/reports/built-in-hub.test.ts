import { expect, onTestFinished, test } from 'vitest';
import { changesAfter, lastChange } from '../../src/hub/changes.js';
import { runCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';
import { valuesScene } from '../values/rig.js';

/** A bridge that is given its hub's log, as `serve` gives the built-in one's. Its clock moves two seconds at a time. */
async function scene() {
  const rig = await valuesScene({
    views: { all: { from: '*' }, high: { from: 'alpha', 'min-confidence': 80 } },
  });
  const { hub, bridge, clock } = rig;
  const changeLog = {
    last: () => lastChange(hub.db),
    after: (from, upTo) => changesAfter(hub.db, from, upTo),
  };
  const start = () => bridge.restartDuties({ changeLog, wake: () => undefined });
  async function pass(ms = 1500) {
    for (let passed = 0; passed < ms; passed += 100) {
      await hub.settled();
      for (const name of ['prompts', 'pull', 'suppression', 'views']) await bridge.duties[name].run();
      clock.advance(100);
    }
  }
  start();
  await rig.settle();
  const command = (...args) => runCli(['hub', ...args, '--data-dir', hub.dataDir]);
  return { ...rig, start, pass, command };
}

test('a report, an edit, a score and a deletion are each served within two seconds', async () => {
  const { submit, analyst, hub, pass, blocked, start } = await scene();
  const old = await submit('203.0.113.1 and 203.0.113.2');
  // No listing of the latest reports reaches the first one after these.
  for (let count = 0; count < 26; count++) await submit('Nothing');
  await pass();
  expect(await blocked('all')).toEqual(['203.0.113.1', '203.0.113.2']);
  await analyst.edit(old, { body: '203.0.113.1' });
  hub.score('203.0.113.1', 3);
  await pass();
  expect([await blocked('all'), await blocked('high')]).toEqual([['203.0.113.1'], ['203.0.113.1']]);
  hub.score('203.0.113.1', null);
  await pass();
  expect(await blocked('high')).toEqual([]);
  await analyst.whitelist('203.0.113.1');
  await pass();
  expect(await blocked('all')).toEqual([]);
  await analyst.unwhitelist('203.0.113.1');
  await pass();
  expect(await blocked('all')).toEqual(['203.0.113.1']);
  await analyst.remove(old);
  start();
  await pass();
  expect(await blocked('all')).toEqual([]);
});

test("a source's entries come and go within two seconds", async () => {
  const { hub, pass, blocked } = await scene();
  hub.score('203.0.113.1', 3);
  hub.score('203.0.113.2', 3);
  await pass();
  expect(await blocked('all')).toEqual(['203.0.113.1', '203.0.113.2']);
  hub.score('203.0.113.2', null);
  hub.score('203.0.113.3', 2);
  await pass();
  expect(await blocked('all')).toEqual(['203.0.113.1', '203.0.113.3']);
});

test('a report that is tagged right after it is submitted never goes out unmarked', async () => {
  const { submit, analyst, pass, bridge, indicators } = await scene();
  const id = await submit('203.0.113.1');
  await pass(400);
  await analyst.tag(id, ['tlp-red']);
  await pass();
  expect(await indicators('alpha')).toHaveLength(1);
  const amber = await bridge.account(undefined, { maxTlp: 'amber' });
  expect(
    await amber.objects('alpha', { 'match[type]': 'indicator,report', 'match[version]': 'all' }),
  ).toEqual([]);
});

test('stored reports keep their values until the operator has them read again', async () => {
  const { submit, hub, pass, blocked, command } = await scene();
  await submit('FortiOS 7.4.2.1 is affected. Seen: 203.0.113.1');
  hub.db.run("UPDATE entities SET value = '7.4.2.1' WHERE value = '203.0.113.1'");
  await pass();
  expect((await command('report', 'reread', '--all', '--dry-run')).stdout).toContain('1 would change');
  await pass();
  expect(await blocked('all')).toEqual(['7.4.2.1']);
  await command('report', 'reread', '--all');
  await pass();
  expect(await blocked('all')).toEqual(['203.0.113.1']);
});

test('sync asks a running server to sync, and to reconcile', async () => {
  const hub = await startHub();
  onTestFinished(hub.close);
  const enclave = hub.addEnclave('Alpha');
  const analyst = hub.addUser([enclave]);
  const env = {
    ...upstreamVariables(hub, analyst),
    BRIDGE_UPSTREAM_RATE: '0',
    BRIDGE_DATA_DIR: scratchFolder(),
  };
  const server = await spawnServer(['serve', '--sync-interval', '1h'], { env });
  onTestFinished(() => server.stop('SIGKILL'));
  const confidence = async () =>
    (await runCli(['lookup', '203.0.113.1', '--json'], { env })).json().results[0].standing.confidence;
  await runCli(['sync'], { env });
  await analyst.submit(enclave, { body: '203.0.113.1', tags: ['severity-low'] });
  expect((await runCli(['sync', '--json'], { env })).json().published.alpha).toBeGreaterThan(1);
  expect(await confidence()).toBe(15);
  hub.score('203.0.113.1', 3);
  expect(await runCli(['sync', '--once', '--reconcile'], { env })).toMatchObject({ code: 0 });
  expect(await confidence()).toBe(85);
});
