import { DAY, MINUTE } from '../../clock/duration.js';
import type { WorkLane } from '../../store/facts/facts.js';
import type { QuotaCounter } from '../../store/sync/state.js';
import type { Quota } from '../client/records.js';
import type { PullSettings } from './parts.js';

/**
 * Whose calls come first as a quota runs low. `free` calls are outside it, `urgent` ones may use the reserves,
 * and `watch` is the recurring checks.
 */
export type Lane = 'free' | 'urgent' | 'watch' | WorkLane;

const DELIVERY_SHARE = 0.1;

/** The part of pull's allowance that each recurring check may use, and the cycles between its runs. */
const CHECKS = {
  listing: { share: 0.3, cycles: 1 },
  safelists: { share: 0.2, cycles: 5 },
  searches: { share: 0.05, cycles: 10 },
};
export type Check = keyof typeof CHECKS;

/** What a lane leaves untouched for the rest of the window, at most, as parts of the allowance pro rata. */
const KEPT_FROM_FRESH = 0.35;
const KEPT_FROM_BACKGROUND = 0.8;
const KEPT_FOR_NEW_REPORTS = 0.25;
/** The calls that a cycle's recurring checks take on average. */
const CALLS_PER_CYCLE = 2;
/** Background work waits until it can afford this many calls, so that its scores are fetched in batches. */
const BACKGROUND_BATCH = 12;

/** Shares out what is left of the service's quotas. Pure arithmetic: it is told the readings, the calls and the time. */
export class Allowance {
  #counters: QuotaCounter[] = [];
  readonly #settings: PullSettings;

  constructor(settings: PullSettings) {
    this.#settings = settings;
  }

  restore(counters: readonly QuotaCounter[]): void {
    this.#counters = counters.map((counter) => ({ ...counter }));
  }

  read(quotas: readonly Quota[], now: number, clockOffset: number): void {
    this.#counters = quotas
      .filter((quota) => quota.maxRequests > 0 && quota.timeWindow > 0)
      .map(({ maxRequests, usedRequests, timeWindow, nextResetTime }) => {
        const left = nextResetTime - clockOffset - now;
        // A reset that is overdue or absurdly far says nothing, so plan for a whole window.
        const resetAt = now + (left > -MINUTE && left <= timeWindow ? Math.max(left, 1000) : timeWindow);
        return { max: maxRequests, used: usedRequests, window: timeWindow, resetAt };
      });
  }

  spend(now: number): void {
    for (const counter of this.counters(now)) counter.used++;
  }

  counters(now: number): QuotaCounter[] {
    for (const counter of this.#counters) {
      // A reset is more than a window away only if the clock was set back.
      counter.resetAt = Math.min(counter.resetAt, now + counter.window);
      if (counter.resetAt > now) continue;
      counter.resetAt += (Math.floor((now - counter.resetAt) / counter.window) + 1) * counter.window;
      counter.used = 0;
    }
    return this.#counters;
  }

  /** The calls that a lane may make now. Infinite when there is no quota. */
  calls(lane: Lane, now: number): number {
    if (lane === 'free') return Number.POSITIVE_INFINITY;
    const each = this.counters(now).map(
      (counter) => this.#left(counter, lane) - this.#keptRate(counter, lane) * (counter.resetAt - now),
    );
    return Math.max(0, Math.floor(Math.min(...each)));
  }

  /** When a lane can next afford a step. */
  affordableAt(lane: Lane, now: number): number {
    if (lane === 'free') return now;
    const each = this.counters(now).map((counter) => {
      const batch = lane === 'audit' || lane === 'backfill' ? BACKGROUND_BATCH : lane === 'fresh' ? 2 : 1;
      const spare = this.#left(counter, lane) - Math.max(1, Math.min(batch, this.#allowance(counter) / 10));
      const rate = this.#keptRate(counter, lane);
      if (spare < 0) return counter.resetAt;
      return rate === 0 ? now : Math.ceil(counter.resetAt - spare / rate);
    });
    return Math.max(now, ...each);
  }

  /** The time between runs of a check that costs `calls`: as configured, or stretched to last until the reset. */
  interval(check: Check, calls: number, now: number): number {
    const { syncInterval, reconcileInterval } = this.#settings;
    const { share, cycles } = CHECKS[check];
    const configured = Math.max(syncInterval, Math.min(cycles * syncInterval, reconcileInterval / 2));
    // Calls that even background work has no use for are better spent on freshness.
    if (this.calls('backfill', now) > 2 * BACKGROUND_BATCH) return configured;
    const each = this.counters(now).map((counter) => {
      const time = counter.resetAt - now;
      return Math.min(time, (time * calls) / Math.max(share * this.#left(counter, 'watch'), 1));
    });
    return Math.ceil(Math.max(configured, ...each));
  }

  /** What backfill can count on when new reports use their whole share. */
  backfillCallsPerDay(): number | null {
    const each = this.#counters.map(
      (counter) => (this.#allowance(counter) / counter.window - this.#keptRate(counter, 'backfill')) * DAY,
    );
    return each.length > 0 ? Math.floor(Math.min(...each)) : null;
  }

  #allowance({ max }: QuotaCounter): number {
    return max * (1 - this.#settings.quotaReserve) * (1 - DELIVERY_SHARE);
  }

  #left(counter: QuotaCounter, lane: Lane): number {
    return (lane === 'urgent' ? counter.max : this.#allowance(counter)) - counter.used;
  }

  /** Calls a millisecond that a lane must leave to those before it. */
  #keptRate(counter: QuotaCounter, lane: Lane): number {
    const pace = this.#allowance(counter) / counter.window;
    const checks = CALLS_PER_CYCLE / this.#settings.syncInterval;
    if (lane === 'fresh') return Math.min(KEPT_FROM_FRESH * pace, checks);
    if (lane === 'audit' || lane === 'backfill')
      return Math.min(KEPT_FROM_BACKGROUND * pace, checks + KEPT_FOR_NEW_REPORTS * pace);
    return 0;
  }
}
