import { setImmediate, setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';

const LONG_STEP_MS = 50;

const scans = pLimit(1);
let restUntil = 0;

/**
 * Runs one step of a scan. All of a thread's scans take turns, so that a thousand hold up a request no longer than
 * one does. A request needs several turns of the event loop, so after a long step they all rest as long again.
 */
export function inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
  return scans(async () => {
    const rest = restUntil - performance.now();
    await (rest > 0 ? setTimeout(rest) : setImmediate());
    const before = performance.eventLoopUtilization();
    try {
      return await step();
    } finally {
      const { active } = performance.eventLoopUtilization(before);
      if (active > LONG_STEP_MS) restUntil = performance.now() + active;
    }
  });
}

/** Waits for a turn, between the steps of work that cannot be handed over as functions. */
export function nextTurn(): Promise<void> {
  return inTurn(async () => undefined);
}

/** Rests between transactions for long enough that another process, which asks for SQLite's lock every 2 ms, gets it. */
export function letOthersWrite(): Promise<void> {
  return setTimeout(4);
}
