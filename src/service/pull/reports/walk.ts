import { DAY, SECOND } from '../../../clock/duration.js';
import type { KnownEnclave } from '../../../store/facts/enclaves.js';
import type { WorkLane } from '../../../store/facts/facts.js';
import { countDueReports, latestUpdate } from '../../../store/facts/reports.js';
import type { Db } from '../../../store/store.js';
import { readPullState, updatePullState, type Walk, writePullState } from '../../../store/sync/state.js';
import { failedAs, UpstreamError } from '../../client/error.js';
import type { Page, ReportHeader } from '../../client/records.js';
import { activeKeys, enclaveFilter, ifOffered, type Job, type Sync } from '../sync.js';
import { type Listed, type ListPage, listPage, takeListing } from './listed.js';
import { reachTied } from './ties.js';

/** A little under the service's limits, past which it cuts a window without saying so. */
const LIST_WINDOW = DAY - SECOND;
export const SEARCH_WINDOW = 364 * DAY;
const PAGES_PER_STEP = 4;
const QUEUE_DEPTH = 50;

const PURPOSES: Record<WorkLane, readonly Walk['purpose'][]> = {
  fresh: ['catch-up', 'late'],
  backfill: ['backfill'],
  audit: ['reconcile'],
};

/** Carries on a lane's walks over the report list, newest first. */
export function walkJob(sync: Sync, lane: WorkLane): Job {
  const { store, clock, allowance } = sync;
  const isOurs = (walk: Walk): boolean => PURPOSES[lane].includes(walk.purpose);
  return {
    name: `${lane}-walk`,
    lane,
    async dueAt(state): Promise<number | undefined> {
      const walks = state.walks.filter(isOurs);
      if (walks.length === 0) return undefined;
      // Listing far ahead of reading would spend calls that could have published something.
      const queue = { stage: 'read', lane, collections: activeKeys(sync) } as const;
      if ((await countDueReports(store.read, queue, clock.now(), QUEUE_DEPTH)) >= QUEUE_DEPTH)
        return undefined;
      return Math.min(...walks.map((walk) => walk.notBefore));
    },
    async step(): Promise<void> {
      const pages = Math.max(
        1,
        Math.min(PAGES_PER_STEP, Math.floor(allowance.calls(lane, clock.now()) / 50)),
      );
      for (let page = 0; page < pages; page++) {
        const walks = await readPullState(store.read, 'walks');
        const due = walks.filter((walk) => isOurs(walk) && walk.notBefore <= clock.now());
        const [walk] = due.sort((a, b) => b.upTo - a.upTo);
        if (!walk) return;
        await advance(sync, walk, walks.indexOf(walk), lane);
      }
    },
  };
}

async function advance(sync: Sync, walk: Walk, index: number, lane: WorkLane): Promise<void> {
  const enclaves = sync.active.filter(({ collection }) => walk.collections?.includes(collection.key) ?? true);
  const turn = enclaves.length > 0 ? await readOn(sync, walk, enclaves) : undefined;
  const next = turn && turn.next.upTo >= walk.floor ? [turn.next] : [];
  const moveOn = async (tx: Db): Promise<void> => {
    await updatePullState(tx, 'walks', (walks) => walks.toSpliced(index, 1, ...next));
    if (turn && walk.purpose === 'reconcile' && next.length === 0)
      await writePullState(tx, 'reconciledAt', sync.clock.now());
  };
  if (!turn) return sync.store.write(moveOn);
  const queueing = {
    // What reconciliation finds is news that pollers are already late for.
    lane: lane === 'audit' ? 'fresh' : lane,
    doubtLane: turn.listed.headers ? 'audit' : 'fresh',
    thorough: walk.purpose === 'reconcile',
  } as const;
  await takeListing(sync, turn.listed, queueing, moveOn);
}

/** Reads one page. The window ends a millisecond late until the service shows that it includes its bound. */
async function readOn(
  sync: Sync,
  start: Walk,
  enclaves: readonly KnownEnclave[],
): Promise<{ listed: Listed; next: Walk }> {
  const { upTo } = start;
  const to = start.inclusive ? upTo : upTo + 1;
  const from = Math.max(start.floor - 1, to - LIST_WINDOW, 0);
  const list = (): Promise<ListPage> => listPage(sync, enclaves, { from, to }, { after: from, upTo });
  let page = await list();
  // The search has said that this window is not empty.
  if (page.times.length === 0 && start.hints?.times.some((time) => time > from && time <= upTo))
    page = await list();
  const walk = { ...start, inclusive: start.inclusive || page.times.includes(to) };
  const oldest = page.times.at(-1) ?? from;
  const shown = { enclaves, reports: page.items, malformed: page.malformed };
  const downTo = (after: number): Listed => ({ ...shown, complete: { after, upTo } });

  if (!page.full) {
    const next = { ...walk, upTo: from === 0 ? -1 : from };
    return { listed: downTo(from), next: await skipEmptyDays(sync, next, enclaves) };
  }
  if (oldest < upTo) return { listed: downTo(oldest), next: { ...walk, upTo: oldest } };
  if (walk.inclusive !== start.inclusive) return { listed: downTo(upTo), next: walk };
  if (oldest > upTo)
    throw new UpstreamError('bad-reply', 'The report list ignores the end of the window that it is given');

  const { reports, headers } = await reachTied(sync, enclaves, upTo, to);
  // Only their details show whether tied reports were edited or deleted, and only reconciliation pays for that.
  const listed = downTo(walk.purpose === 'reconcile' ? upTo - 1 : upTo);
  return {
    listed: { ...listed, reports: [...page.items, ...reports], headers },
    next: { ...walk, upTo: upTo - 1 },
  };
}

/** The list takes a call for each day, even an empty one. One search says which days of a year are not. */
async function skipEmptyDays(sync: Sync, walk: Walk, enclaves: readonly KnownEnclave[]): Promise<Walk> {
  if (walk.upTo - walk.floor < 2 * DAY && !walk.hints) return walk;
  const usable = walk.hints && walk.hints.downTo <= walk.upTo;
  const hints = usable || walk.upTo < walk.floor ? walk.hints : await searchHints(sync, walk, enclaves);
  if (!hints || hints.downTo > walk.upTo) return walk;
  const times = hints.times.filter((time) => time <= walk.upTo);
  // A day on which we hold a report is never skipped, since its absence there is what shows a deletion.
  const known = (await latestUpdate(sync.store.read, walk.upTo)) ?? 0;
  return { ...walk, upTo: Math.max(times[0] ?? hints.downTo, known), hints: { ...hints, times } };
}

async function searchHints(
  sync: Sync,
  walk: Walk,
  enclaves: readonly KnownEnclave[],
): Promise<Walk['hints']> {
  const from = Math.max(walk.floor - 1, walk.upTo - SEARCH_WINDOW, 0);
  const window = { ...enclaveFilter(sync, enclaves), from, to: walk.upTo + 1 };
  const search = (): Promise<Page<ReportHeader> | undefined> =>
    ifOffered(sync, 'the report search', () => sync.service.searchReports(window, 0)).catch(
      (error: unknown) => {
        // A search that is out of order must not hold up a walk that can do without it.
        if (failedAs(error, 'unavailable', 'bad-reply')) return undefined;
        throw error;
      },
    );
  let page = await search();
  if (page?.items.length === 0) page = await search();
  if (!page || page.malformed.length > 0) return undefined;
  const times = page.items.map((header) => header.updated).sort((a, b) => b - a);
  return { times, downTo: page.hasNext ? (times.at(-1) ?? walk.upTo) : from };
}
