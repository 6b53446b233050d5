import { setImmediate } from 'node:timers/promises';
import { formatTimestamp } from '../stix/timestamp.js';
import { slices } from '../store/batch.js';
import {
  detailOf,
  type Entry,
  type Group,
  LONG_TEXT,
  loadStatus,
  type Wait,
} from '../store/statuses/statuses.js';
import type { Db } from '../store/store.js';
import { MESSAGE } from './messages.js';
import type { StatusCounts } from './requests.js';

/** What has become of an object. */
export type Fate = Pick<Group, 'outcome' | 'message' | 'wait'>;

export const succeeded = (message: string): Fate => ({ outcome: 'success', message });
export const failed = (message: string): Fate => ({ outcome: 'failure', message });
export const waiting = (wait: Wait): Fate => ({ outcome: 'pending', message: MESSAGE.waiting, wait });

/** Collects entries into one group for each status and fate. */
export class Grouping {
  readonly #groups = new Map<string, Group & { entries: Entry[] }>();

  add(statusId: string, fate: Fate, entry: Entry): void {
    const { outcome, message, wait } = fate;
    const name = `${statusId} ${wait ? `${wait.outbox} ${wait.revision} ${wait.purpose}` : outcome + message}`;
    const group = this.#groups.get(name);
    if (group) group.entries.push(entry);
    else this.#groups.set(name, { statusId, ...fate, entries: [entry] });
  }

  get groups(): Group[] {
    return [...this.#groups.values()];
  }
}

export function countEntries(groups: readonly Group[]): StatusCounts {
  const counts = { total: 0, success: 0, failure: 0, pending: 0 };
  for (const { outcome, entries } of groups) {
    counts.total += entries.length;
    counts[outcome] += entries.length;
  }
  return counts;
}

const LISTS = { success: 'successes', failure: 'failures', pending: 'pendings' } as const;

/** The status resource, as pieces of JSON text that are each quick to make. */
export function* renderStatus(id: string, requestedAt: number, groups: readonly Group[]): Iterable<string> {
  const counts = countEntries(groups);
  yield JSON.stringify({
    id,
    status: counts.pending > 0 ? 'pending' : 'complete',
    request_timestamp: formatTimestamp(requestedAt).replace('Z', '000Z'),
    total_count: counts.total,
  }).slice(0, -1);
  for (const outcome of ['success', 'failure', 'pending'] as const) {
    yield `,"${outcome}_count":${counts[outcome]}`;
    let before = `,"${LISTS[outcome]}":[`;
    for (const { message, entries } of groups.filter((group) => group.outcome === outcome)) {
      for (const some of slices(entries)) {
        yield before + JSON.stringify(some.map((entry) => detailOf(message, entry))).slice(1, -1);
        before = ',';
      }
    }
    if (counts[outcome] > 0) yield ']';
  }
  yield '}';
}

/** The status resource, for the account that posted it and no other. Polls get a turn while a large one is made. */
export async function readStatus(db: Db, statusId: string, accountId: string): Promise<Buffer[] | undefined> {
  const status = await loadStatus(db, statusId, accountId);
  if (!status) return undefined;
  const pieces: Buffer[] = [];
  for (const piece of renderStatus(statusId.toLowerCase(), status.requestedAt, status.groups)) {
    pieces.push(Buffer.from(piece));
    if (piece.length > LONG_TEXT) await setImmediate();
  }
  return pieces;
}
