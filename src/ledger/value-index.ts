import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Progress } from '../formats/progress.js';
import { nowAndThen } from '../formats/progress.js';
import { isContainer, memberIds } from '../mapping/drafts/report.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { NamedValue } from '../mapping/values/named.js';
import { namedValues } from '../mapping/values/named.js';
import type { StixObject } from '../stix/object.js';
import { periodOf } from '../stix/validity.js';
import { storable } from '../store/batch.js';
import { bySize } from '../store/ledger/allowance.js';
import { lastDate } from '../store/ledger/dates.js';
import { countAfter, readPosition, versionsAfter, writePosition } from '../store/ledger/followers.js';
import type { StoredVersion } from '../store/ledger/lookup.js';
import { readVersions } from '../store/ledger/lookup.js';
import { deleteValueRows, insertValueRows } from '../store/ledger/values.js';
import type { ValueRow } from '../store/schema/value-index.js';
import type { Db, Store } from '../store/store.js';
import { blockLength } from '../values/networks.js';
import { ANY_TITLE, titleKey } from './match-fields.js';

// The value index follows the ledger, so a POST does not wait for it. Whoever asks it a question first brings it up to date.

const VERSIONS_AT_ONCE = 4000;
/** A value takes a dozen bytes of a pattern and a row of the index, so this bounds the time under the write lock. */
const BYTES_AT_ONCE = 2 ** 20;
/** Raise it when the code reads other values from the same patterns, so that the index is made again. */
const RULES = 2;
const MOST_MEMBERS = 100_000;
const LONGEST_TITLE = 200;
const LONGEST_TEXT = 8192;

export interface IndexParts {
  readonly store: Store;
  readonly mappings: Mappings;
}

/**
 * Indexes every version that was stored before the call, and resolves to the date that it has reached. Gives up
 * with undefined when `isLate` says so, and keeps what it has done.
 */
export async function updateIndex(
  { store, mappings }: IndexParts,
  { isLate, progress }: { isLate?: () => boolean | undefined; progress?: Progress | undefined } = {},
): Promise<number | undefined> {
  const goal = await lastDate(store.read);
  let reached = await indexedUpTo(store.read);
  let [done, total] = [0, 0];
  while (((await versionsAfter(store.read, reached, 1))[0]?.dateAdded ?? Number.POSITIVE_INFINITY) <= goal) {
    if (done > 0 && progress) {
      total ||= done + (await countAfter(store.read, reached));
      progress(Math.min(done, total), total);
    }
    if (isLate?.()) return undefined;
    // SQLite answers without a turn of the event loop, and other writers need one to join the queue.
    await setImmediate();
    const step = await store.write((tx) => indexNext(tx, mappings));
    reached = step.date;
    done += step.count;
  }
  return Math.max(reached, goal);
}

/** For a transaction that must not miss an object for want of its rows. `updateIndex` comes first, so little is left. */
export async function indexRest(tx: Db, mappings: Mappings): Promise<void> {
  while ((await versionsAfter(tx, await indexedUpTo(tx), 1)).length > 0) await indexNext(tx, mappings);
}

/** The duty of the process that syncs. Its tables are the ones in force, so it starts over if others made the index. */
export function createIndexer(
  parts: IndexParts & { logger: Logger },
): (signal?: AbortSignal) => Promise<void> {
  const { store, mappings, logger } = parts;
  const fingerprint = fingerprintOf(mappings);
  return async (signal) => {
    if ((await readPosition(store.read, 'value-index'))?.fingerprint !== fingerprint)
      await store.write((tx) => writePosition(tx, 'value-index', { date: 0, fingerprint }));
    const progress = nowAndThen((done, total) => logger.info({ done, total }, 'Indexing values'));
    await updateIndex(parts, { isLate: () => signal?.aborted, progress });
  };
}

export async function indexedUpTo(db: Db): Promise<number> {
  return (await readPosition(db, 'value-index'))?.date ?? 0;
}

function fingerprintOf({ indicatorTypes }: Mappings): string {
  return hash('sha256', JSON.stringify([RULES, indicatorTypes]));
}

async function indexNext(tx: Db, mappings: Mappings): Promise<{ date: number; count: number }> {
  const position = (await readPosition(tx, 'value-index')) ?? {
    date: 0,
    fingerprint: fingerprintOf(mappings),
  };
  const [heads = []] = bySize(await versionsAfter(tx, position.date, VERSIONS_AT_ONCE), BYTES_AT_ONCE);
  const dates = heads.map(({ dateAdded }) => dateAdded);
  await deleteValueRows(tx, dates);
  await insertValueRows(
    tx,
    (await readVersions(tx, dates)).flatMap((version) => rowsOf(mappings, version)),
  );
  const date = dates.at(-1) ?? position.date;
  await writePosition(tx, 'value-index', { ...position, date });
  return { date, count: dates.length };
}

function rowsOf(mappings: Mappings, { json, dateAdded, newest }: StoredVersion): ValueRow[] {
  const object: StixObject = JSON.parse(json);
  const { from, until } = periodOf(object);
  const rows = new Map<string, ValueRow>();
  function add({ key, value, type, role }: Omit<NamedValue, 'value'> & { value: string | null }): void {
    if (rows.has(key)) return;
    rows.set(key, {
      date_added: dateAdded,
      key,
      role,
      type,
      value:
        value === null || (value === key && role !== 'title')
          ? null
          : storable(value.slice(0, role === 'title' ? LONGEST_TITLE : LONGEST_TEXT)),
      prefix: blockLength(key) ?? null,
      valid_from: Number.isFinite(from) ? Math.round(from) : null,
      valid_until: Number.isFinite(until) ? Math.round(until) : null,
    });
  }
  for (const named of namedValues(mappings, object)) add(named);
  for (const held of [object.name, object.value]) {
    const key = typeof held === 'string' ? titleKey(held) : Array.isArray(held) && ANY_TITLE;
    // Look-up shows a report's title from here, since the report may be megabytes.
    if (key !== false)
      add({ key, value: isContainer(object.type) ? String(held) : null, type: null, role: 'title' });
  }
  for (const id of newest && isContainer(object.type) ? memberIds(object).slice(0, MOST_MEMBERS) : [])
    add({ key: id, value: id, type: null, role: 'member' });
  return [...rows.values()];
}
