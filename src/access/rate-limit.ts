import type { RequestHandler, Response } from 'express';
import { type IncrementResponse, ipKeyGenerator, rateLimit } from 'express-rate-limit';
import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import { HOUR, MINUTE } from '../clock/duration.js';
import { pruneRateWindows, shareHits } from '../store/accounts/rate-windows.js';
import type { Store } from '../store/store.js';
import type { Caller } from './caller.js';
import { deferral } from './refusal.js';
import { MinuteWindows } from './windows.js';

const SHARE_EVERY_MS = 200;

export interface RateLimiterOptions {
  store: Store;
  clock: Clock;
  logger: Logger;
  /** Requests a minute for an account that has no limit of its own; 0 for none. */
  rateLimit: number;
}

export interface RateLimiter {
  /** Only for callers that have a limit: the library reads 0 as "refuse all". */
  handler: RequestHandler;
  /** Exchanges counts with the other replicas now. */
  share(): Promise<void>;
}

/** Whom a request counts against: its account, or else its address. */
export function callerKey(response: Response): string {
  const caller: Caller = response.locals.caller;
  return caller.anonymous ? ipKeyGenerator(response.locals.address) : caller.id;
}

/** Counts in memory. Replicas add their counts together five times a second, and never during a request. */
export function createRateLimiter(options: RateLimiterOptions): RateLimiter {
  const { store, clock, logger } = options;
  const windows = new MinuteWindows(clock);
  let unshared = new Map<string, number>();
  let sharing = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;
  let prunedAt = 0;

  const limitOf = (response: Response): number =>
    (response.locals.caller as Caller).rateLimit ?? options.rateLimit;

  function increment(key: string): IncrementResponse {
    const { hits, endsAt } = windows.hit(key);
    if (store.dialect === 'postgres') {
      unshared.set(key, (unshared.get(key) ?? 0) + 1);
      timer ??= setTimeout(share, SHARE_EVERY_MS).unref();
    }
    // The library measures the reset against the system's clock.
    return { totalHits: hits, resetTime: new Date(Date.now() + endsAt - clock.now()) };
  }

  function share(): Promise<void> {
    clearTimeout(timer);
    sharing = sharing
      .then(exchange)
      .catch((error) =>
        logger.warn({ err: error }, 'Rate limits could not be shared; this replica counts alone'),
      );
    return sharing;
  }

  async function exchange(): Promise<void> {
    const now = clock.now();
    const fresh = [...unshared].flatMap(([caller, hits]) => {
      const window = windows.peek(caller);
      return window ? [{ caller, hits, endsAt: window.endsAt }] : [];
    });
    unshared = new Map();
    timer = undefined;
    if (fresh.length === 0) return;
    for (const { caller, endsAt, hits } of await store.writeUnordered((tx) => shareHits(tx, fresh, now))) {
      const window = windows.peek(caller);
      if (window) Object.assign(window, { endsAt, hits: hits + (unshared.get(caller) ?? 0) });
    }
    if (now - prunedAt > HOUR) {
      prunedAt = now;
      await store.writeUnordered((tx) => pruneRateWindows(tx, now - HOUR));
    }
  }

  const handler = rateLimit({
    windowMs: MINUTE,
    limit: (_request, response) => limitOf(response),
    keyGenerator: (_request, response) => callerKey(response),
    store: { increment, decrement: () => undefined, resetKey: () => undefined },
    standardHeaders: 'draft-6',
    legacyHeaders: false,
    validate: false,
    handler(_request, response, next): void {
      const waitMs = (windows.peek(callerKey(response))?.endsAt ?? 0) - clock.now();
      next(
        deferral(response, 429, waitMs, `The limit of ${limitOf(response)} requests a minute is used up.`),
      );
    },
  });

  return { handler, share };
}
