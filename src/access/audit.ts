import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import type { TlpLevel } from '../stix/tlp.js';
import { tlpRank } from '../stix/tlp.js';
import { type AuditEntry, appendAudit } from '../store/audit/audit.js';
import { type PollPosition, savePollPositions } from '../store/audit/positions.js';
import { saveFetches } from '../store/lists/fetches.js';
import type { FetchRow } from '../store/schema/lists.js';
import type { Store } from '../store/store.js';
import type { OperatorAction } from './audit-record.js';
import type { Caller } from './caller.js';
import { MinuteWindows } from './windows.js';

const FLUSH_AFTER_MS = 1000;
const MOST_BUFFERED = 100_000;
const LONGEST_FILTERS = 2000;

interface CallerEvent {
  caller: Pick<Caller, 'id' | 'name'>;
  address: string | undefined;
  collectionId: string;
}

export interface ReadEvent extends CallerEvent {
  action: 'read';
  endpoint: 'objects' | 'object' | 'manifest' | 'versions';
  objectId?: string | undefined;
  /** Each a `date_added` in microseconds: where the read began, and the first and last that it returned. */
  after: number;
  first?: number | undefined;
  last?: number | undefined;
  count: number;
  filters: string;
}

export interface FetchEvent extends CallerEvent {
  action: 'list-fetch';
  file: string;
  profile: string | undefined;
  ceiling: TlpLevel;
  minConfidence: number;
  limit: number | undefined;
  /** 499 when the client left before the end. */
  status: number;
  /** The list holds every change up to then. */
  askedAt: number;
  count?: number;
  dropped?: number;
}

/** A look-up, feedback, or something done in the console, with whatever details describe it. */
interface OperatorEvent extends Omit<CallerEvent, 'collectionId'> {
  action: OperatorAction | 'lookup' | 'feedback' | 'push-refused';
  collectionId: string | null;
  [detail: string]: unknown;
}

export type AuditEvent =
  | ReadEvent
  | FetchEvent
  | OperatorEvent
  | (CallerEvent & { action: 'push'; statusId: string; counts: object })
  | (CallerEvent & { action: 'delete'; objectId: string; versions: number })
  | {
      action: 'login-failed' | 'login-throttled';
      /** Only ever the name of a real account: what a stranger types as a name may be a secret. */
      account?: string | undefined;
      address: string;
      reason: string;
    };

export interface Audit {
  /** Returns at once. The event is written within about a second. */
  record(event: AuditEvent): void;
  /** Writes what is buffered. A failure is logged, and the entries are kept for the next try. */
  flush(): Promise<void>;
}

/** Plain data, so that it can cross to another thread. */
export interface AuditBatch {
  entries: readonly AuditEntry[];
  positions: readonly PollPosition[];
  fetches: readonly FetchRow[];
}

export interface AuditOptions {
  store: Store;
  clock: Clock;
  logger: Logger;
  /** Calls `saveAudit` elsewhere. By default this thread does. */
  saveAudit?: (batch: AuditBatch) => Promise<void>;
}

export function saveAudit(store: Store, { entries, positions, fetches }: AuditBatch): Promise<void> {
  return store.writeUnordered(async (tx) => {
    await appendAudit(tx, entries);
    await savePollPositions(tx, positions);
    await saveFetches(tx, fetches);
  });
}

export function createAudit(options: AuditOptions): Audit {
  const { store, clock, logger, saveAudit: save = (batch) => saveAudit(store, batch) } = options;
  const emptyReads = new MinuteWindows(clock);
  let entries: AuditEntry[] = [];
  let positions = new Map<string, PollPosition>();
  let fetches = new Map<string, FetchRow>();
  let dropped = 0;
  let timer: NodeJS.Timeout | undefined;
  let flushing = Promise.resolve();

  function record(event: AuditEvent): void {
    timer ??= setTimeout(flush, FLUSH_AFTER_MS).unref();
    if (event.action === 'read') {
      if (event.endpoint === 'objects') notePosition(event);
      // An empty reply discloses nothing, and idle pollers would otherwise fill the log.
      const poller = `${event.caller.id} ${event.collectionId} ${event.address}`;
      if (event.count === 0 && emptyReads.hit(poller).hits > 1) return;
    }
    if (event.action === 'list-fetch') {
      const list = noteFetch(event);
      if (event.status === 304 && emptyReads.hit(`${list} ${event.address}`).hits > 1) return;
    }
    if (entries.length < MOST_BUFFERED) entries.push(entryOf(event, clock.now()));
    else dropped += 1;
  }

  function noteFetch({
    caller,
    collectionId,
    file,
    profile = '',
    ceiling,
    minConfidence,
    limit,
    status,
    askedAt,
  }: FetchEvent): string {
    const list = `${caller.id} ${collectionId} ${file} ${profile}`;
    // A feed's manifest stands for its events.
    if (status < 400 && !/^[\da-f-]{36}\./.test(file))
      fetches.set(list, {
        ...{ account_id: caller.id, account: caller.name, collection_id: collectionId, file, profile },
        ...{
          fetched_at: askedAt,
          max_tlp: tlpRank(ceiling),
          min_confidence: minConfidence,
          is_limited: Number(limit !== undefined),
        },
      });
    return list;
  }

  function notePosition({ caller, collectionId, after, last, filters }: ReadEvent): void {
    const key = caller.id + collectionId;
    const polledAt = clock.now();
    // A client may ask for a date that is still to come, and has not passed what is added before then.
    const position = last ?? Math.max(0, Math.min(after, polledAt * 1000));
    positions.set(key, {
      accountId: caller.id,
      account: caller.name,
      collectionId,
      polledAt,
      position,
      furthest: Math.max(position, positions.get(key)?.furthest ?? 0),
      filters: filters.slice(0, LONGEST_FILTERS),
    });
  }

  async function write(): Promise<void> {
    const batch = { entries, positions, fetches, dropped };
    [entries, positions, fetches, dropped, timer] = [[], new Map(), new Map(), 0, undefined];
    if (batch.entries.length === 0 && batch.positions.size + batch.fetches.size === 0) return;
    const gap = { at: clock.now(), action: 'audit-gap', account: null, collectionId: null };
    const gaps = batch.dropped > 0 ? [{ ...gap, detail: { dropped: batch.dropped } }] : [];
    try {
      await save({
        entries: batch.entries.concat(gaps),
        positions: [...batch.positions.values()],
        fetches: [...batch.fetches.values()],
      });
    } catch (error) {
      logger.error({ err: error, entries: batch.entries.length }, 'The audit log could not be written');
      entries = batch.entries.concat(entries);
      fetches = new Map([...batch.fetches, ...fetches]);
      dropped += batch.dropped + entries.splice(MOST_BUFFERED).length;
      for (const [key, unsaved] of batch.positions) {
        const later = positions.get(key) ?? unsaved;
        positions.set(key, { ...later, furthest: Math.max(later.furthest, unsaved.furthest) });
      }
      timer ??= setTimeout(flush, 10 * FLUSH_AFTER_MS).unref();
    }
  }

  function flush(): Promise<void> {
    clearTimeout(timer);
    flushing = flushing.then(write);
    return flushing;
  }

  return { record, flush };
}

function entryOf(event: AuditEvent, at: number): AuditEntry {
  if (!('caller' in event)) {
    const { action, account = null, ...detail } = event;
    return { at, action, account, collectionId: null, detail };
  }
  const { action, caller, collectionId, ...rest } = event;
  const detail: Record<string, unknown> = { accountId: caller.id, ...rest };
  if (event.action === 'read') detail.filters = event.filters.slice(0, LONGEST_FILTERS) || undefined;
  return { at, action, account: caller.name, collectionId, detail };
}
