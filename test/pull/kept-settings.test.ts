import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../src/clock/clock.js';
import { runCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { unpackFixture } from '../upgrade/fixture.js';
import { pullScene, tlpOf } from './rig.js';

const [A, B, C] = ['203.0.113.7', '203.0.113.8', '203.0.113.9'];
const SETTINGS = `
never-publish: [${A}]
mappings: tables
collections: { Later: { expose: false }, Alpha: { default-tlp: green } }
views: { firewall: { from: '*' } }
`;

/** A bridge that has synced once with the file. Its tables make the tag "secret" mean TLP:RED. */
async function syncedWithFile() {
  const rig = await pullScene({ clock: systemClock });
  const cwd = scratchFolder();
  const tlp = JSON.parse(readFileSync('mappings/tlp.json', 'utf8'));
  tlp.tags.red.push('secret');
  mkdirSync(join(cwd, 'tables'));
  writeFileSync(join(cwd, 'tables/tlp.json'), JSON.stringify(tlp));
  writeFileSync(join(cwd, 'bridge.yaml'), SETTINGS);
  const env = {
    BRIDGE_DATA_DIR: rig.location.dataDir,
    BRIDGE_DATABASE_URL: rig.location.databaseUrl,
    ...upstreamVariables(rig.proxy, rig.bridgeUser),
    BRIDGE_UPSTREAM_RATE: '0',
    BRIDGE_BACKFILL: '1d',
  };
  const sync = (args = [], more = {}) =>
    runCli(['sync', '--once', ...args], { cwd, env: { ...env, ...more } });
  await rig.analyst.submit(rig.alpha, { body: `${A} ${B}` });
  await rig.analyst.submit(rig.alpha, { body: C, tags: ['secret'] });
  expect(await sync(['--config', 'bridge.yaml'])).toMatchObject({ code: 0, stderr: '' });
  return { rig, cwd, env, sync };
}

const markings = async (rig) =>
  Object.fromEntries((await rig.live('indicator')).map((object) => [object.name, tlpOf(object)]));

async function expectHeld(rig) {
  expect(await markings(rig)).toEqual({ [B]: 'green', [C]: 'red' });
  expect((await rig.collection('firewall')).exposed).toBe(true);
}

test('what the file defined holds for a sync or a server that is given no file, or another', async () => {
  const { rig, cwd, env, sync } = await syncedWithFile();
  const later = rig.addEnclave('Later');
  const { code, stderr } = await sync();
  expect(code).toBe(0);
  expect(stderr).toContain(`never-publish was not given, so it stays as ${join(cwd, 'bridge.yaml')} had it`);
  await expectHeld(rig);
  expect((await rig.collection(later)).exposed).toBe(false);

  writeFileSync(join(cwd, 'other.yaml'), 'log-level: warn');
  expect((await sync(['--config', 'other.yaml'])).code).toBe(0);
  await expectHeld(rig);
  const check = await runCli(['mappings', 'check', join(cwd, 'tables'), '--json'], { env });
  expect(check.json()).toEqual({ valid: true, changes: [] });

  const server = await spawnServer(['serve', '--sync-interval', '200ms'], { env });
  onTestFinished(() => server.stop());
  await rig.analyst.submit(rig.alpha, { title: 'News', body: A });
  await vi.waitFor(async () => expect(await rig.names('report', 'firewall')).toContain('News'), 60_000);
  await expectHeld(rig);
});

test('a setting is removed by taking it out of its file', async () => {
  const { rig, cwd, sync } = await syncedWithFile();
  writeFileSync(join(cwd, 'bridge.yaml'), 'log-level: warn');
  expect(await sync(['--config', 'bridge.yaml'])).toMatchObject({ code: 0, stderr: '' });
  expect(await sync()).toMatchObject({ code: 0, stderr: '' });
  expect(await markings(rig)).toEqual({ [A]: 'amber', [B]: 'amber', [C]: 'amber' });
  expect((await rig.collection('firewall')).exposed).toBe(false);
});

test('an empty value removes a setting, and tables that are gone are a refusal', async () => {
  const { rig, cwd, sync } = await syncedWithFile();
  expect((await sync([], { BRIDGE_NEVER_PUBLISH: '[]' })).code).toBe(0);
  expect(await markings(rig)).toEqual({ [A]: 'green', [B]: 'green', [C]: 'red' });
  rmSync(join(cwd, 'tables'), { recursive: true });
  expect(await sync()).toMatchObject({ code: 2, stderr: expect.stringContaining('which is gone') });
});

test("the first release's database refuses a sync without the settings that it shows the effects of", async () => {
  const dataDir = scratchFolder();
  const { databaseUrl, settings } = await unpackFixture('v1', dataDir);
  const env = { BRIDGE_DATA_DIR: dataDir, BRIDGE_DATABASE_URL: databaseUrl };
  for (const command of [
    ['sync', '--once'],
    ['serve', '--port', '0'],
  ]) {
    expect(await runCli(command, { env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was not given: never-publish, collections, views.'),
    });
  }
  writeFileSync(join(dataDir, 'bridge.yaml'), JSON.stringify(settings));
  expect((await runCli(['sync', '--once', '--config', join(dataDir, 'bridge.yaml')], { env })).code).toBe(0);
  expect((await runCli(['sync', '--once'], { env })).code).toBe(0);
});
