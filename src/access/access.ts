import type { RequestHandler } from 'express';
import { type Audit, type AuditOptions, createAudit } from './audit.js';
import { type Authenticate, type AuthenticatorOptions, createAuthenticator } from './authenticate.js';
import { createDirectory } from './directory.js';
import { createRateLimiter, type RateLimiterOptions } from './rate-limit.js';
import { createRooms, type WithRoom } from './room.js';

export interface AccessOptions extends RateLimiterOptions, AuthenticatorOptions, AuditOptions {}

export interface Access {
  /** Sets `response.locals.caller` and `.address`, or passes on an `AccessRefused`. It never reads the body. */
  guard: RequestHandler;
  /** The guard's second step alone, for a `response.locals.caller` that a session has set. */
  limit: RequestHandler;
  /** The guard's first step alone, for a sign-in form. */
  authenticate: Authenticate;
  audit: Audit;
  /** The memory that callers may hold in what they have yet to read, and to finish sending. */
  replies: WithRoom;
  uploads: WithRoom;
  /** Applies changes to accounts and other replicas' counts now, and not within the usual second. */
  refresh(): Promise<void>;
  /** Writes what is still buffered. Call it before the store is closed. */
  close(): Promise<void>;
}

export function createAccess(options: AccessOptions): Access {
  const directory = createDirectory(options.store);
  const audit = createAudit(options);
  const authenticate = createAuthenticator(directory, audit, options);
  const limiter = createRateLimiter(options);

  const limit: RequestHandler = (request, response, next) =>
    (response.locals.caller.rateLimit ?? options.rateLimit) === 0
      ? next()
      : limiter.handler(request, response, next);
  const guard: RequestHandler = async (request, response, next) => {
    response.locals.caller = await authenticate(request, response);
    await limit(request, response, next);
  };

  return {
    guard,
    limit,
    authenticate,
    audit,
    replies: createRooms('replies'),
    uploads: createRooms('uploads'),
    async refresh(): Promise<void> {
      await Promise.all([directory.latest(), limiter.share()]);
    },
    async close(): Promise<void> {
      await Promise.all([audit.flush(), limiter.share()]);
    },
  };
}
