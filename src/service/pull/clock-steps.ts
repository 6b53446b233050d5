import type { Clock } from '../../clock/clock.js';
import { capStoredTimes, latestDueTime } from '../../store/sync/clock-steps.js';
import { readWholePullState, updatePullState } from '../../store/sync/state.js';
import { walkOf } from './reports/head.js';
import { SKEW_MARGIN, type Sync } from './sync.js';

/** A clock that remembers the latest time that it has told, and so can tell that it was set back. */
export class WatchedClock implements Clock {
  latest = 0;
  readonly sleep: Clock['sleep'];
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.sleep = (ms, signal) => clock.sleep(ms, signal);
  }

  now(): number {
    const now = this.#clock.now();
    this.latest = Math.max(this.latest, now);
    return now;
  }
}

/** A time that the clock had reached before this process started. */
export async function timeReached({ store, settings }: Sync): Promise<number> {
  const { started, plan } = await readWholePullState(store.read);
  const longestWait = Math.max(settings.syncInterval, settings.reconcileInterval, settings.extractionWait);
  return Math.max(...Object.values(started), plan?.at ?? 0, (await latestDueTime(store.read)) - longestWait);
}

/**
 * If the clock was set back by more than a cycle, brings the stored times that are now in the future to the present,
 * since whatever waits on them would wait until the clock caught up. Returns whether it was.
 */
export async function followClockBack(sync: Sync, clock: WatchedClock): Promise<boolean> {
  const { store, settings, logger } = sync;
  const now = clock.now();
  const { latest } = clock;
  if (latest - now <= settings.syncInterval) return false;
  logger.warn({ byMs: latest - now }, 'The clock was set back. All that was waiting is due now');
  await capStoredTimes(store, now);
  // If the service shares the clock, its last reports are dated where no listing of the present looks.
  const last = latest + ((await readWholePullState(store.read)).plan?.clockOffset ?? 0);
  const walk = walkOf('catch-up', last + SKEW_MARGIN, last - SKEW_MARGIN, 0);
  await store.write((tx) => updatePullState(tx, 'walks', (walks) => [...walks, walk]));
  clock.latest = now;
  return true;
}
