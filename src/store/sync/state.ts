import { z } from 'zod';
import { oneOf } from '../batch.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

const time = z.number();
const lane = z.enum(['fresh', 'audit', 'backfill']);

/** A pass over the report list, from newest to oldest. All that was updated after `upTo` is done. */
const walk = z.object({
  purpose: z.enum(['catch-up', 'late', 'backfill', 'reconcile']),
  /** Null for every collection. */
  collections: z.array(z.number()).nullable(),
  top: time,
  upTo: time,
  floor: time,
  notBefore: time,
  /** Whether the service has shown that it counts `to` as inside a window. */
  inclusive: z.boolean().default(false),
  /** Where the report search says that there are reports, latest first, and how far down it looked. */
  hints: z.object({ times: z.array(time), downTo: time }).optional(),
});
export type Walk = z.infer<typeof walk>;

/** One window of a search that is paged by cursor or number. */
const scan = z.object({
  feed: z.enum(['indicator-search', 'observable-search', 'indicator-list', 'submission-search']),
  lane,
  from: time,
  to: time,
  /** For a scan of what is new: it ends on reaching entries processed before this. */
  stopAt: time.optional(),
  cursor: z.string().optional(),
  received: z.number().default(0),
});
export type Scan = z.infer<typeof scan>;

const quota = z.object({ max: z.number(), used: z.number(), window: z.number(), resetAt: time });
export type QuotaCounter = z.infer<typeof quota>;

/** Each of pull's positions, with its value before anything has happened. */
const STATES = {
  upstream: z.string().nullable().default(null),
  /** When each recurring job last began. */
  started: z.record(z.string(), time).default({}),
  /** For each pass of reconciliation: when the run before that one began. */
  finished: z.record(z.string(), time).default({}),
  head: z
    .object({
      listedAt: time,
      /** The latest `updated` that the last listing showed. */
      newest: time.optional(),
    })
    .nullable()
    .default(null),
  walks: z.array(walk).default([]),
  scans: z.array(scan).default([]),
  indicatorSearch: z
    .object({
      processedAt: time.optional(),
      /** When the last complete scan began, and the one under way. */
      complete: z.array(time).default([]),
      running: time.optional(),
    })
    .default({ complete: [] }),
  reportAudit: z
    .object({ startedAt: time, id: z.string(), collection: z.number(), unblocked: z.array(z.string()) })
    .nullable()
    .default(null),
  /** Keys taken off the whitelist since the last audit began. */
  unblocked: z.array(z.string()).default([]),
  rescoring: z.object({ key: z.string(), collection: z.number() }).nullable().default(null),
  safelists: z
    .object({ checkedAt: time, readAllAt: time, calls: z.number(), libraries: z.record(z.string(), time) })
    .nullable()
    .default(null),
  backfill: z.object({ startedAt: time, found: z.number() }).nullable().default(null),
  reconciledAt: time.nullable().default(null),
  plan: z
    .object({
      at: time,
      quotas: z.array(quota),
      /** The service's clock minus ours. */
      clockOffset: z.number().default(0),
      reserve: z.number(),
      syncInterval: z.number(),
      safelistInterval: z.number(),
      /** Null when no quota limits it. */
      backfillCallsPerDay: z.number().nullable(),
      lacks: z.array(z.string()),
    })
    .nullable()
    .default(null),
  /** The last `date_added` of the release that let scores and attributes cross enclaves freely. */
  unguardedUntil: z.number().default(0),
  /** The last `date_added` among that release's versions that have yet to be examined for what crossed. */
  unexaminedUntil: z.number().default(0),
  /** The jobs whose last attempt failed. */
  failures: z.record(z.string(), z.object({ since: time, at: time, message: z.string() })).default({}),
};

const WHOLE = z.object(STATES);
export type PullState = z.infer<typeof WHOLE>;

export async function readPullState<Name extends keyof PullState>(
  db: Db,
  name: Name,
): Promise<PullState[Name]> {
  return STATES[name].parse(await readState(db, `pull.${name}`, z.unknown())) as PullState[Name];
}

/** Every position, in one query. */
export async function readWholePullState(db: Db): Promise<PullState> {
  const names = Object.keys(STATES).map((name) => `pull.${name}`);
  const rows = await db
    .selectFrom('state')
    .selectAll()
    .where(oneOf(db, 'name', names))
    .execute();
  return WHOLE.parse(
    Object.fromEntries(rows.map(({ name, value }) => [name.slice('pull.'.length), JSON.parse(value)])),
  );
}

export function writePullState<Name extends keyof PullState>(
  tx: Db,
  name: Name,
  value: PullState[Name],
): Promise<void> {
  return writeState(tx, `pull.${name}`, value);
}

export async function updatePullState<Name extends keyof PullState>(
  tx: Db,
  name: Name,
  change: (value: PullState[Name]) => PullState[Name],
): Promise<void> {
  await writePullState(tx, name, change(await readPullState(tx, name)));
}
