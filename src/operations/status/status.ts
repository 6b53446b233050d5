import type { TlpLevel } from '../../stix/tlp.js';
import { type Collection, listCollections } from '../../store/collections.js';
import { collectionsInBackfillQueue } from '../../store/facts/backlog.js';
import { listEnclaves } from '../../store/facts/enclaves.js';
import { type HeldRevocations, listHeldRevocations } from '../../store/facts/removals.js';
import { newestDate } from '../../store/ledger/dates.js';
import { isWithinCeiling } from '../../store/ledger/gate.js';
import { type OutboxSummary, summariseOutbox } from '../../store/outbox/overview.js';
import type { Waiting } from '../../store/review/items.js';
import { countWaiting } from '../../store/review/items.js';
import { listTroubles, type Trouble } from '../../store/statuses/troubles.js';
import type { Db } from '../../store/store.js';
import { readHeartbeat } from '../../store/sync/heartbeat.js';
import { type QuotaCounter, readPullState } from '../../store/sync/state.js';
import { readSyncStatus, type SyncStatus } from '../../store/sync/status.js';
import { readWebhookState } from '../../store/sync/webhook.js';
import type { ViewGuards } from '../guards.js';
import { readGuarded } from '../guards.js';
import type { SourceHealth } from '../sources/health.js';
import { readSourceHealth } from '../sources/health.js';
import type { Totals } from './census.js';

const GUARDED_SHOWN = 5;

/** What the database says of the bridge's health. Times are in milliseconds, and null for never. */
export interface Status {
  readonly now: number;
  /** When a serving process last showed that it syncs and delivers. */
  readonly heartbeatAt: number | null;
  readonly sync: SyncStatus;
  readonly quotas: readonly Quota[];
  readonly outbox: OutboxSummary;
  readonly troubles: readonly Trouble[];
  readonly held: readonly HeldRevocations[];
  readonly review: Waiting;
  /** With a few examples, which may have any marking. */
  readonly guarded: readonly ViewGuards[];
  /** Why the webhook's last message has not gone out. */
  readonly webhookError: string | null;
  readonly sources: readonly SourceHealth[];
  readonly collections: readonly CollectionStatus[];
}

export interface CollectionStatus {
  readonly collection: Collection;
  /** `lost`: the service no longer lets the bridge read it. `write-only`: it never did. */
  readonly standing: 'synced' | 'lost' | 'write-only' | 'hidden';
  readonly backfilling: boolean;
  readonly changedAt: number | null;
}

export interface Quota extends QuotaCounter {
  /** The calls used by the reset, at the pace of this window so far. Null while it has only just begun. */
  readonly forecast: number | null;
}

/** Newest versions that are served. Revoked objects count under `revoked` alone. */
export type Size = Record<'indicator' | 'report' | 'other' | 'revoked', number>;

export async function readStatus(db: Db, now: number): Promise<Status> {
  const sync = await readSyncStatus(db, now);
  return {
    now,
    heartbeatAt: (await readHeartbeat(db)) ?? null,
    sync,
    quotas: (sync.plan?.quotas ?? []).map((counter) => forecastOf(counter, now)),
    outbox: await summariseOutbox(db),
    troubles: await listTroubles(db, now),
    held: await listHeldRevocations(db),
    review: await countWaiting(db),
    guarded: await readGuarded(db, GUARDED_SHOWN),
    webhookError: (await readWebhookState(db)).message?.error ?? null,
    sources: await readSourceHealth(db),
    collections: await readCollections(db, sync.backfill !== null),
  };
}

async function readCollections(db: Db, backfillRuns: boolean): Promise<CollectionStatus[]> {
  const enclaves = new Map((await listEnclaves(db)).map((enclave) => [enclave.collection.key, enclave]));
  const queued = backfillRuns ? await collectionsInBackfillQueue(db) : new Set<number>();
  const walks = (await readPullState(db, 'walks')).filter((walk) => walk.purpose === 'backfill');
  const statuses: CollectionStatus[] = [];
  for (const collection of await listCollections(db)) {
    const { key, kind, exposed, upstream } = collection;
    const newest = await newestDate(db, key);
    let standing: CollectionStatus['standing'] = 'synced';
    if (enclaves.get(key)?.missingSince) standing = 'lost';
    else if (!exposed) standing = 'hidden';
    else if (!upstream.read) standing = 'write-only';
    const awaited =
      (queued?.has(key) ?? true) || walks.some((walk) => walk.collections?.includes(key) ?? true);
    statuses.push({
      collection,
      standing,
      backfilling: backfillRuns && kind === 'enclave' && standing === 'synced' && awaited,
      changedAt: newest === 0 ? null : Math.floor(newest / 1000),
    });
  }
  return statuses.sort((a, b) => a.collection.title.localeCompare(b.collection.title));
}

function forecastOf(counter: QuotaCounter, now: number): Quota {
  const { window } = counter;
  if (counter.resetAt <= now) {
    const resetAt = counter.resetAt + (Math.floor((now - counter.resetAt) / window) + 1) * window;
    return { ...counter, used: 0, resetAt, forecast: null };
  }
  const elapsed = 1 - (counter.resetAt - now) / window;
  return { ...counter, forecast: elapsed < 0.05 ? null : Math.round(counter.used / elapsed) };
}

export function sizeOf(totals: Totals | undefined, { settings }: Collection, ceiling: TlpLevel): Size {
  const size = { indicator: 0, report: 0, other: 0, revoked: 0 };
  for (const row of totals?.kinds ?? []) {
    if (isWithinCeiling(row, ceiling, settings.defaultTlp))
      size[row.revoked ? 'revoked' : row.kind] += row.count;
  }
  return size;
}
