import { DAY } from '../../clock/duration.js';
import { countUnreadReports } from '../facts/reports.js';
import type { Db } from '../store.js';
import { type PullState, readPullState } from './state.js';

/** What reading a report takes, with its share of the listing and of the scores. */
export const CALLS_PER_REPORT = 2.5;
const MOST_UNREAD = 100_000;
/** The searches for values outside reports come last, and their size is not known beforehand. */
const REPORTS_SHARE = 0.95;

export interface BackfillProgress {
  readonly reportsRead: number;
  /** Those listed so far, and as many a day again for the days that are not. */
  readonly reportsExpected: number;
  /** From 0 to below 1. */
  readonly done: number;
  /** By its pace so far or by the quota, whichever is slower. Null while there is nothing to go by. */
  readonly remainingMs: number | null;
}

/** Times are on the bridge's clock, and null for what has never happened. */
export interface SyncStatus {
  /** The last listing of the latest reports. One listing covers every enclave. */
  readonly listedAt: number | null;
  readonly safelistsCheckedAt: number | null;
  /** The end of the last search for deletions. */
  readonly reconciledAt: number | null;
  /** The quota counters, the intervals that follow from them, and the optional calls that the service lacks. */
  readonly plan: PullState['plan'];
  readonly backfill: BackfillProgress | null;
  /** The jobs whose last attempt failed. An outage shows here. */
  readonly failures: readonly { job: string; since: number; at: number; message: string }[];
}

export async function readSyncStatus(db: Db, now: number): Promise<SyncStatus> {
  const plan = await readPullState(db, 'plan');
  const failures = Object.entries(await readPullState(db, 'failures'));
  return {
    listedAt: (await readPullState(db, 'head'))?.listedAt ?? null,
    safelistsCheckedAt: (await readPullState(db, 'safelists'))?.checkedAt ?? null,
    reconciledAt: await readPullState(db, 'reconciledAt'),
    plan,
    backfill: await readBackfill(db, now + (plan?.clockOffset ?? 0), plan?.backfillCallsPerDay ?? null),
    failures: failures.map(([job, failure]) => ({ job, ...failure })),
  };
}

async function readBackfill(
  db: Db,
  serviceNow: number,
  callsPerDay: number | null,
): Promise<BackfillProgress | null> {
  const backfill = await readPullState(db, 'backfill');
  if (!backfill) return null;
  const { startedAt, found } = backfill;
  const walks = (await readPullState(db, 'walks')).filter((walk) => walk.purpose === 'backfill');
  const listed = Math.min(
    1,
    ...walks.map(({ upTo, floor }) => (startedAt - upTo) / Math.max(1, startedAt - floor)),
  );
  const reportsRead = Math.max(0, found - (await countUnreadReports(db, MOST_UNREAD)));
  const reportsExpected = listed > 0 ? Math.round(found / listed) : found;
  const done = REPORTS_SHARE * Math.max(0, listed) * (found === 0 ? 1 : reportsRead / found);
  const byPace = (Math.max(0, serviceNow - startedAt) * (1 - done)) / done;
  const byQuota = callsPerDay ? ((reportsExpected - reportsRead) * CALLS_PER_REPORT * DAY) / callsPerDay : 0;
  return {
    reportsRead,
    reportsExpected,
    done,
    remainingMs: done > 0 ? Math.round(Math.max(byPace, byQuota)) : null,
  };
}

/** How many versions the bridge has published in each collection after this `date_added`, by alias. */
export async function countPublishedSince(db: Db, date: number): Promise<Record<string, number>> {
  const rows = await db
    .selectFrom('ledger')
    .innerJoin('collections', 'collections.key', 'ledger.collection')
    .select(({ fn }) => ['alias', fn.countAll<number>().as('count')])
    .where('date_added', '>', date)
    .where('owner', 'is', null)
    .groupBy('alias')
    .orderBy('alias')
    .execute();
  return Object.fromEntries(rows.map(({ alias, count }) => [alias, count]));
}
