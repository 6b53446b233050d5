import { type RawBuilder, type Selectable, type SqlBool, sql } from 'kysely';
import { insertRows, isPostgres, oneOf } from '../batch.js';
import type { PushTables } from '../schema/push.js';
import type { Db } from '../store.js';

/** One value of one pushed indicator or observable. */
export type PushedValue = Selectable<PushTables['push_values']>;
export type NewPushedValue = Omit<PushedValue, 'key'>;

// Object ids are random, so on SQLite indexing a row as it arrives writes a page of its own at every commit.
// Rows of a plain feed therefore enter the index this many at a time, or sooner when one is looked for.
const LONGEST_BACKLOG = 50_000;

// Literals, because a partial index is not used for a parameter.
const IN_INDEX = sql<boolean>`indexed_yet = 1`;
const IN_BACKLOG = sql<boolean>`indexed_yet = 0`;

/** A row may put off its indexing only if its object is in the ledger, under the row's account. */
export async function addValues(tx: Db, values: readonly NewPushedValue[]): Promise<void> {
  if (isPostgres(tx)) {
    return insertRows(
      tx,
      'push_values',
      values.map((value) => ({ ...value, indexed_yet: 1 })),
    );
  }
  await insertRows(tx, 'push_values', values);
  if (values.every((value) => value.indexed_yet === 1)) return;
  const end = (direction: 'asc' | 'desc'): Promise<{ key: number }> =>
    tx
      .selectFrom('push_values')
      .select('key')
      .where(IN_BACKLOG)
      .orderBy('key', direction)
      .limit(1)
      .executeTakeFirstOrThrow();
  if ((await end('desc')).key - (await end('asc')).key >= LONGEST_BACKLOG) await indexBacklog(tx);
}

/** Selects these objects' values through the index, which is first brought up to date unless they `areNew`. */
async function ofObjects(
  tx: Db,
  collection: number,
  ids: readonly string[],
  areNew = false,
): Promise<RawBuilder<SqlBool>> {
  if (!areNew) await indexBacklog(tx);
  return sql`${oneOf(tx, 'object_id', ids)} and ${IN_INDEX} and collection = ${collection}`;
}

async function indexBacklog(tx: Db): Promise<void> {
  await tx.updateTable('push_values').set({ indexed_yet: 1 }).where(IN_BACKLOG).execute();
}

export async function removeValues(tx: Db, values: readonly PushedValue[]): Promise<void> {
  if (values.length === 0) return;
  const keys = values.map((value) => value.key);
  await tx
    .deleteFrom('push_values')
    .where(oneOf(tx, 'key', keys))
    .execute();
}

export async function updateValues(
  tx: Db,
  values: readonly PushedValue[],
  changes: Partial<Pick<PushedValue, 'batch' | 'deleted'>>,
): Promise<void> {
  if (values.length === 0) return;
  const keys = values.map((value) => value.key);
  await tx
    .updateTable('push_values')
    .set(changes)
    .where(oneOf(tx, 'key', keys))
    .execute();
}

/** The values of these objects, by object id, whichever account sent them. `areNew` says that none was in the ledger. */
export async function valuesOfObjects(
  tx: Db,
  collection: number,
  ids: readonly string[],
  areNew = false,
): Promise<Map<string, PushedValue[]>> {
  const found = new Map<string, PushedValue[]>();
  if (ids.length === 0) return found;
  const rows = await tx
    .selectFrom('push_values')
    .selectAll()
    .where(await ofObjects(tx, collection, ids, areNew))
    .execute();
  for (const row of rows.sort((a, b) => a.key - b.key)) {
    const values = found.get(row.object_id);
    if (values) values.push(row);
    else found.set(row.object_id, [row]);
  }
  return found;
}

/** How many values one account has put forward in one object, and their bytes. */
export interface ValueMeasure {
  readonly id: string;
  readonly account: string;
  readonly count: number;
  readonly size: number;
}

export async function measureValues(
  tx: Db,
  collection: number,
  ids: readonly string[],
): Promise<ValueMeasure[]> {
  if (ids.length === 0) return [];
  return tx
    .selectFrom('push_values')
    .select([
      'object_id as id',
      'account',
      sql<number>`count(*)`.as('count'),
      sql<number>`sum(octet_length(value_key) + coalesce(octet_length(value), 0))`.as('size'),
    ])
    .where(await ofObjects(tx, collection, ids))
    .groupBy(['object_id', 'account'])
    .execute();
}

/** Some of one account's objects. */
export interface Owned {
  readonly collection: number;
  readonly account: string;
  readonly ids: readonly string[];
}

/** For each of these objects that puts values forward, the batches that they are in. */
export async function batchesOfObjects(tx: Db, owned: Owned): Promise<Map<string, number[]>> {
  const found = new Map<string, number[]>();
  if (owned.ids.length === 0) return found;
  const rows = await tx
    .selectFrom('push_values')
    .select(['object_id', 'batch'])
    .where(await putForward(tx, owned))
    .groupBy(['object_id', 'batch'])
    .orderBy(sql`min(key)`)
    .execute();
  for (const { object_id, batch } of rows) {
    const batches = found.get(object_id) ?? [];
    if (batch !== null) batches.push(batch);
    found.set(object_id, batches);
  }
  return found;
}

/** Takes these objects' values out of every batch, or of those that have not begun to be sent. */
export async function leaveBatches(tx: Db, owned: Owned, which: 'all' | 'unsealed'): Promise<void> {
  if (owned.ids.length === 0) return;
  await tx
    .updateTable('push_values')
    .set({ batch: null })
    .where(await putForward(tx, owned))
    // The addition keeps the planner on the index of objects.
    .where(sql<boolean>`batch + 0 is not null`)
    .$if(which === 'unsealed', (query) =>
      query.where(sql<boolean>`(select sealed from outbox where outbox.key = push_values.batch) = 0`),
    )
    .execute();
}

async function putForward(tx: Db, { collection, account, ids }: Owned): Promise<RawBuilder<SqlBool>> {
  return sql`${await ofObjects(tx, collection, ids)} and account = ${account} and deleted = 0`;
}

export function valuesOfBatch(db: Db, batch: number): Promise<PushedValue[]> {
  return db.selectFrom('push_values').selectAll().where('batch', '=', batch).orderBy('key').execute();
}
