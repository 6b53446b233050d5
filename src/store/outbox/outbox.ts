import { type Insertable, type Selectable, sql, type Updateable } from 'kysely';
import { oneOf } from '../batch.js';
import type { OutboxRow } from '../schema/push.js';
import type { Db } from '../store.js';

export type OutboxItem = Selectable<OutboxRow>;

type Identity = 'tracking_id' | 'collection' | 'owner' | 'owner_name' | 'kind' | 'created_at';
export type NewItem = Pick<OutboxRow, Identity> & Partial<Omit<Insertable<OutboxRow>, 'key'>>;

/** Adds an item that is not queued yet. */
export function addItem(tx: Db, item: NewItem): Promise<OutboxItem> {
  const blank = {
    subject: '',
    reach: -1,
    room: 0,
    sealed: 0,
    text_parts: 1,
    erase: 0,
    republished: 0,
    revision: 0,
    attempts: 0,
  };
  return tx
    .insertInto('outbox')
    .values({ ...blank, ...item })
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function updateItem(tx: Db, key: number, changes: Updateable<OutboxRow>): Promise<void> {
  await tx.updateTable('outbox').set(changes).where('key', '=', key).execute();
}

/** Makes the same changes to these items, and raises the revision of each by one. */
export async function reviseItems(
  tx: Db,
  keys: readonly number[],
  changes: Updateable<OutboxRow>,
): Promise<void> {
  await tx
    .updateTable('outbox')
    .set({ ...changes, revision: sql`revision + 1` })
    .where(oneOf(tx, 'key', keys))
    .execute();
}

export async function findItems(db: Db, keys: readonly number[]): Promise<Map<number, OutboxItem>> {
  if (keys.length === 0) return new Map();
  const items = await db
    .selectFrom('outbox')
    .selectAll()
    .where(oneOf(db, 'key', keys))
    .execute();
  return new Map(items.map((item) => [item.key, item]));
}

export async function findItem(db: Db, key: number): Promise<OutboxItem | undefined> {
  return (await findItems(db, [key])).get(key);
}

export function findTracked(db: Db, trackingId: string): Promise<OutboxItem | undefined> {
  return db.selectFrom('outbox').selectAll().where('tracking_id', '=', trackingId).executeTakeFirst();
}

/** An account's batches that still take values: at most one for each marking. */
export function openBatches(db: Db, collection: number, owner: string): Promise<OutboxItem[]> {
  return db
    .selectFrom('outbox')
    .selectAll()
    .where('collection', '=', collection)
    .where('owner', '=', owner)
    .where(sql<boolean>`room > 0`)
    .execute();
}

/** For each account with work waiting, when its first item is due. */
export function earliestDue(db: Db): Promise<{ owner: string; dueAt: number }[]> {
  return db
    .selectFrom('outbox')
    .select(['owner', sql<number>`min(due_at)`.as('dueAt')])
    .where('due_at', 'is not', null)
    .groupBy('owner')
    .execute();
}

export function firstDue(db: Db, owner: string): Promise<OutboxItem | undefined> {
  return db
    .selectFrom('outbox')
    .selectAll()
    .where('owner', '=', owner)
    .where('due_at', 'is not', null)
    .orderBy('due_at')
    .orderBy('key')
    .limit(1)
    .executeTakeFirst();
}

/** Brings forward whatever is due later than `limit`, which only a clock that stepped back can cause. */
export async function capDueTimes(tx: Db, limit: number, now: number): Promise<void> {
  await tx.updateTable('outbox').set({ due_at: now }).where('due_at', '>', limit).execute();
}

export async function ownerName(db: Db, owner: string): Promise<string | undefined> {
  const item = await db
    .selectFrom('outbox')
    .select('owner_name')
    .where('owner', '=', owner)
    .limit(1)
    .executeTakeFirst();
  return item?.owner_name;
}
