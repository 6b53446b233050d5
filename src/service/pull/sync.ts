import { HOUR, MINUTE } from '../../clock/duration.js';
import { type KnownEnclave, listEnclaves } from '../../store/facts/enclaves.js';
import type { Db } from '../../store/store.js';
import { type PullState, updatePullState } from '../../store/sync/state.js';
import { raiseWarning, type WarningCode } from '../../store/sync/warnings.js';
import { failedAs } from '../client/error.js';
import type { Malformed } from '../client/records.js';
import type { Allowance, Lane } from './allowance.js';
import type { PullParts } from './parts.js';

/** A kind of work. Its position is in the store, so a step may be the last thing that a process does. */
export interface Job {
  readonly name: string;
  readonly lane: Lane;
  /** Undefined when it has nothing to do. */
  dueAt(state: PullState): Promise<number | undefined>;
  /** A few calls and what they lead to. It must change what `dueAt` says, or make progress towards that. */
  step(): Promise<void>;
}

/** What pull's jobs share. */
export interface Sync extends PullParts {
  readonly allowance: Allowance;
  /** The enclaves being read: exposed, and readable at the last look. */
  active: readonly KnownEnclave[];
  /** Whether those are all that the service lets the bridge read. */
  readsAll: boolean;
  /** The ids of all known enclaves, and of those that a score named and the enclave list then did not. */
  readonly metEnclaves: Set<string>;
  /** The values scored since the last listing, which a new report need not ask about again. */
  readonly justScored: Set<string>;
}

export function isActive({ collection, missingSince }: KnownEnclave): boolean {
  return collection.exposed && collection.upstream.read && missingSince === null;
}

export async function loadActive(sync: Sync): Promise<void> {
  const enclaves = await listEnclaves(sync.store.read);
  for (const { id } of enclaves) sync.metEnclaves.add(id);
  sync.active = enclaves.filter(isActive);
  sync.readsAll = enclaves.every(
    (enclave) => enclave.collection.exposed || !enclave.collection.upstream.read,
  );
}

export function activeKeys(sync: Sync): number[] {
  return sync.active.map((enclave) => enclave.collection.key);
}

/** The enclave filter for a listing. Leaving it out keeps the URL short, and shows enclaves as they are gained. */
export function enclaveFilter(sync: Sync, enclaves: readonly KnownEnclave[]): { enclaveIds?: string[] } {
  const everything = sync.readsAll && enclaves.length === sync.active.length;
  return everything ? {} : { enclaveIds: enclaves.map((enclave) => enclave.id) };
}

/** How far the service's clock may be from what its Date headers say. */
export const SKEW_MARGIN = 6 * HOUR;

export function serviceNow({ clock, service }: PullParts): number {
  return clock.now() + Math.round(service.clockOffset() ?? 0);
}

/** Whether the service gave this time while its clock ran ahead. No listing reaches such a time. */
export function isAhead(parts: PullParts, time: number): boolean {
  return time > serviceNow(parts) + SKEW_MARGIN;
}

/** Reports last updated before this are left out. The stored one is too late if the clock ran ahead when it was set. */
export function horizonOf(parts: PullParts, { horizon }: KnownEnclave): number {
  return Math.min(horizon ?? Number.POSITIVE_INFINITY, serviceNow(parts) - parts.settings.backfill);
}

/** How long after its `updated` a record may still turn up in a listing, before only reconciliation finds it. */
export function overlap({ settings }: PullParts): number {
  return Math.min(10 * MINUTE, settings.reconcileInterval);
}

/** When a recurring job is due. A start that lies in the future means that the clock stepped back. */
export function recursAt({ clock }: PullParts, state: PullState, name: string, interval: number): number {
  const started = state.started[name];
  return started === undefined || started > clock.now() ? 0 : started + interval;
}

export function markStarted(tx: Db, name: string, at: number): Promise<void> {
  return updatePullState(tx, 'started', (started) => ({ ...started, [name]: at }));
}

/** Makes recurring jobs due at once. */
export function bringForward(tx: Db, ...names: readonly string[]): Promise<void> {
  return updatePullState(tx, 'started', (started) => ({
    ...started,
    ...Object.fromEntries(names.map((name) => [name, 0])),
  }));
}

export async function warn(
  parts: PullParts,
  code: WarningCode,
  topic: string,
  message: string,
  count = 1,
): Promise<void> {
  const isNew = await parts.store.write((tx) =>
    raiseWarning(tx, { code, topic, message, count }, parts.clock.now()),
  );
  if (isNew) parts.logger.warn({ code, topic }, message);
}

export async function warnOfMalformed(
  parts: PullParts,
  what: string,
  malformed: readonly Malformed[],
): Promise<void> {
  const [first] = malformed;
  if (!first) return;
  const message = `The service sent a record in ${what} that cannot be read${first.id ? ` (${first.id})` : ''}: ${first.reason}`;
  await warn(parts, 'malformed-record', what, message, malformed.length);
}

/** The result of a call that pull can do without, or undefined when the service will not answer it. */
export async function ifOffered<T>(
  parts: PullParts,
  what: string,
  call: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await call();
  } catch (error) {
    if (failedAs(error, 'unsupported')) return undefined;
    if (!failedAs(error, 'forbidden', 'refused', 'not-found')) throw error;
    await warn(parts, 'call-refused', what, `The service refuses ${what}: ${(error as Error).message}`);
    return undefined;
  }
}
