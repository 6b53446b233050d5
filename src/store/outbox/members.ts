import { insertRows, oneOf } from '../batch.js';
import type { Db } from '../store.js';

export async function membersOf(db: Db, outbox: number): Promise<string[]> {
  const rows = await db.selectFrom('push_members').select('member_id').where('outbox', '=', outbox).execute();
  return rows.map((row) => row.member_id);
}

/** Replaces the ids that a report lists, and returns those that it no longer does. */
export async function setMembers(
  tx: Db,
  { key: outbox, collection }: { key: number; collection: number },
  ids: readonly string[],
): Promise<string[]> {
  const added = new Set(ids);
  const dropped = (await membersOf(tx, outbox)).filter((id) => !added.delete(id));
  if (dropped.length > 0) {
    await tx
      .deleteFrom('push_members')
      .where('outbox', '=', outbox)
      .where(oneOf(tx, 'member_id', dropped))
      .execute();
  }
  await insertRows(
    tx,
    'push_members',
    [...added].map((id) => ({ collection, member_id: id, outbox })),
  );
  return dropped;
}

/** For each of these ids that a report lists, the outbox keys of those reports. */
export async function listingsOf(
  db: Db,
  collection: number,
  ids: readonly string[],
): Promise<Map<string, number[]>> {
  const listings = new Map<string, number[]>();
  if (ids.length === 0) return listings;
  const rows = await db
    .selectFrom('push_members')
    .select(['member_id', 'outbox'])
    .where('collection', '=', collection)
    .where(oneOf(db, 'member_id', ids))
    .execute();
  for (const { member_id, outbox } of rows) {
    const keys = listings.get(member_id);
    if (keys) keys.push(outbox);
    else listings.set(member_id, [outbox]);
  }
  return listings;
}

/** Whether reports list these ids more than `most` times in all. It stops counting there. */
export async function areListedOver(
  db: Db,
  collection: number,
  ids: readonly string[],
  most: number,
): Promise<boolean> {
  const past = await db
    .selectFrom('push_members')
    .select('outbox')
    .where('collection', '=', collection)
    .where(oneOf(db, 'member_id', ids))
    .limit(1)
    .offset(most)
    .executeTakeFirst();
  return past !== undefined;
}

/** Notes observables that an account's `observed-data` points at, and whether it called each one innocent. */
export async function markObserved(
  tx: Db,
  collection: number,
  account: string,
  innocence: ReadonlyMap<string, boolean>,
): Promise<void> {
  await insertRows(
    tx,
    'push_observed',
    [...innocence].map(([id, innocent]) => ({
      collection,
      account,
      object_id: id,
      innocent: Number(innocent),
    })),
    'on conflict (collection, account, object_id) do update set innocent = excluded.innocent',
  );
}

export async function findObserved(
  db: Db,
  collection: number,
  account: string,
  ids: readonly string[],
): Promise<Map<string, boolean>> {
  if (ids.length === 0) return new Map();
  const rows = await db
    .selectFrom('push_observed')
    .select(['object_id', 'innocent'])
    .where('collection', '=', collection)
    .where('account', '=', account)
    .where(oneOf(db, 'object_id', ids))
    .execute();
  return new Map(rows.map((row) => [row.object_id, row.innocent === 1]));
}
