import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Flag } from '../mapping/values/guarded.js';
import { captionOf } from '../stix/caption.js';
import { formatTimestamp } from '../stix/timestamp.js';
import { slices } from '../store/batch.js';
import {
  addStatus,
  detailOf,
  type Entry,
  type Group,
  LONG_TEXT,
  loadStatus,
  type Wait,
} from '../store/statuses/statuses.js';
import { noteTrouble } from '../store/statuses/troubles.js';
import type { Db } from '../store/store.js';
import type { Candidate } from './candidates.js';
import { MOST_CAPTIONS } from './candidates.js';
import { describeFlags } from './flags.js';
import { MESSAGE } from './messages.js';
import type { StatusCounts } from './requests.js';
import type { Scope } from './scope.js';

/** What has become of an object. */
export type Fate = Pick<Group, 'outcome' | 'message' | 'wait' | 'held'>;

export interface Outcome {
  readonly candidate: Candidate;
  readonly fate: Fate;
  readonly entry: Entry;
  /** Whether its id was in the ledger before, and whether it is now, as this version. */
  readonly isKnown?: boolean;
  readonly isStored?: boolean;
  /** For the operator: why it counts as TLP:RED, and a guard on what it newly puts forward. */
  readonly doubt?: string | undefined;
  readonly guard?: Flag | undefined;
}

export const succeeded = (message: string): Fate => ({ outcome: 'success', message });
export const failed = (message: string): Fate => ({ outcome: 'failure', message });
export const waiting = (wait: Wait): Fate => ({ outcome: 'pending', message: MESSAGE.waiting, wait });

/** Collects entries into one group for each status and fate. */
export class Grouping {
  readonly #groups = new Map<string, Group & { entries: Entry[] }>();

  add(statusId: string, fate: Fate, entry: Entry): void {
    const { outcome, message, wait, held } = fate;
    const name = `${statusId} ${wait ? `${wait.outbox} ${wait.revision} ${wait.purpose}` : (held ?? outcome + message)}`;
    const group = this.#groups.get(name);
    if (group) group.entries.push(entry);
    else this.#groups.set(name, { statusId, ...fate, entries: [entry] });
  }

  get groups(): Group[] {
    return [...this.#groups.values()];
  }
}

/** Stores the status of a request, or adds to it. `invalid` are the items that were no STIX. */
export async function recordStatus(
  scope: Scope,
  outcomes: readonly Outcome[],
  invalid: readonly Entry[],
  statusId: string = randomUUID(),
): Promise<{ statusId: string; groups: Group[] }> {
  const { tx, collection, pusher, now } = scope;
  const grouping = new Grouping();
  let captions = 0;
  for (const { fate, entry, candidate } of outcomes) {
    const [id, version, note = ''] = entry;
    const hasCaption = fate.outcome === 'failure' && captions++ < MOST_CAPTIONS;
    grouping.add(statusId, fate, hasCaption ? [id, version, note, captionOf(candidate.object)] : entry);
  }
  for (const entry of invalid) grouping.add(statusId, failed(''), entry);
  const { groups } = grouping;
  await noteTroubles(scope, groups, outcomes);
  await addStatus(
    tx,
    {
      id: statusId,
      collection: collection.key,
      account: pusher.id,
      pusher: JSON.stringify(pusher),
      requested_at: now,
      completed_at: groups.some(({ outcome }) => outcome === 'pending') ? null : now,
    },
    groups,
  );
  return { statusId, groups };
}

/** MISP and OpenCTI never read a status, so the operator may be the only one to learn of these. */
async function noteTroubles(
  { tx, collection, pusher, now }: Scope,
  groups: readonly Group[],
  outcomes: readonly Outcome[],
): Promise<void> {
  const whose = { collection: collection.key, account: pusher.id, account_name: pusher.name, last_at: now };
  // A reviewer knows what they rejected.
  const failures = groups.filter(
    ({ outcome, message }) => outcome === 'failure' && !message.startsWith(MESSAGE.rejected),
  );
  if (failures[0]?.entries[0]) {
    const { id, message } = detailOf(failures[0].message, failures[0].entries[0]);
    await noteTrouble(tx, {
      ...whose,
      kind: 'failed',
      count: countEntries(failures).failure,
      example: `${id}: ${message}`,
    });
  }
  const doubts = outcomes.flatMap(({ doubt }) => doubt ?? []);
  if (doubts[0])
    await noteTrouble(tx, { ...whose, kind: 'unread-marking', count: doubts.length, example: doubts[0] });
  const guards = outcomes.flatMap(({ guard }) => guard ?? []);
  if (guards[0])
    await noteTrouble(tx, {
      ...whose,
      kind: 'guarded',
      count: guards.length,
      example: describeFlags(guards),
    });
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
