import type { Clock } from '../../clock/clock.js';
import { MINUTE, SECOND } from '../../clock/duration.js';

// The service counts arrivals, which can be closer together than departures.
const WINDOW = MINUTE + SECOND;
// Spending a whole minute's calls at once would make the next caller wait out the minute.
const BURST_SHARE = 1 / 4;

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

/** At most `rate` calls in any minute: a short burst, then an even pace. Lanes that wait take turns. */
export class Budget {
  readonly #rate: number;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  /** In order of turn. */
  readonly #lanes = new Map<string, Waiter[]>();
  #departures: number[] = [];
  /** When the calls so far would have ended at an even pace. */
  #pacedUntil = 0;
  #pausedUntil = 0;
  #lastNow = 0;
  #admitting = false;

  constructor(rate: number, clock: Clock, signal: AbortSignal) {
    this.#rate = rate;
    this.#clock = clock;
    this.#signal = signal;
  }

  /** Resolves when the lane may make one call; rejects on shutdown. */
  take(lane: string): Promise<void> {
    return new Promise((resolve, reject) => {
      const queue = this.#lanes.get(lane) ?? [];
      queue.push({ resolve, reject });
      this.#lanes.set(lane, queue);
      if (!this.#admitting) void this.#admit();
    });
  }

  /** Holds every lane, as the service's limit is on the user. */
  pause(ms: number): void {
    const until = this.#now() + ms;
    this.#pausedUntil = Math.max(this.#pausedUntil, until);
  }

  async #admit(): Promise<void> {
    this.#admitting = true;
    try {
      // A lane that is put back goes to the end, and a Map's iterator still reaches it.
      for (const [lane, queue] of this.#lanes) {
        for (let wait = this.#wait(); wait > 0; wait = this.#wait())
          await this.#clock.sleep(wait, this.#signal);
        this.#depart();
        queue.shift()?.resolve();
        this.#lanes.delete(lane);
        if (queue.length > 0) this.#lanes.set(lane, queue);
      }
    } catch (error) {
      for (const queue of this.#lanes.values()) for (const waiter of queue) waiter.reject(error);
      this.#lanes.clear();
    }
    this.#admitting = false;
  }

  #wait(): number {
    const now = this.#now();
    const oldest = this.#rate > 0 ? this.#departures.at(-this.#rate) : undefined;
    const windowOpens = oldest === undefined ? 0 : oldest + WINDOW;
    return Math.ceil(Math.max(this.#pausedUntil, windowOpens, this.#pacedUntil - MINUTE * BURST_SHARE) - now);
  }

  #depart(): void {
    if (this.#rate === 0) return;
    const now = this.#now();
    this.#pacedUntil = Math.max(this.#pacedUntil, now) + MINUTE / this.#rate;
    if (this.#departures.push(now) > this.#rate) this.#departures.shift();
  }

  /** When the clock steps back, everything remembered steps back with it, so no wait grows. */
  #now(): number {
    const now = this.#clock.now();
    const step = this.#lastNow - now;
    if (step > 0) {
      this.#departures = this.#departures.map((time) => time - step);
      this.#pacedUntil -= step;
      this.#pausedUntil -= step;
    }
    this.#lastNow = now;
    return now;
  }
}
