import { CompiledQuery, type Insertable, PostgresAdapter, type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Tables } from './schema/tables.js';
import type { Db } from './store.js';

const ROWS_PER_STATEMENT = { sqlite: 64, postgres: 2000 };

export function isPostgres(db: Db): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}

/** A query with `$1`, `$2` and so on, spared the query builder. For the few that every poll runs. */
export async function rawRows<Row>(
  db: Db,
  query: string,
  values: readonly (string | number)[],
): Promise<Row[]> {
  // To SQLite these are names.
  const parameters = isPostgres(db)
    ? [...values]
    : [Object.fromEntries(values.map((value, at) => [at + 1, value]))];
  return (await db.executeQuery<Row>(CompiledQuery.raw(query, parameters))).rows;
}

/** Begins a query that PostgreSQL should plan once for each connection, since that takes longer than running it. */
export const PLANNED_ONCE = '/* planned once */';

/** `column in (values)` with one parameter, so the list may be empty or of any length. */
export function oneOf(db: Db, column: string, values: readonly (string | number)[]): RawBuilder<SqlBool> {
  return isPostgres(db)
    ? sql`${sql.ref(column)} = any(${values})`
    : sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`;
}

/** An error ends the transaction anyway, so SQLite need not copy each page aside to undo the statement alone. */
export function bulkInsert(db: Db): string {
  return isPostgres(db) ? 'insert into' : 'insert or fail into';
}

/**
 * Inserts any number of rows, which all have the first one's keys. Several times faster than the query
 * builder. `onConflict` is SQL, such as `on conflict do nothing`; an update must not meet one key twice.
 */
export async function insertRows<Table extends keyof Tables>(
  tx: Db,
  table: Table,
  rows: readonly Insertable<Tables[Table]>[],
  onConflict = '',
): Promise<void> {
  const records = rows as readonly Record<string, unknown>[];
  const columns = Object.keys(records[0] ?? {});
  const head = `${bulkInsert(tx)} "${table}" (${columns.map((column) => `"${column}"`).join(',')})`;
  for (const [source, parameters] of (isPostgres(tx) ? byColumn : byRow)(records, columns)) {
    await tx.executeQuery(CompiledQuery.raw(`${head} ${source} ${onConflict}`, parameters));
  }
}

/** Inserts rows, or overwrites the given columns of those that have the same `key` columns. */
export async function upsertRows<Table extends keyof Tables>(
  tx: Db,
  table: Table,
  key: readonly string[],
  rows: readonly Insertable<Tables[Table]>[],
): Promise<void> {
  const updates = Object.keys(rows[0] ?? {})
    .filter((column) => !key.includes(column))
    .map((column) => `"${column}" = excluded."${column}"`);
  const target = key.map((column) => `"${column}"`);
  await insertRows(tx, table, rows, `on conflict (${target.join(',')}) do update set ${updates.join(',')}`);
}

type Records = readonly Record<string, unknown>[];
type Sources = Iterable<[sql: string, parameters: unknown[]]>;

function* byRow(records: Records, columns: readonly string[]): Sources {
  const row = `(${columns.map(() => '?').join(',')})`;
  let count = ROWS_PER_STATEMENT.sqlite;
  for (let start = 0; start < records.length; start += count) {
    // Sizes halve, so that only a few distinct statements are ever prepared.
    while (count > records.length - start) count /= 2;
    const parameters: unknown[] = [];
    for (const record of records.slice(start, start + count)) {
      for (const column of columns) parameters.push(record[column]);
    }
    yield [`values ${row}${`,${row}`.repeat(count - 1)}`, parameters];
  }
}

/** A list for each column: PostgreSQL takes longer to plan thousands of parameters than to store them. */
function* byColumn(records: Records, columns: readonly string[]): Sources {
  for (let start = 0; start < records.length; start += ROWS_PER_STATEMENT.postgres) {
    const some = records.slice(start, start + ROWS_PER_STATEMENT.postgres);
    const lists: unknown[][] = [];
    const terms = columns.map((column) => {
      const values = some.map((record) => record[column] ?? null);
      const sample = values.find((value) => value !== null);
      if (sample === undefined) return 'null';
      return `unnest($${lists.push(values)}::${typeof sample === 'number' ? 'bigint' : 'text'}[])`;
    });
    yield [`select ${terms.join(',')}`, lists];
  }
}

/** Outside text as a column can hold it: PostgreSQL refuses NUL. JSON text never needs this. */
export function storable(text: string): string {
  return text.replaceAll('\0', '\uFFFD');
}

/** Runs of at most `size` items, to bound what one statement takes or returns. */
export function* slices<Item>(items: readonly Item[], size = 2000): Iterable<readonly Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(
  items: readonly Item[],
  keyOf: (item: Item) => Key,
): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
