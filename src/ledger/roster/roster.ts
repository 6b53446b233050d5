import { setImmediate } from 'node:timers/promises';
import { HOUR } from '../../clock/duration.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { namedValues } from '../../mapping/values/named.js';
import { typeOfId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { tlpRank } from '../../stix/tlp.js';
import { contributorsStamp } from '../../store/accounts/contributors.js';
import type { Collection } from '../../store/collections.js';
import { changesAfter, lastChange } from '../../store/ledger/changes.js';
import { newestDate } from '../../store/ledger/dates.js';
import type { Indicated } from '../../store/ledger/indicated.js';
import { dateAfter, readIndicated } from '../../store/ledger/indicated.js';
import { readInBatches } from '../../store/ledger/lookup.js';
import { readManifestPage } from '../../store/ledger/page.js';
import { inTurn } from '../../store/ledger/turns.js';
import { keysCoveredBy } from '../../store/ledger/values.js';
import type { Db } from '../../store/store.js';
import { loadSuppressions } from '../../store/suppressions/load.js';
import { mentionOf } from '../../values/standing.js';
import type { Suppressions } from '../../values/suppressions.js';
import { indexedUpTo } from '../value-index.js';
import type { Rules } from '../weights.js';
import { guardOnCopy, loadRules, loadScale } from '../weights.js';
import { fingerprint, keyFingerprint, Segment } from './segment.js';

const VERSIONS_IN_SEGMENT = 2000;
/** Parsing takes ten times as long as reading the index. */
const PARSED_AT_ONCE = 400;
const CHANGES_AT_ONCE = 5000;
/** After this long a roster starts over, since the records of what left the ledger may have been pruned. */
export const LONGEST_REST = 6 * HOUR;

/** A collection's indicated values at one moment, weighed, in order of date. */
export interface Roster {
  readonly collection: Collection;
  readonly rules: Rules;
  readonly segments: readonly Segment[];
  readonly suppressions: Suppressions;
  /** Of what every row depends on. */
  readonly basis: string;
  /** The date of the last change that it has followed. */
  readonly position: number;
  readonly madeAt: number;
  /** A later roster has a higher one. */
  readonly serial: number;
}

let made = 0;

type Setting = Pick<Roster, 'collection' | 'rules' | 'suppressions'>;

/** The roster as it is now. It reads only what has changed since `known`, and is `known` itself if nothing has. */
export async function loadRoster(
  db: Db,
  mappings: Mappings,
  collection: Collection,
  now: number,
  known?: Roster,
): Promise<Roster> {
  const position = await lastChange(db, collection.key);
  const stamp = await contributorsStamp(db);
  const rules = await loadRules(db, mappings);
  const suppressions = await loadSuppressions(db, known?.suppressions);
  const basis = JSON.stringify([collection, rules.guards.lists.stamp, stamp]);
  const isCurrent =
    known?.basis === basis &&
    known.rules.mappings === mappings &&
    Math.abs(now - known.madeAt) < LONGEST_REST;
  const before = isCurrent ? known : undefined;
  // One that is in use is renewed in good time, which costs little.
  if (
    before &&
    before.position >= position &&
    before.suppressions === suppressions &&
    now - before.madeAt < HOUR
  )
    return before;

  const setting = { collection, rules, suppressions };
  const isStale = before && (await changesSince(db, before, position, suppressions));
  const segments: Segment[] = [];
  const kept = [...(before?.segments ?? [])];
  // A short last one is read again with what has come since, or each push would leave a segment.
  const open = (kept.at(-1)?.size ?? 0) < VERSIONS_IN_SEGMENT / 2 ? kept.pop() : undefined;
  for (const segment of kept) {
    const current = (await isStale?.(segment))
      ? await loadSegment(db, setting, segment.after, segment.upTo)
      : segment;
    if (current.size > 0) segments.push(current);
  }
  // The end is read last, and to its very end: a version that was found superseded above has its successor there.
  for (let after = open?.after ?? kept.at(-1)?.upTo ?? 0; ; ) {
    const newest = await newestDate(db, collection.key);
    if (newest <= after) break;
    const upTo = (await dateAfter(db, collection.key, after, VERSIONS_IN_SEGMENT)) ?? newest;
    segments.push(await loadSegment(db, setting, after, upTo));
    after = upTo;
  }
  return { ...setting, segments, basis, position, madeAt: now, serial: ++made };
}

/** Tells the segments that hold an object which has changed since, or a value whose suppression has. */
async function changesSince(
  db: Db,
  before: Roster,
  upTo: number,
  suppressions: Suppressions,
): Promise<(segment: Segment) => Promise<boolean>> {
  const [ids, keys] = [new Set<number>(), new Set<number>()];
  for (let after = before.position; after < upTo; ) {
    const changes = await inTurn(() => changesAfter(db, before.collection.key, after, CHANGES_AT_ONCE));
    for (const { id } of changes) ids.add(fingerprint(id));
    after = changes.at(-1)?.date ?? upTo;
  }
  const changed = suppressions.differenceFrom(before.suppressions);
  for await (const covered of keysCoveredBy(db, 'ledger_values', changed))
    for (const key of covered) keys.add(keyFingerprint(key));

  const [hasId, hasKey] = [testOf(ids), testOf(keys)];
  let tested = 0;
  return async ({ idPrints, keyPrints, isIndexed }) => {
    if (++tested % 100 === 0) await setImmediate();
    return hasId(idPrints) || hasKey(keyPrints) || (!isIndexed && !changed.isEmpty);
  };
}

/** Whether a column holds any of these. Searching for a few in turn is quicker than a look-up for each row. */
function testOf(prints: ReadonlySet<number>): (column: Float64Array) => boolean {
  const few = prints.size <= 32 && [...prints];
  return (column) =>
    few ? few.some((print) => column.includes(print)) : column.some((print) => prints.has(print));
}

async function loadSegment(
  db: Db,
  { collection, rules, suppressions }: Setting,
  after: number,
  upTo: number,
): Promise<Segment> {
  const indexed = Math.min(Math.max(await indexedUpTo(db), after), upTo);
  const unindexed = indexed < upTo ? await parseIndicated(db, rules.mappings, collection, indexed, upTo) : [];
  return inTurn(async () => {
    const all = (await readIndicated(db, collection.key, after, indexed)).concat(unindexed);
    const scale =
      collection.kind === 'view'
        ? undefined
        : await loadScale(
            db,
            rules,
            all.filter(({ hasMore }) => hasMore),
          );
    const rows = all.map((indicated) => {
      const weight = scale?.(indicated, collection);
      const guard = weight ? weight.guard : guardOnCopy(rules, collection, indicated.key);
      const { confidence, until } = weight ?? indicated;
      return {
        indicated,
        confidence,
        until,
        isBarred: Boolean(guard ?? suppressions.covering(indicated.key)),
      };
    });
    return new Segment(after, upTo, indexed === upTo, rows, tlpRank(collection.settings.defaultTlp));
  });
}

/** What the value index will say of versions that it has yet to reach. A list must not wait for it, nor be short. */
async function parseIndicated(
  db: Db,
  mappings: Mappings,
  collection: Collection,
  from: number,
  upTo: number,
): Promise<Indicated[]> {
  const query = {
    collection: collection.key,
    ceiling: 'red',
    defaultTlp: 'red',
    versions: ['last'],
  } as const;
  const all: Indicated[] = [];
  for (let after = from; after < upTo; ) {
    const page = await readManifestPage(db, query, { after, limit: PARSED_AT_ONCE, newest: upTo });
    const heads =
      page?.content.filter(({ id, dateAdded }) => dateAdded <= upTo && typeOfId(id) === 'indicator') ?? [];
    for await (const versions of readInBatches(db, heads)) {
      await inTurn(async () => {
        for (const { json, dateAdded, id, owner, tlpRank, gate, revoked } of versions) {
          const object: StixObject = JSON.parse(json);
          const { confidence, from, until } = mentionOf(object);
          for (const { key, value, type, role } of revoked ? [] : namedValues(mappings, object))
            if (role === 'indicated')
              all.push({
                dateAdded,
                id,
                owner,
                tlpRank,
                gate,
                confidence,
                key,
                value,
                type,
                from: Math.round(from),
                until: Math.round(until),
                hasMore: true,
              });
        }
      });
    }
    after = page?.more ? page.last : upTo;
  }
  return all;
}
