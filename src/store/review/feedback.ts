import { sql } from 'kysely';
import type { Verdict } from '../../stix/feedback.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { tlpRank } from '../../stix/tlp.js';
import { groupBy, insertRows, oneOf, upsertRows } from '../batch.js';
import type { Collection } from '../collections.js';
import type { FeedbackRow } from '../schema/review.js';
import type { Db } from '../store.js';

/** What an account had a grant on when it gave feedback. `collections` are as grants name them, or enclaves' ids. */
export interface Reach {
  readonly collections: readonly string[];
  readonly maxTlp: number;
}

export function reaches(reach: Reach, { id, alias, enclaveId }: Collection, rank: number): boolean {
  return rank <= reach.maxTlp && reach.collections.some((each) => ['*', id, alias, enclaveId].includes(each));
}

/** The values whose feedback has changed are queued, for the duty that tells the views. */
export async function saveFeedback(tx: Db, rows: readonly FeedbackRow[]): Promise<void> {
  const distinct = new Map(rows.map((row) => [`${row.account} ${row.id} ${row.target} ${row.key}`, row]));
  await upsertRows(tx, 'feedback', ['account', 'id', 'target', 'key'], [...distinct.values()]);
  await noteNews(tx, rows);
}

/** Deletes and returns what an account said in these objects, or in up to `limit` rows of any. */
export async function takeFeedback(
  tx: Db,
  account: string,
  which: readonly string[] | { limit: number },
): Promise<FeedbackRow[]> {
  const own = tx.selectFrom('feedback').select('id').where('account', '=', account);
  const ids = 'limit' in which ? (await own.limit(which.limit).execute()).map(({ id }) => id) : which;
  if (ids.length === 0) return [];
  const rows = await tx
    .deleteFrom('feedback')
    .where('account', '=', account)
    .where(oneOf(tx, 'id', ids))
    .returningAll()
    .execute();
  await noteNews(tx, rows);
  return rows;
}

/** An object was marked more strictly, with no new version. */
export async function raiseFeedback(tx: Db, account: string, id: string, rank: number): Promise<void> {
  await tx
    .updateTable('feedback')
    .set({ tlp_rank: rank, own_rank: rank })
    .where('account', '=', account)
    .where('id', '=', id)
    .where('own_rank', '<', rank)
    .execute();
}

/** Deletes and returns the feedback that waits for these objects. */
export function takeWaitingFor(tx: Db, targets: readonly string[]): Promise<FeedbackRow[]> {
  return tx
    .deleteFrom('feedback')
    .where('key', '=', '')
    .where(oneOf(tx, 'target', targets))
    .returningAll()
    .execute();
}

export async function hasFeedback(
  db: Db,
  where: { account: string } | { key: '' } | { review: 'dormant' },
): Promise<boolean> {
  const query = db
    .selectFrom('feedback')
    .select('id')
    .where((row) => row.and(where));
  return (await query.limit(1).executeTakeFirst()) !== undefined;
}

export async function countOfFeedback(
  db: Db,
  which: Pick<FeedbackRow, 'account' | 'id' | 'target' | 'key'>,
): Promise<number> {
  return (
    (
      await db
        .selectFrom('feedback')
        .select('count')
        .where((row) => row.and(which))
        .executeTakeFirst()
    )?.count ?? 0
  );
}

export async function openReports(db: Db, keys: readonly string[]): Promise<FeedbackRow[]> {
  if (keys.length === 0) return [];
  const rows = await db
    .selectFrom('feedback')
    .selectAll()
    .where(oneOf(db, 'key', keys))
    .where('key', '<>', '')
    .where('verdict', '=', 'false-positive')
    .orderBy('received_at')
    .execute();
  return rows.filter(({ review }) => review === 'open');
}

export interface Sighted {
  readonly key: string;
  readonly account: string;
  readonly reach: Reach;
  readonly at: number;
}

/** Each account's last sighting of each of these values. */
export async function lastSightings(db: Db, keys: readonly string[]): Promise<Map<string, Sighted[]>> {
  if (keys.length === 0) return new Map();
  const rows = await db
    .selectFrom('feedback')
    .select(({ fn }) => ['key', 'account', 'reach', fn.max('at').as('at')])
    .where(oneOf(db, 'key', keys))
    .where('key', '<>', '')
    .where('verdict', '=', 'seen')
    .groupBy(['key', 'account', 'reach'])
    .execute();
  return groupBy(
    rows.map((row) => ({ ...row, reach: JSON.parse(row.reach) })),
    ({ key }) => key,
  );
}

export interface FeedbackTally extends Pick<FeedbackRow, 'key' | 'account' | 'verdict' | 'count' | 'at'> {}

/** By value, account and verdict. It leaves out what its sender marked above the ceiling, and what a reviewer rejected. */
export async function tallyFeedback(
  db: Db,
  keys: readonly string[],
  ceiling: TlpLevel,
): Promise<FeedbackTally[]> {
  if (keys.length === 0) return [];
  return db
    .selectFrom('feedback')
    .select(({ fn }) => [
      'key',
      'account',
      'verdict',
      sql<number>`cast(sum(count) as bigint)`.as('count'),
      fn.max('at').as('at'),
    ])
    .where(oneOf(db, 'key', keys))
    .where('key', '<>', '')
    .where('own_rank', '<=', tlpRank(ceiling))
    .where(sql<boolean>`coalesce(review, '') <> 'rejected'`)
    .groupBy(['key', 'account', 'verdict'])
    .execute();
}

/** Moves the false positives of these values from one state of review to another. */
export async function moveFalsePositives(
  tx: Db,
  keys: readonly string[],
  from: readonly NonNullable<FeedbackRow['review']>[],
  to: FeedbackRow['review'],
): Promise<void> {
  await tx
    .updateTable('feedback')
    .set({ review: to })
    .where(oneOf(tx, 'key', keys))
    .where('review', 'in', from)
    .execute();
}

export async function dormantAmong(db: Db, keys: readonly string[]): Promise<string[]> {
  const rows = await db
    .selectFrom('feedback')
    .select(['key', 'review'])
    .where(oneOf(db, 'key', keys))
    .where('verdict', '=', 'false-positive')
    .execute();
  return rows.flatMap(({ key, review }) => (review === 'dormant' ? key : []));
}

/** The values with a dormant false positive that the index has gained a row for, between two dates. */
export async function dormantKeysNamed(db: Db, after: number, upTo: number): Promise<string[]> {
  const { rows } = await sql<{ key: string }>`
    select distinct named.key from ledger_values as named cross join feedback
    where named.date_added > ${after} and named.date_added <= ${upTo} and feedback.key = named.key and review = 'dormant'`.execute(
    db,
  );
  return rows.map(({ key }) => key);
}

function noteNews(tx: Db, rows: readonly FeedbackRow[]): Promise<void> {
  const keys = new Set(
    rows.flatMap(({ key, verdict, review }) =>
      key && (verdict === 'seen' || review === 'dormant') ? key : [],
    ),
  );
  return insertRows(
    tx,
    'feedback_news',
    [...keys].map((key) => ({ key })),
    'on conflict do nothing',
  );
}

export async function nextNews(db: Db, limit: number): Promise<string[]> {
  return (await db.selectFrom('feedback_news').select('key').limit(limit).execute()).map(({ key }) => key);
}

export async function clearNews(tx: Db, keys: readonly string[]): Promise<void> {
  await tx
    .deleteFrom('feedback_news')
    .where(oneOf(tx, 'key', keys))
    .execute();
}

/** Deletes up to `limit` pieces of feedback whose target has not come since `before`, and says how many. */
export async function pruneFeedback(tx: Db, before: number, limit: number): Promise<number> {
  const old = tx
    .selectFrom('feedback')
    .select('target')
    .where('key', '=', '')
    .where('received_at', '<', before)
    .limit(limit);
  const { numDeletedRows } = await tx
    .deleteFrom('feedback')
    .where('key', '=', '')
    .where('received_at', '<', before)
    .where('target', 'in', old)
    .executeTakeFirst();
  return Number(numDeletedRows);
}

/** How many values each account gave each verdict on, in a period. */
export function feedbackGiven(
  db: Db,
  from: number,
  to: number,
): Promise<{ account: string; verdict: Verdict; count: number }[]> {
  return db
    .selectFrom('feedback')
    .select(['account', 'verdict', sql<number>`count(distinct key)`.as('count')])
    .where('received_at', '>=', from)
    .where('received_at', '<', to)
    .where('key', '<>', '')
    .groupBy(['account', 'verdict'])
    .execute();
}
