import { DAY, SECOND } from '../../clock/duration.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import type { WorkLane } from '../../store/facts/facts.js';
import type { PulledValue } from '../../store/facts/values.js';
import { valuesUnsearchedSince } from '../../store/facts/values.js';
import { writeBatch } from '../../store/ledger/allowance.js';
import type { Db } from '../../store/store.js';
import { readPullState, type Scan, updatePullState, writePullState } from '../../store/sync/state.js';
import { failedAs } from '../client/error.js';
import type { CursorPage } from '../client/records.js';
import { SEARCH_CAP } from '../client/service.js';
import { takeSubmissions } from './reports/recheck.js';
import { SEARCH_WINDOW } from './reports/walk.js';
import { activeKeys, enclaveFilter, ifOffered, type Job, type Sync, warn, warnOfMalformed } from './sync.js';
import { byName, storeValues } from './values/enrich.js';
import { takeCandidates, takeIndicators } from './values/found.js';

const LARGEST_PAGE = 1000;
const LIST_WINDOW = 7 * DAY - SECOND;

/** The scans that cover a span of a feed, latest first. Neighbours overlap, since a bound may be left out. */
export function scansOf(feed: Scan['feed'], lane: WorkLane, from: number, to: number): Scan[] {
  const width = feed === 'indicator-list' ? LIST_WINDOW : SEARCH_WINDOW;
  const scans: Scan[] = [];
  for (let end = to; end > Math.max(from, 1); end -= width - 1)
    scans.push({ feed, lane, from: Math.max(from - 1, end - width, 0), to: end, received: 0 });
  return scans;
}

/** Carries on a lane's scans of the searches, a page a step. */
export function scanJob(sync: Sync, lane: WorkLane): Job {
  const { store } = sync;
  let failures = 0;
  return {
    name: `${lane}-searches`,
    lane,
    dueAt: async (state) => (state.scans.some((scan) => scan.lane === lane) ? 0 : undefined),
    async step(): Promise<void> {
      const scans = await readPullState(store.read, 'scans');
      const index = scans.findIndex((scan) => scan.lane === lane);
      const scan = scans[index];
      if (!scan) return;
      let next: Scan[] | undefined;
      try {
        next =
          sync.active.length === 0
            ? undefined
            : await ifOffered(sync, `the ${titleOf(scan)}`, () => advance(sync, scan));
      } catch (error) {
        // A search that stays out of order must not keep the others waiting.
        if (!failedAs(error, 'unavailable', 'bad-reply') || ++failures < 5) throw error;
        await warn(
          sync,
          'call-refused',
          `the ${titleOf(scan)}`,
          `The ${titleOf(scan)} keeps failing: ${(error as Error).message}`,
        );
      }
      failures = 0;
      const left = next
        ? scans.toSpliced(index, 1, ...next)
        : scans.filter((other) => other.feed !== scan.feed || other.lane !== lane);
      const before = await store.write(async (tx) => {
        await writePullState(tx, 'scans', left);
        return isFullSearch(scan) && !left.some(isFullSearch)
          ? endFullSearch(tx, next !== undefined)
          : undefined;
      });
      for (let more = before !== undefined; more; )
        more = await writeBatch(store, LARGEST_PAGE, (tx, count) =>
          forgetEntries(tx, sync, before ?? 0, count),
        );
    },
  };
}

/** Reads a page, and returns what is left of the scan. A window that holds more than the cap is halved. */
async function advance(sync: Sync, scan: Scan): Promise<Scan[]> {
  const page = await readPage(sync, scan);
  await warnOfMalformed(sync, `the ${titleOf(scan)}`, page.malformed);
  const size = page.items.length + page.malformed.length;
  const received = scan.received + size;
  if (page.reachedKnown || size === 0) return [];
  const more = page.nextCursor !== undefined;
  const foreseen = scan.stopAt === undefined && (page.total ?? 0) >= SEARCH_CAP;
  const capped = more
    ? received + Math.min(size, LARGEST_PAGE) > SEARCH_CAP
    : received < (page.total ?? 0) - size || received >= SEARCH_CAP;
  if ((foreseen || capped) && scan.to - scan.from > 3) {
    const middle = Math.floor((scan.from + scan.to) / 2);
    const half = { ...scan, cursor: undefined, received: 0 };
    return [
      { ...half, from: middle },
      { ...half, to: middle + 1 },
    ];
  }
  if (!capped) return more ? [{ ...scan, cursor: page.nextCursor, received }] : [];
  const message = `The ${titleOf(scan)} has more entries at ${formatTimestamp(scan.from)} than it can show. Those not shown are missed.`;
  await warn(sync, 'unreachable-values', `${scan.feed} ${Math.floor(scan.from / SECOND)}`, message);
  return [];
}

async function readPage(sync: Sync, scan: Scan): Promise<CursorPage<unknown> & { reachedKnown?: boolean }> {
  const { service, store } = sync;
  const { feed, from, to, cursor, stopAt } = scan;
  const lane = scan.lane === 'backfill' ? 'backfill' : 'fresh';
  const window = { ...enclaveFilter(sync, sync.active), from, to };
  if (feed === 'submission-search') {
    const page = await service.searchSubmissions(window, cursor);
    await takeSubmissions(sync, page.items);
    return page;
  }
  if (feed === 'observable-search') {
    const page = await service.searchObservables(window, cursor);
    await takeCandidates(sync, page.items, lane);
    return page;
  }
  if (feed === 'indicator-list') {
    // It fails for an enclave that is not private, and the enclave list does not say which are.
    const number = Number(cursor ?? 0);
    const page = await service.listIndicators({ from, to }, number);
    await takeCandidates(sync, page.items, lane);
    return { ...page, ...(page.hasNext && { nextCursor: String(number + 1) }) };
  }
  // Which time this window filters is unknown, so what is new is found by order and not by window.
  const enclaveIds = sync.active.map(({ id }) => id);
  const page = await service.searchIndicators({ enclaveIds, from, to }, cursor);
  await takeIndicators(sync, page.items, lane, isFullSearch(scan));
  const times = page.items.map((item) => item.processedAt ?? item.updated ?? 0);
  if (times.length > 0) {
    await store.write((tx) =>
      updatePullState(tx, 'indicatorSearch', (state) => ({
        ...state,
        processedAt: Math.max(state.processedAt ?? 0, ...times),
      })),
    );
  }
  return { ...page, reachedKnown: stopAt !== undefined && times.some((time) => time < stopAt) };
}

function isFullSearch({ feed, stopAt }: Scan): boolean {
  return feed === 'indicator-search' && stopAt === undefined;
}

/** If this scan and the one before it were both complete, returns when that one began. */
async function endFullSearch(tx: Db, complete: boolean): Promise<number | undefined> {
  const { running, ...state } = await readPullState(tx, 'indicatorSearch');
  const counts = complete && running !== undefined;
  await writePullState(tx, 'indicatorSearch', counts ? { ...state, complete: [running] } : state);
  return counts ? state.complete.at(-1) : undefined;
}

/** Forgets some of the entries that no scan has shown since `before`, and says whether there were any. */
async function forgetEntries(tx: Db, sync: Sync, before: number, count: number): Promise<boolean> {
  const unlisted = await valuesUnsearchedSince(tx, activeKeys(sync), before, count);
  const forgotten = unlisted.map((value) => withoutEntry(value, sync.clock.now()));
  await storeValues(tx, forgotten, byName(unlisted));
  return unlisted.length > 0;
}

function titleOf({ feed }: Scan): string {
  return feed.replace('-', ' ');
}

/** The value as it is once the indicator search no longer shows it. One that stood alone is asked about again. */
export function withoutEntry(value: PulledValue, now: number): PulledValue {
  const { entry, standalone, ...facts } = value.facts;
  const tags = [...(entry?.userTags ?? []), ...(entry?.submissionTags ?? [])];
  return {
    ...value,
    ...(standalone && { dueAt: now, lane: 'fresh' as const }),
    searchedAt: null,
    facts: { ...facts, standalone: standalone && (entry ? { ...standalone, tags } : standalone) },
  };
}
