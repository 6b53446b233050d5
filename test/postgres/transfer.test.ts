import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { writeBackup } from '../../src/operations/backup/backup.js';
import { moveToPostgres } from '../../src/operations/backup/move.js';
import { restoreBackup } from '../../src/operations/backup/restore.js';
import { openSqliteStore } from '../../src/store/drivers/sqlite.js';
import { openStore } from '../../src/store/open.js';
import { writeState } from '../../src/store/state.js';
import { acquireSyncLock } from '../../src/store/sync/lock.js';
import { backupScene, indicator, poller } from '../operations/rig.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';
import { addCollection } from '../support/store.js';

/** Every row of every table that PostgreSQL has, apart from the marks that a move or a restore leaves. */
async function dump(db, postgres) {
  const { rows: tables } = await sql`select tablename from pg_tables where schemaname = 'public'`.execute(
    postgres,
  );
  const content = {};
  for (const { tablename } of tables) {
    const { rows } = await sql`select * from ${sql.table(tablename)}`.execute(db);
    const kept = rows.filter(({ name }) => !/^(transfer\.moved-at|sync\.holder)$/.test(name));
    content[tablename] = kept.map((row) => JSON.stringify(row)).sort();
  }
  return content;
}

async function opened(opening) {
  const store = await opening;
  onTestFinished(store.close);
  return store;
}

test('a move keeps every row, and pollers, statuses and the outbox go on where they were', async () => {
  const rig = await backupScene({ 'database-url': '' });
  const { alpha, dataDir } = rig;
  await rig.analyst.submit(alpha, { title: 'Ünïcode 🛰', body: 'pulled.example.com' });
  await rig.settle();
  const pushed = Array.from({ length: 1500 }, (_, n) => indicator(`h${n}.example.com`, { name: 'a\0b' }));
  const status = await rig.partner.post(alpha, pushed);
  const path = `/intel/collections/${alpha}/objects/`;
  const { next } = (await rig.partner.get(path, { limit: 3 })).body;
  const page = async () => {
    const { text, headers } = await rig.partner.get(path, { next, limit: 500 });
    return [text, headers['x-taxii-date-added-first'], headers['x-taxii-date-added-last']];
  };
  const before = await page();
  const siem = poller(alpha);
  await siem.poll(rig.partner);
  const spent = await addCollection(rig.bridge.store);
  await rig.bridge.store.write((tx) => tx.deleteFrom('collections').where('key', '=', spent.key).execute());
  await rig.stop();

  const databaseUrl = await databaseFor(`${dataDir} moved`);
  rig.settings['database-url'] = databaseUrl;
  const result = await rig.run('move-to-postgres', '--json');
  expect(result.json().tables.ledger).toBe(siem.received.length);
  const { read: postgres } = await opened(openStore({ dataDir, databaseUrl }));
  const source = await opened(openSqliteStore(join(dataDir, 'bridge.db')));
  expect(await dump(postgres, postgres)).toEqual(await dump(source.read, postgres));

  await rig.start();
  expect(await page()).toEqual(before);
  expect((await addCollection(rig.bridge.store, { exposed: false, kind: 'view' })).key).toBe(spent.key + 1);
  const seen = siem.received.length;
  await rig.analyst.submit(alpha, { title: 'After', body: 'after.example.com' });
  await rig.settle();
  await siem.poll(rig.partner);
  expect(siem.received.slice(seen).map(({ name }) => name)).toEqual(['after.example.com', 'After']);
  expect(await rig.partner.status(status.id)).toMatchObject({ status: 'complete', success_count: 1500 });

  await expect(openStore({ dataDir })).rejects.toThrow('Set BRIDGE_DATABASE_URL');
  await expect(writeBackup({ dataDir }, join(rig.folder, 'stale'))).rejects.toThrow(
    'was moved to PostgreSQL',
  );

  // And back again.
  await rig.stop();
  const backup = join(rig.folder, 'backup');
  await writeBackup({ dataDir, databaseUrl }, backup);
  expect(readdirSync(backup).sort()).toEqual(['backup.json', 'bridge.db']);
  const copy = await opened(openSqliteStore(join(backup, 'bridge.db')));
  expect(await dump(copy.read, postgres)).toEqual(await dump(postgres, postgres));
  expect((await addCollection(copy)).key).toBe(spent.key + 2);
});

test('a move that is refused or fails leaves both databases as they were', async () => {
  const dataDir = scratchFolder();
  const databaseUrl = await databaseFor(dataDir);
  const source = await opened(openStore({ dataDir }));
  const target = await opened(openStore({ dataDir, databaseUrl }));
  await addCollection(source);
  const empty = await dump(target.read, target.read);

  const lock = await acquireSyncLock(source, { dataDir });
  await expect(moveToPostgres({ dataDir, databaseUrl })).rejects.toThrow('Stop it first');
  await lock.release();

  await sql`alter table collections add check (key < 0)`.execute(target.read);
  await expect(moveToPostgres({ dataDir, databaseUrl })).rejects.toThrow('check constraint');
  expect(await dump(target.read, target.read)).toEqual(empty);

  await target.write((tx) => writeState(tx, 'another', 'bridge'));
  await expect(moveToPostgres({ dataDir, databaseUrl })).rejects.toThrow('in use already');
  await opened(openStore({ dataDir }));
});

test('a restore waits for the replicas to stop, and keeps what it replaces as a backup', async () => {
  const folder = scratchFolder();
  const location = { dataDir: join(folder, 'data'), databaseUrl: await databaseFor(folder) };
  const backup = join(folder, 'backup');
  await expect(writeBackup(location, backup)).rejects.toThrow("none of the bridge's tables");
  const store = await opened(openStore(location));
  await addCollection(store);
  await writeBackup(location, backup);
  await addCollection(store);
  const collections = async () => (await dump(store.read, store.read)).collections;

  const lock = await acquireSyncLock(store, location);
  await expect(restoreBackup(location, backup, {})).rejects.toThrow('Stop every replica');
  await lock.release();

  const { replaced } = await restoreBackup(location, backup, {});
  expect(await collections()).toHaveLength(1);
  await restoreBackup(location, replaced, {});
  expect(await collections()).toHaveLength(2);
});
