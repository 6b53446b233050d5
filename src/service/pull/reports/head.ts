import { DAY } from '../../../clock/duration.js';
import { readPullState, updatePullState, type Walk, writePullState } from '../../../store/sync/state.js';
import {
  isAhead,
  type Job,
  markStarted,
  overlap,
  recursAt,
  SKEW_MARGIN,
  type Sync,
  serviceNow,
} from '../sync.js';
import { listPage, takeListing } from './listed.js';

/**
 * Each cycle's one call: the latest reports of all enclaves. It names no window, so it does not depend on
 * either clock. Whatever lies between that page and the last cycle's is left to a walk.
 */
export function listingJob(sync: Sync): Job {
  const { store, clock, allowance } = sync;
  return {
    name: 'listing',
    lane: 'watch',
    async dueAt(state): Promise<number | undefined> {
      if (sync.active.length === 0) return undefined;
      return recursAt(sync, state, 'listing', allowance.interval('listing', 1, clock.now()));
    },
    async step(): Promise<void> {
      const listedAt = clock.now();
      const stored = await readPullState(store.read, 'head');
      const last = stored && isAhead(sync, stored.newest ?? 0) ? { ...stored, newest: undefined } : stored;
      const lastDay = { after: serviceNow(sync) - DAY + SKEW_MARGIN, upTo: serviceNow(sync) };
      const page = await listPage(sync, sync.active, {}, lastDay);
      const newest = page.times[0] ?? last?.newest;
      const bottom = page.full ? (page.times.at(-1) ?? lastDay.after) : lastDay.after;
      const complete = { after: bottom, upTo: Math.max(lastDay.upTo, newest ?? 0) };
      sync.justScored.clear();

      const listed = { enclaves: sync.active, reports: page.items, malformed: page.malformed, complete };
      await takeListing(sync, listed, { lane: 'fresh' }, async (tx, news) => {
        const idle = Math.max(0, listedAt - (last?.listedAt ?? listedAt));
        const floor = Math.max(last?.newest ?? 0, lastDay.upTo - idle - SKEW_MARGIN);
        const late = Math.max(last?.newest ?? 0, (newest ?? 0) - idle) - overlap(sync);
        await updatePullState(tx, 'walks', (walks) => {
          if (last && (bottom > floor || (bottom === floor && news)))
            walks.push(walkOf('catch-up', bottom, floor, 0));
          // A late arrival would sit below this page, where no later cycle looks.
          if (page.full && news && bottom >= late) addLateWalk(walks, bottom, late, listedAt, overlap(sync));
          return walks;
        });
        await writePullState(tx, 'head', { listedAt, newest });
        await markStarted(tx, 'listing', listedAt);
      });
    },
  };
}

export function walkOf(purpose: Walk['purpose'], upTo: number, floor: number, notBefore: number): Walk {
  return { purpose, collections: null, top: upTo, upTo, floor, notBefore, inclusive: false };
}

/** The cycles of one period share a walk, which begins when all their late arrivals have had time to come. */
function addLateWalk(walks: Walk[], upTo: number, floor: number, now: number, wait: number): void {
  const notBefore = Math.ceil((now + wait) / wait) * wait;
  const shared = walks.find((walk) => walk.purpose === 'late' && walk.notBefore === notBefore);
  if (shared)
    Object.assign(
      shared,
      walkOf('late', Math.max(shared.upTo, upTo), Math.min(shared.floor, floor), notBefore),
    );
  else walks.push(walkOf('late', upTo, floor, notBefore));
}
