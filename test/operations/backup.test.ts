import {
  chownSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/clock/clock.js';
import { addEnclave } from '../../src/hub/admin/enclaves.js';
import { HubDb } from '../../src/hub/db/database.js';
import { writeBackup } from '../../src/operations/backup/backup.js';
import { restoreBackup, resumeRestored } from '../../src/operations/backup/restore.js';
import { listCollections } from '../../src/store/collections.js';
import { lastDate } from '../../src/store/ledger/dates.js';
import { openStore } from '../../src/store/open.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { addCollection } from '../support/store.js';
import { indicator } from './rig.js';

/** Gives the bridge a collection and the hub an enclave of this name. */
async function add(dataDir, name) {
  const store = await openStore({ dataDir });
  await addCollection(store, { alias: name }).finally(store.close);
  const hub = new HubDb(dataDir, systemClock);
  addEnclave(hub, name, {});
  hub.close();
}

async function contents(dataDir) {
  const store = await openStore({ dataDir });
  const bridge = (await listCollections(store.read).finally(store.close)).map(({ alias }) => alias).sort();
  const db = new HubDb(dataDir, systemClock);
  const hub = db.column('SELECT name FROM enclaves ORDER BY name');
  db.close();
  return { bridge, hub };
}

async function backedUp() {
  const folder = scratchFolder();
  const [dataDir, backup] = [join(folder, 'data'), join(folder, 'backup')];
  await add(dataDir, 'first');
  await writeBackup({ dataDir }, backup);
  await add(dataDir, 'second');
  return { dataDir, backup };
}

const BOTH = ['first', 'second'];

function change(file, statement) {
  const connection = new Sqlite(file);
  connection.exec(statement);
  connection.close();
}

test('a backup taken during pushes restores to a bridge that serves whole requests, and its hub', async () => {
  const folder = scratchFolder();
  const [dataDir, backup, elsewhere] = ['data', 'backup', 'elsewhere'].map((name) => join(folder, name));
  const hub = new HubDb(dataDir, systemClock);
  const { id } = addEnclave(hub, 'Alpha', {});
  hub.close();
  const serve = async (dir) => {
    const server = await spawnServer(['serve', '--no-sample', '--data-dir', dir]);
    onTestFinished(() => server.stop('SIGKILL'));
    return server;
  };
  const first = await serve(dataDir);
  const client = taxiiClient(first.url, first.account);
  await expect.poll(client.collections, { timeout: 60_000 }).toHaveLength(1);
  const pushed = [];
  async function push() {
    const objects = Array.from({ length: 7 }, (_, n) => indicator(`h${pushed.length + n}.example`));
    await client.post(id, objects);
    pushed.push(...objects);
  }
  await push();

  let result: Awaited<ReturnType<typeof runCli>>;
  const backingUp = runCli(['backup', backup, '--data-dir', dataDir, '--json']).then((ended) => {
    result = ended;
  });
  while (!result) await Promise.race([backingUp, systemClock.sleep(50)]).then(push);
  expect(Object.keys(result.json().databases)).toEqual(['bridge', 'hub']);
  expect(readdirSync(backup).sort()).toEqual(['backup.json', 'bridge.db', 'hub.db']);
  expect(statSync(join(backup, 'bridge.db')).mode & 0o077).toBe(0);
  await expect(restoreBackup({ dataDir }, backup, {})).rejects.toThrow('Stop it first');
  await first.stop();

  const restored = await runCli(['restore-backup', backup, '--data-dir', elsewhere]);
  expect(restored).toMatchObject({ code: 0, stdout: expect.stringContaining("and the hub's database") });
  const second = await serve(elsewhere);
  const served = await taxiiClient(second.url, first.account).objects(id, { 'match[type]': 'indicator' });
  expect(served.length).toBeGreaterThan(0);
  expect(served.length % 7).toBe(0);
  expect(served).toEqual(pushed.slice(0, served.length));
});

test('what a restore replaces is kept, and can be restored in turn', async () => {
  const { dataDir, backup } = await backedUp();
  const { replaced } = await restoreBackup({ dataDir }, backup, {});
  expect(await contents(dataDir)).toEqual({ bridge: ['first'], hub: ['first'] });
  await restoreBackup({ dataDir }, replaced, { only: 'hub' });
  expect(await contents(dataDir)).toEqual({ bridge: ['first'], hub: BOTH });
});

test('a damaged database is replaced with its log, and new dates leave room for a clock that was ahead', async () => {
  const { dataDir, backup } = await backedUp();
  writeFileSync(join(dataDir, 'bridge.db'), 'not a database'.repeat(1000));
  writeFileSync(join(dataDir, 'bridge.db-wal'), 'nor a log');
  const began = Date.now();
  const result = await restoreBackup({ dataDir }, backup, { only: 'bridge' });
  expect(result).toMatchObject({ restored: ['bridge'], carried: null, changedAccounts: null });
  expect(Date.parse(result.datesAfter)).toBeGreaterThanOrEqual(began + 60_000);
  expect(await contents(dataDir)).toEqual({ bridge: ['first'], hub: BOTH });
});

test.runIf(process.getuid?.() === 0)("what root restores belongs to the data dir's owner", async () => {
  const { dataDir, backup } = await backedUp();
  chownSync(dataDir, 1234, 1234);
  await restoreBackup({ dataDir }, backup, {});
  const owners = ['bridge.db', 'hub.db', 'sync.lock'].map((name) => statSync(join(dataDir, name)).uid);
  expect(owners).toEqual([1234, 1234, 1234]);
});

test('a database that was put back by other means gets its dates moved on', async () => {
  const { backup: dataDir } = await backedUp();
  await resumeRestored({ dataDir }, Date.UTC(2100, 0));
  const store = await openStore({ dataDir });
  expect(await lastDate(store.read).finally(store.close)).toBe(Date.UTC(2100, 0) * 1000);
});

const withoutManifest = (spoil) => (backup) => {
  rmSync(join(backup, 'backup.json'));
  spoil(backup);
};

test.each([
  [
    'one byte changed',
    /damaged: .*bridge.db/,
    (backup) => {
      const bytes = readFileSync(join(backup, 'bridge.db'));
      bytes[bytes.length - 1] ^= 1;
      writeFileSync(join(backup, 'bridge.db'), bytes);
    },
  ],
  ['a file missing', /incomplete: .*hub.db/, (backup) => rmSync(join(backup, 'hub.db'))],
  [
    'a broken manifest',
    /backup.json is damaged/,
    (backup) => writeFileSync(join(backup, 'backup.json'), '{'),
  ],
  ['no folder', /There is no bridge.db or hub.db/, (backup) => rmSync(backup, { recursive: true })],
  [
    'text for a database',
    /backup is damaged/,
    withoutManifest((backup) => writeFileSync(join(backup, 'hub.db'), 'x'.repeat(999))),
  ],
  [
    'another kind of database',
    /not a bridge's/,
    withoutManifest((backup) => cpSync(join(backup, 'hub.db'), join(backup, 'bridge.db'))),
  ],
  [
    "a newer release's bridge",
    /newer release/,
    withoutManifest((backup) => change(join(backup, 'bridge.db'), "insert into migrations values ('999')")),
  ],
  [
    "a newer release's hub",
    /newer release/,
    withoutManifest((backup) => change(join(backup, 'hub.db'), 'pragma user_version = 999')),
  ],
])('a backup with %s is refused, and nothing changes', async (_name, message, spoil) => {
  const { dataDir, backup } = await backedUp();
  spoil(backup);
  await expect(restoreBackup({ dataDir }, backup, {})).rejects.toThrow(message);
  expect(await contents(dataDir)).toEqual({ bridge: BOTH, hub: BOTH });
  expect(readdirSync(dataDir).filter((name) => /^re/.test(name))).toEqual([]);
});

test('a restore waits for a hub that is served by itself', async () => {
  const { dataDir, backup } = await backedUp();
  const hub = new HubDb(dataDir, systemClock);
  onTestFinished(() => hub.close());
  await expect(restoreBackup({ dataDir }, backup, {})).rejects.toThrow('Stop it first');
});

test('a backup overwrites nothing, and does not make an empty one of a mistyped data dir', async () => {
  const { dataDir, backup } = await backedUp();
  await expect(writeBackup({ dataDir }, backup)).rejects.toThrow('is not empty');
  await expect(writeBackup({ dataDir }, join(backup, 'hub.db'))).rejects.toThrow('is a file');
  mkdirSync(`${dataDir}-typo`);
  await expect(writeBackup({ dataDir: `${dataDir}-typo` }, `${backup}-2`)).rejects.toThrow(
    'Check --data-dir',
  );
  expect(readdirSync(backup)).toHaveLength(3);
});
