import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Caption } from '../../stix/caption.js';
import { oneOf, storable } from '../batch.js';
import type { OutboxRow } from '../schema/push.js';
import { type Detail, detailOf, type Entry } from '../statuses/statuses.js';
import type { Db } from '../store.js';

export interface OutboxSummary {
  /** Upstream reports that are waiting to be written. */
  readonly depth: number;
  /** When the one that has waited longest was queued. */
  readonly oldestQueuedAt: number | null;
  /** Deliveries that failed for good and wait for the operator. */
  readonly failures: number;
}

export interface WaitingItem {
  readonly collection: string;
  readonly account: string;
  readonly kind: OutboxRow['kind'];
  /** The STIX id of the report; empty for a batch. */
  readonly subject: string;
  readonly trackingId: string;
  readonly queuedAt: number | null;
  readonly dueAt: number | null;
  readonly attempts: number;
  readonly lastError: string | null;
}

export interface StatusSummary {
  readonly id: string;
  readonly collection: string;
  readonly account: string;
  readonly requestedAt: number;
  readonly success: number;
  readonly failure: number;
  readonly pending: number;
}

export async function summariseOutbox(db: Db): Promise<OutboxSummary> {
  const waiting = await db
    .selectFrom('outbox')
    .select([sql<number>`count(*)`.as('depth'), sql<number | null>`min(queued_at)`.as('oldestQueuedAt')])
    .where('due_at', 'is not', null)
    .where('queued_at', 'is not', null)
    .executeTakeFirstOrThrow();
  const failed = await db
    .selectFrom('push_failures')
    .select(sql<number>`count(*)`.as('failures'))
    .executeTakeFirstOrThrow();
  return { ...waiting, ...failed };
}

/** How many rows to list, and of which collections; of all when unset. */
export interface Selection {
  readonly limit: number;
  readonly aliases?: readonly string[];
}

export function isAmong(db: Db, aliases: Selection['aliases']): RawBuilder<SqlBool> {
  return aliases ? oneOf(db, 'alias', aliases) : sql`true`;
}

/** Longest waiting first. */
export function listWaiting(db: Db, { aliases, limit }: Selection): Promise<WaitingItem[]> {
  return db
    .selectFrom('outbox')
    .innerJoin('collections', 'collections.key', 'outbox.collection')
    .select([
      'alias as collection',
      'owner_name as account',
      'outbox.kind',
      'subject',
      'tracking_id as trackingId',
      'queued_at as queuedAt',
      'due_at as dueAt',
      'attempts',
      'last_error as lastError',
    ])
    .where('due_at', 'is not', null)
    .where('queued_at', 'is not', null)
    .where(isAmong(db, aliases))
    .orderBy('queued_at')
    .limit(limit)
    .execute();
}

export interface StatusSelection extends Selection {
  /** An account's id. */
  readonly account?: string | undefined;
  /** Only those in which an object failed. */
  readonly failed?: boolean;
}

/** Newest first. */
export async function recentStatuses(
  db: Db,
  { aliases, limit, account, failed }: StatusSelection,
): Promise<StatusSummary[]> {
  const statuses = await db
    .selectFrom('statuses')
    .innerJoin('collections', 'collections.key', 'statuses.collection')
    .select(['statuses.id', 'alias as collection', 'pusher', 'requested_at as requestedAt'])
    .where(isAmong(db, aliases))
    .$if(account !== undefined, (query) => query.where('account', '=', account ?? ''))
    .$if(failed === true, (query) =>
      query.where(
        sql<SqlBool>`statuses.id in (select status_id from status_groups where outcome = 'failure')`,
      ),
    )
    .orderBy('requested_at', 'desc')
    .limit(limit)
    .execute();
  const summaries = new Map(
    statuses.map(({ pusher, ...status }) => [
      status.id,
      { ...status, account: String(JSON.parse(pusher).name), success: 0, failure: 0, pending: 0 },
    ]),
  );
  const groups = await db
    .selectFrom('status_groups')
    .select(['status_id', 'outcome', 'size'])
    .where(oneOf(db, 'status_id', [...summaries.keys()]))
    .execute();
  for (const { status_id, outcome, size } of groups) {
    const summary = summaries.get(status_id);
    if (summary) summary[outcome] += size;
  }
  return [...summaries.values()];
}

/** The objects of any account's status that failed, at intake or later, for the operator. */
export async function failedEntries(
  db: Db,
  statusId: string,
  limit: number,
): Promise<(Detail & { caption: Caption | undefined })[]> {
  const groups = await db
    .selectFrom('status_groups')
    .select(['message', 'entries'])
    .where('status_id', '=', storable(statusId))
    .where('outcome', '=', 'failure')
    .orderBy('key')
    .limit(limit)
    .execute();
  return groups
    .flatMap(({ message, entries }) =>
      (JSON.parse(entries) as Entry[])
        .slice(0, limit)
        .map((entry) => ({ ...detailOf(message, entry), caption: entry[3] })),
    )
    .slice(0, limit);
}
