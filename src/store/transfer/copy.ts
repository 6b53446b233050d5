import { sql } from 'kysely';
import type { SqliteConnection } from '../../sqlite/open.js';
import { insertRows, storable } from '../batch.js';
import { openSqliteStore } from '../drivers/sqlite.js';
import { migrate } from '../migrate.js';
import { MIGRATIONS } from '../schema/migrations.js';
import type { Tables } from '../schema/tables.js';
import type { Db, Store } from '../store.js';
import { readSnapshot } from './snapshot.js';
import { readSqliteFile, sealSqliteFile } from './sqlite-file.js';

// Copies between the two kinds of database. Tables and columns come from SQLite's catalogue, so that none is forgotten.

type Row = Record<string, unknown>;

interface Table {
  name: keyof Tables;
  /** The column that the database assigns, if there is one. */
  serial: string | null;
}

/** Rows copied, by table. */
export type RowCounts = Record<string, number>;

/** In the order of their creation, so that what is referred to comes first. */
const CATALOGUE = `
  select name, (
    select name from pragma_table_info(master.name) where pk = 1 and master.sql like '%autoincrement%'
  ) as serial
  from sqlite_master as master
  where type = 'table' and name not glob 'sqlite_*' and name <> 'migrations' order by rowid`;

const ROWS_AT_ONCE = 1024;
const CHARACTERS_AT_ONCE = 8 * 2 ** 20;

export class TargetInUseError extends Error {}

/**
 * Makes PostgreSQL hold what a SQLite file of the same release holds, in the caller's transaction. Unless told to
 * `replace` them, it refuses rows that are there already.
 */
export function copyToPostgres(file: string, tx: Db, { replace = false } = {}): Promise<RowCounts> {
  return readSqliteFile(file, async (source) => {
    source.exec('begin');
    const tables = source.prepare(CATALOGUE).all() as Table[];
    const names = sql.join(tables.map(({ name }) => sql.table(name)));
    await sql`set local idle_in_transaction_session_timeout = 0`.execute(tx);
    await sql`lock table ${names} in exclusive mode`.execute(tx);
    if (replace) await sql`truncate ${names}`.execute(tx);
    else await checkEmpty(tx, tables);

    const counts: RowCounts = {};
    for (const { name, serial } of tables) {
      for (const rows of batchesOf(source, name)) await insertRows(tx, name, rows as never[]);
      counts[name] = await countRows(tx, name);
      const expected = source.prepare(`select count(*) from "${name}"`).pluck().get();
      if (counts[name] !== expected) throw new Error(`${name} got ${counts[name]} of its ${expected} rows`);
      const lastKey =
        serial && source.prepare('select seq from sqlite_sequence where name = ?').pluck().get(name);
      if (lastKey)
        await sql`select setval(pg_get_serial_sequence(${name}, ${serial}), ${lastKey})`.execute(tx);
    }
    // Until the planner knows the tables' sizes, it may scan where it should seek.
    await sql`analyze ${names}`.execute(tx);
    return counts;
  });
}

/** Writes what PostgreSQL holds as of one commit to a new SQLite file, at the release that the database is at. */
export async function copyFromPostgres(source: Store, file: string): Promise<void> {
  const target = openSqliteStore(file);
  try {
    await readSnapshot(source, async (db) => {
      const applied = (await db.selectFrom('migrations').select('name').execute()).map(({ name }) => name);
      const known = MIGRATIONS.filter(({ name }) => applied.includes(name));
      if (known.length < applied.length) {
        throw new Error('The database was written by a newer release. Upgrade enclave-bridge.');
      }
      await migrate(target, known);
      for (const table of (await sql.raw<Table>(CATALOGUE).execute(target.read)).rows) {
        await copyTable(db, target, table);
      }
    });
  } finally {
    await target.close();
  }
  sealSqliteFile(file);
}

async function copyTable(from: Db, target: Store, { name, serial }: Table): Promise<void> {
  await sql`declare copied no scroll cursor for select * from ${sql.table(name)}`.execute(from);
  // Many small commits keep the write-ahead log from growing as large as the database.
  for (let fetched = ROWS_AT_ONCE; fetched === ROWS_AT_ONCE; ) {
    const { rows } = await sql<Row>`fetch ${sql.lit(ROWS_AT_ONCE)} from copied`.execute(from);
    await target.write((tx) => insertRows(tx, name, rows as never[]));
    fetched = rows.length;
  }
  await sql`close copied`.execute(from);
  if (!serial) return;
  // The keys of deleted rows must not be given out again.
  const { rows } = await sql<{ last: number | null }>`
    select pg_sequence_last_value(pg_get_serial_sequence(${name}, ${serial})) as last`.execute(from);
  await target.write(async (tx) => {
    await sql`delete from sqlite_sequence where name = ${name}`.execute(tx);
    await sql`insert into sqlite_sequence values (${name}, cast(${rows[0]?.last ?? 0} as integer))`.execute(
      tx,
    );
  });
}

async function checkEmpty(tx: Db, tables: readonly Table[]): Promise<void> {
  for (const { name } of tables) {
    const { rows } = await sql`select 1 from ${sql.table(name)} limit 1`.execute(tx);
    if (rows.length > 0) throw new TargetInUseError(`its table "${name}" has rows`);
  }
}

async function countRows(db: Db, table: string): Promise<number> {
  const { rows } = await sql<{ count: number }>`select count(*) from ${sql.table(table)}`.execute(db);
  return rows[0]?.count ?? 0;
}

function* batchesOf(source: SqliteConnection, table: string): Generator<Row[]> {
  let batch: Row[] = [];
  let characters = 0;
  for (const row of source.prepare(`select * from "${table}"`).iterate() as Iterable<Row>) {
    for (const [column, value] of Object.entries(row)) {
      // SQLite takes NUL in text and fractions in integer columns, and PostgreSQL neither.
      if (typeof value === 'number') row[column] = Math.round(value);
      if (typeof value !== 'string') continue;
      row[column] = storable(value);
      characters += value.length;
    }
    if (batch.push(row) < ROWS_AT_ONCE && characters < CHARACTERS_AT_ONCE) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  yield batch;
}
