import { titleKey } from '../../ledger/match-fields.js';
import { isIdentifier } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { periodOf } from '../../stix/validity.js';
import type { Collection } from '../../store/collections.js';
import { browse } from '../../store/ledger/browse.js';
import { valueKey } from '../../values/key.js';
import { readTyped } from '../../values/typed.js';
import type { Context } from '../operation.js';
import type { Found } from './found.js';
import { findNaming, findVisibleAt, visibleAmong } from './found.js';
import { holdsWords, narrowingOf, wordsOf } from './words.js';

export const SEARCH_STATES = ['live', 'expired', 'revoked', 'withheld'] as const;
const MOST_COUNTED = 1000;
/** They are few and hold most of the text, so words are sought in them first, by the index of types. */
const DESCRIBED = [
  'report',
  'grouping',
  'malware',
  'threat-actor',
  'intrusion-set',
  'campaign',
  'tool',
  'vulnerability',
  'attack-pattern',
];
const NEWEST = Number.MAX_SAFE_INTEGER;

export interface Search {
  readonly collections: readonly Collection[];
  readonly text: string;
  readonly type?: string | undefined;
  readonly state?: (typeof SEARCH_STATES)[number] | undefined;
  readonly minConfidence?: number | undefined;
}

/** Where a search goes on from. */
export interface SearchPlace {
  /** Whether it is still among the described types. */
  readonly described: boolean;
  /** Exclusive. */
  readonly before: number;
}

export interface SearchResults {
  readonly found: readonly Found[];
  /** The matches from this place on, as far as there was time to count. */
  readonly count: number;
  readonly isCountWhole: boolean;
  readonly next: SearchPlace | undefined;
}

/** One page of matches, and how many follow. It stops when `isLate` says so, and says where to go on. */
export async function searchObjects(
  context: Context,
  search: Search,
  {
    from,
    size,
    isLate,
    mostCounted = MOST_COUNTED,
  }: { from: SearchPlace | undefined; size: number; isLate(): boolean; mostCounted?: number },
): Promise<SearchResults> {
  const found: Found[] = [];
  let count = 0;
  let next: SearchPlace | undefined;
  for await (const { match, place } of matchesOf(context, search, from)) {
    if (count < size) next = place;
    if (match && ++count <= size) found.push(match);
    if (place && (count >= Math.max(mostCounted, size + 1) || isLate()))
      return { found, count, isCountWhole: false, next };
  }
  return { found, count, isCountWhole: true, next: count > size ? next : undefined };
}

/** Every match, with steps between them that have none. `place` is where to go on after a step, where one can. */
export async function* matchesOf(
  context: Context,
  search: Search,
  from?: SearchPlace,
): AsyncGenerator<{ match?: Found; place: SearchPlace | undefined }> {
  const { collections, type, state, minConfidence } = search;
  const words = wordsOf(search.text);
  const isStaged = words.length > 0 && !type && state !== 'revoked';
  const exact = await exactMatches(context, search);
  const given = new Set(exact.map(({ version }) => version.dateAdded));
  for (const match of from ? [] : exact) yield { match, place: undefined };
  if (exact.length > 0 && isIdentifier(search.text.toLowerCase())) return;
  const now = context.clock.now();

  async function* lane(collection: Collection, laneType: string | undefined, before: number): Lane {
    const query = {
      ...{
        collection: collection.key,
        ceiling: context.operator.maxTlp,
        defaultTlp: collection.settings.defaultTlp,
      },
      ...{ before, type: laneType, minConfidence, text: narrowingOf(words) },
      state: state === 'expired' ? ('live' as const) : state,
    };
    for await (const { versions, reached } of browse(context.store.read, query)) {
      const matching = versions.filter((version) => {
        if (given.has(version.dateAdded) || (isStaged && !laneType && DESCRIBED.includes(version.type)))
          return false;
        if (words.length === 0 && state !== 'live' && state !== 'expired') return true;
        const object: StixObject = JSON.parse(version.json);
        const hasExpired = version.type === 'indicator' && periodOf(object).until <= now;
        return (
          state !== (hasExpired ? 'live' : 'expired') && (words.length === 0 || holdsWords(object, words))
        );
      });
      const visible = await visibleAmong(context, collection, matching);
      yield { matches: visible.map(({ json, ...version }) => ({ collection, version })), reached };
    }
  }

  for (const described of isStaged && (from?.described ?? true) ? [true, false] : [false]) {
    const before = from?.described === described ? from.before : NEWEST;
    const lanes = collections.flatMap((collection) =>
      (described ? DESCRIBED : [type || undefined]).map((each) => lane(collection, each, before)),
    );
    for await (const { match, reached } of latestFirst(lanes, before))
      yield { ...(match && { match }), place: reached < before ? { described, before: reached } : undefined };
  }
}

type Lane = AsyncGenerator<{ matches: Found[]; reached: number }>;

/** Merges scans that each go back in time. A match is given once no scan can find a later one. */
async function* latestFirst(
  lanes: readonly Lane[],
  before: number,
): AsyncGenerator<{ match?: Found; reached: number }> {
  const running = lanes.map((lane) => ({ lane, reached: before }));
  const waiting: Found[] = [];
  for (let hindmost = running[0]; hindmost; hindmost = running[0]) {
    const step = await hindmost.lane.next();
    if (step.done) running.shift();
    else {
      hindmost.reached = step.value.reached;
      waiting.push(...step.value.matches);
    }
    const reached = running.sort((a, b) => b.reached - a.reached)[0]?.reached ?? 0;
    waiting.sort((a, b) => b.version.dateAdded - a.version.dateAdded);
    const due = waiting.splice(0, waiting.filter(({ version }) => version.dateAdded >= reached).length);
    for (const match of due) yield { match, reached: match.version.dateAdded };
    if (running.length > 0) yield { reached };
  }
}

const MOST_EXACT = 20;

/** An id, a whole value or a whole name is found at once, however far back it lies. */
async function exactMatches(
  context: Context,
  { collections, text, type, state, minConfidence }: Search,
): Promise<Found[]> {
  if (!text || type || state || minConfidence !== undefined) return [];
  const id = text.toLowerCase();
  if (isIdentifier(id))
    return findVisibleAt(
      context,
      collections,
      collections.map(({ key }) => ({ collection: key, id })),
    );
  const readings = readTyped(text);
  const value = readings.length === 1 && readings[0]?.value;
  return findNaming(context, collections, [value ? valueKey(value) : titleKey(text)], MOST_EXACT);
}
