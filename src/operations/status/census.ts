import { setImmediate } from 'node:timers/promises';
import { listCollections } from '../../store/collections.js';
import { lastDate, newestDate } from '../../store/ledger/dates.js';
import {
  countServed,
  dateAfterRows,
  type Span,
  type TallyRow,
  tallyServed,
} from '../../store/ledger/tally.js';
import type { Db } from '../../store/store.js';

const ROWS_IN_A_SEGMENT = 2048;
const HOURS_KEPT = 31 * 24;
/** After a long count it rests this many times as long, which bounds its share of the thread. */
const REST_FACTOR = 20;
const LONG_COUNT_MS = 100;
const LONGEST_REST_MS = 60_000;

/** What one collection serves, by gate, so that each reader's ceiling can be applied. */
export interface Totals {
  readonly kinds: readonly Omit<TallyRow, 'hour'>[];
  /** The last month before the collection's latest change. */
  readonly hours: readonly Pick<TallyRow, 'hour' | 'gate' | 'revoked' | 'count'>[];
}

/** By collection key. */
export type Counts = ReadonlyMap<number, Totals>;

export interface Census {
  /** Waits at most `patienceMs` for a count, then settles for the last. Undefined until the first is done. */
  read(patienceMs?: number): Promise<Counts | undefined>;
}

interface Segment extends Span {
  readonly full: boolean;
  readonly served: number;
  readonly tally: readonly TallyRow[];
}

/**
 * Counts the ledger in segments of dates, and yields between them. Whatever starts being served gets a new
 * date, so a segment can only lose objects: while its count from the index stands, so does its tally.
 */
export function createCensus(db: Db): Census {
  const segments = new Map<number, Segment[]>();
  let last: { counts: Counts; date: number } | undefined;
  let counting: Promise<Counts> | undefined;
  let restUntil = 0;

  async function count(): Promise<Counts> {
    const date = await lastDate(db);
    if (last && (last.date === date || performance.now() < restUntil)) return last.counts;
    const began = performance.now();
    const counts = new Map<number, Totals>();
    for (const { key } of await listCollections(db)) {
      const current = await recount(db, key, segments.get(key) ?? []);
      segments.set(key, current);
      counts.set(key, await totalsOf(current));
    }
    const took = performance.now() - began;
    if (took > LONG_COUNT_MS && isLarge(segments))
      restUntil = performance.now() + Math.min(took * REST_FACTOR, LONGEST_REST_MS);
    last = { counts, date };
    return counts;
  }

  return {
    read(patienceMs): Promise<Counts | undefined> {
      counting ??= count().finally(() => {
        counting = undefined;
      });
      const result = counting;
      if (patienceMs === undefined) return result;
      return new Promise((resolve, reject) => {
        const timer = setTimeout(() => resolve(last?.counts), patienceMs);
        result.then(resolve, reject).finally(() => clearTimeout(timer));
      });
    },
  };
}

/** A small ledger is slow to count only when the machine is busy, and is always counted afresh. */
function isLarge(segments: ReadonlyMap<number, readonly Segment[]>): boolean {
  return [...segments.values()].flat().filter((segment) => segment.full).length > 10;
}

async function recount(db: Db, collection: number, known: readonly Segment[]): Promise<Segment[]> {
  const tallied = async (span: Span, full: boolean): Promise<Segment> => {
    const tally = await tallyServed(db, span);
    return { ...span, full, tally, served: tally.reduce((sum, row) => sum + row.count, 0) };
  };
  const segments: Segment[] = [];
  for (const segment of known.filter(({ full }) => full)) {
    const stands = segment.served === 0 || segment.served === (await countServed(db, segment));
    segments.push(stands ? segment : await tallied(segment, true));
    await setImmediate();
  }
  const newest = await newestDate(db, collection);
  for (let start = segments.at(-1)?.end ?? 0; start < newest; ) {
    const end = await dateAfterRows(db, { collection, start, end: newest }, ROWS_IN_A_SEGMENT);
    segments.push(await tallied({ collection, start, end: end ?? newest }, end !== undefined));
    start = end ?? newest;
    await setImmediate();
  }
  return segments;
}

async function totalsOf(segments: readonly Segment[]): Promise<Totals> {
  const firstHour = (segments.at(-1)?.end ?? 0) / 3_600_000_000 - HOURS_KEPT;
  const kinds = new Map<string, Totals['kinds'][number]>();
  const hours = new Map<string, Totals['hours'][number]>();
  for (const { tally } of segments) {
    for (const { hour, gate, kind, confidence, revoked, count } of tally) {
      add(kinds, `${gate} ${kind} ${confidence} ${revoked}`, { gate, kind, confidence, revoked, count });
      if (hour >= firstHour) add(hours, `${gate} ${hour} ${revoked}`, { hour, gate, revoked, count });
    }
    if (tally.length > 100) await setImmediate();
  }
  return { kinds: [...kinds.values()], hours: [...hours.values()] };
}

function add<Row extends { count: number }>(sums: Map<string, Row>, key: string, row: Row): void {
  sums.set(key, { ...row, count: row.count + (sums.get(key)?.count ?? 0) });
}
