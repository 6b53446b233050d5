import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { addCollection, setCollection } from '../../src/operations/collections.js';
import { addView, removeView, setView } from '../../src/operations/views.js';
import { auditOf } from '../access/fixture.js';
import { indicator, report } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';
import { address, valuesScene } from './rig.js';

test('a local collection serves what it is sent, and the service hears nothing', async () => {
  const scene = await valuesScene();
  const member = indicator('a.example.com');
  const objects = [member, report([member]), indicator('b.example.com')];
  expect(await scene.partner.post('local', objects)).toMatchObject({ status: 'complete', success_count: 3 });
  await scene.partner.call('DELETE', `/intel/collections/local/objects/${objects[2].id}/`);
  await scene.settle();
  expect(await scene.partner.objects('local')).toEqual(objects.slice(0, 2));
  expect(await scene.live('all')).toEqual([member.pattern]);
  expect(scene.proxy.calls.filter(({ writes }) => writes)).toEqual([]);
});

test('a view that is behind still learns of a removal after retention has run', async () => {
  const scene = await valuesScene();
  const object = address('192.0.2.1');
  await scene.partner.post('local', [object]);
  await scene.settle();
  await scene.partner.call('DELETE', `/intel/collections/local/objects/${object.id}/`);
  const { duties, store } = scene.bridge;
  scene.clock.advance(DAY);
  await duties.retention.run();
  await duties.views.run();
  expect(await scene.live('all')).toEqual([]);
  await duties.retention.run();
  expect(await store.read.selectFrom('ledger_departures').selectAll().execute()).toEqual([]);
});

test("a collection's settings hold at once, republish, and outlast a restart", async () => {
  const scene = await valuesScene({
    collections: { '*': { 'default-tlp': 'green' }, Alpha: { title: 'From the file' } },
  });
  await scene.submit('192.0.2.1');
  await scene.settle();
  const green = await scene.bridge.account(['alpha:read'], { maxTlp: 'green' });
  const { context } = scene.bridge;
  await setCollection(context, 'alpha', { 'default-tlp': 'red' });
  await scene.bridge.duties.publish.run();
  expect(await green.objects('alpha', { 'match[type]': 'indicator' })).toMatchObject([{ revoked: true }]);

  await expect(setCollection(context, 'alpha', { title: 'Mine' })).rejects.toThrow(
    'BRIDGE_COLLECTIONS sets title',
  );
  await expect(setCollection(context, 'alpha', { alias: 'local' })).rejects.toThrow('has the alias local');
  await expect(setCollection(context, 'local', { redact: 'true' })).rejects.toThrow('has no enclave');
  await expect(addCollection(context, 'all', {})).rejects.toThrow('has the alias all');
  await expect(setCollection(context, 'alpha', { 'default-tlp': 'purple' })).rejects.toThrow(
    '--default-tlp: "purple" is not one of',
  );
  const member = {
    ...context,
    operator: { name: 'm', id: 'm', maxTlp: 'red', grants: [{ collection: 'alpha', rights: ['read'] }] },
  };
  await expect(setCollection(member, 'alpha', { expose: 'false' })).rejects.toMatchObject({
    kind: 'forbidden',
  });
  expect(await auditOf(scene.bridge, 'collection-changed')).toMatchObject([
    { changes: { 'default-tlp': 'red' } },
  ]);

  scene.bridge.restartDuties();
  await scene.settle();
  expect((await setCollection(context, 'alpha', { description: 'x' })).settings.defaultTlp).toBe('red');
  expect((await setCollection(context, 'alpha', { 'default-tlp': null })).settings.defaultTlp).toBe('green');
});

test('a view is added, changed and removed, and one that the file defines is left to it', async () => {
  const scene = await valuesScene();
  const { context } = scene.bridge;
  await scene.partner.post('local', [
    address('192.0.2.1', { confidence: 90 }),
    address('192.0.2.2', { confidence: 40 }),
  ]);
  const { id } = await addView(context, 'Sure', { from: 'local' });
  await scene.settle();
  expect(await scene.live(id)).toHaveLength(2);
  await expect(setView(context, 'sure', { from: 'locl' })).rejects.toThrow(
    'no enclave or local collection is named "locl"',
  );
  await setView(context, 'sure', { 'min-confidence': '80' });
  await scene.settle();
  expect(await scene.live('sure')).toEqual(["[ipv4-addr:value = '192.0.2.1']"]);

  await expect(setView(context, 'all', { title: 'Mine' })).rejects.toThrow(
    'BRIDGE_VIEWS defines the view all',
  );
  await expect(removeView(context, 'all')).rejects.toMatchObject({ kind: 'conflict' });
  await removeView(context, 'sure');
  expect((await scene.partner.collections()).map(({ alias }) => alias).sort()).toEqual([
    'all',
    'alpha',
    'local',
  ]);
  expect((await addView(context, 'sure', { from: '*' })).id).toBe(id);
});

test('the commands change a running server, and a new enclave of its hub is a collection with no wait for a cycle', async () => {
  const dataDir = scratchFolder();
  const env = { BRIDGE_DATA_DIR: dataDir, BRIDGE_DATABASE_URL: await databaseFor(dataDir) };
  const server = await spawnServer(['serve', '--no-sample', '--sync-interval', '1h'], { env });
  onTestFinished(() => server.stop('SIGKILL'));
  const client = taxiiClient(server.url, server.account);
  const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
  async function run(line) {
    const result = await runCli([...line.split(' '), '--json'], { env });
    expect(result, line).toMatchObject({ code: 0 });
    return result;
  }

  await run('hub enclave add Incidents');
  await eventually(async () => expect(await client.collections()).toMatchObject([{ alias: 'incidents' }]));
  const local = (await run('collection add partners --default-tlp green')).json();
  const file = join(dataDir, 'bundle.json');
  writeFileSync(file, JSON.stringify([address('192.0.2.1', { confidence: 90 })]));
  await run(`import ${file} ${local.id}`);
  const view = (
    await run('view add firewall --from partners --from incidents --min-confidence 80 --no-anonymous-read')
  ).json();
  const served = () => client.objects(view.id, { 'match[type]': 'indicator' });
  await eventually(async () => expect(await served()).toMatchObject([{ confidence: 90 }]));
  expect((await run('view list')).json()).toMatchObject([
    {
      alias: 'firewall',
      definedIn: null,
      settings: { from: ['partners', 'incidents'], 'min-confidence': 80 },
    },
  ]);

  await run('collection set partners --expose false');
  await eventually(async () => expect(await served()).toMatchObject([{ revoked: true }]));
  const actions = (await run('audit export --action import,view-added,collection-added')).stdout
    .trim()
    .split('\n');
  expect(actions.map((line) => JSON.parse(line).action)).toEqual([
    'collection-added',
    'import',
    'view-added',
  ]);
});

test('a change that would empty a view by a slip is refused', async () => {
  const scene = await valuesScene();
  const { context } = scene.bridge;
  await addView(context, 'firewall', { from: 'local' });
  await expect(setCollection(context, 'local', { alias: 'members' })).rejects.toThrow('as local: firewall');

  scene.hub.score('192.0.2.1', 3);
  await scene.submit('192.0.2.1');
  await scene.settle();
  const name = (source) => setCollection(context, 'alpha', { 'score-sources': source });
  for (const slip of ['Tset source', '%']) await expect(name(slip)).rejects.toThrow('no such source');
  expect((await name('test SOURCE')).settings.scoreSources).toEqual(['test SOURCE']);
});
