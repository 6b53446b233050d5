import type { Selectable } from 'kysely';
import { sql } from 'kysely';
import { oneOf, storable } from '../batch.js';
import type { PushTables } from '../schema/push.js';
import type { Db } from '../store.js';
import { isAmong, type Selection } from './overview.js';

export type FailureRow = Selectable<PushTables['push_failures']>;

/** A delivery that the service refused for good, as the operator sees it. */
export interface Failure {
  readonly id: number;
  readonly collection: string;
  readonly account: string;
  readonly failedAt: number;
  readonly reason: string;
  /** The objects that were taken out of the collection. None when only a rewrite of an earlier push failed. */
  readonly objectIds: readonly string[];
  readonly retryRequested: boolean;
}

export interface NewFailure {
  readonly collection: number;
  readonly outbox: number;
  /** The account's rights when it posted, as JSON. */
  readonly pusher: string;
  readonly reason: string;
  readonly failedAt: number;
  readonly objects: readonly { readonly id: string; readonly json: string }[];
}

export async function addFailure(tx: Db, { objects, failedAt, reason, ...rest }: NewFailure): Promise<void> {
  const objectIds = JSON.stringify(objects.map(({ id }) => id));
  const json = `[${objects.map((object) => object.json).join(',')}]`;
  // A partner that resends everything every hour would otherwise add the same failure every hour.
  await tx
    .deleteFrom('push_failures')
    .where('collection', '=', rest.collection)
    .where('object_ids', '=', objectIds)
    .where((row) => (objects.length > 0 ? row('objects', '=', json) : row('outbox', '=', rest.outbox)))
    .execute();
  await tx
    .insertInto('push_failures')
    .values({
      ...rest,
      reason: storable(reason),
      failed_at: failedAt,
      retry: 0,
      object_ids: objectIds,
      objects: json,
    })
    .execute();
}

/** Newest first. */
export async function listFailures(db: Db, { aliases, limit }: Partial<Selection> = {}): Promise<Failure[]> {
  const rows = await db
    .selectFrom('push_failures as f')
    .innerJoin('collections', 'collections.key', 'f.collection')
    .select(['f.key', 'alias', 'pusher', 'failed_at', 'reason', 'object_ids', 'retry'])
    .orderBy('f.key', 'desc')
    .where(isAmong(db, aliases))
    .$if(limit !== undefined, (query) => query.limit(limit ?? 0))
    .execute();
  return rows.map((row) => ({
    id: row.key,
    collection: row.alias,
    account: JSON.parse(row.pusher).name,
    failedAt: row.failed_at,
    reason: row.reason,
    objectIds: JSON.parse(row.object_ids),
    retryRequested: row.retry === 1,
  }));
}

/** Asks delivery to put these failures' objects back and send them again. Returns the ids that exist. */
export async function retryFailures(tx: Db, ids: readonly number[]): Promise<number[]> {
  const rows = await tx
    .updateTable('push_failures')
    .set({ retry: 1 })
    .where(oneOf(tx, 'key', ids))
    .returning('key')
    .execute();
  return rows.map((row) => row.key);
}

/** Forgets these failures and their objects. Returns the ids that existed. */
export async function dropFailures(tx: Db, ids: readonly number[]): Promise<number[]> {
  const rows = await tx
    .deleteFrom('push_failures')
    .where(oneOf(tx, 'key', ids))
    .returning('key')
    .execute();
  return rows.map((row) => row.key);
}

/** The oldest failure that the operator has asked to retry. */
export function nextRetry(db: Db): Promise<FailureRow | undefined> {
  return db
    .selectFrom('push_failures')
    .selectAll()
    .where('retry', '=', 1)
    .orderBy('key')
    .limit(1)
    .executeTakeFirst();
}

/** Leaves a failure on the list, with the reason that it could not be retried. */
export async function declineRetry(tx: Db, id: number, reason: string): Promise<void> {
  await tx
    .updateTable('push_failures')
    .set({ retry: 0, reason: storable(reason) })
    .where('key', '=', id)
    .execute();
}

/** The sender of a failure, and its objects unless they are longer than `mostBytes`. Both are JSON. */
export function readFailure(
  db: Db,
  id: number,
  mostBytes: number,
): Promise<{ pusher: string; objects: string | null } | undefined> {
  const objects = sql<string | null>`case when octet_length(objects) <= ${mostBytes} then objects end`;
  return db
    .selectFrom('push_failures')
    .select(['pusher', objects.as('objects')])
    .where('key', '=', id)
    .executeTakeFirst();
}
