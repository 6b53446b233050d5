import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import express, { type Request, type RequestHandler, type Response, Router } from 'express';
import type { Logger } from 'pino';
import { largestSizeOf } from '../../http/request-body.js';
import { Caller } from '../access/caller.js';
import { Meter } from '../access/meter.js';
import { userOfToken } from '../access/tokens.js';
import { recordChange } from '../audit.js';
import type { HubDb } from '../db/database.js';
import { badRequest, forbidden, notFound, TooManyRequests } from '../errors.js';
import type { Indexer } from '../reports/indexer.js';
import { BODY_RULES, isLarge, parseBody } from './body.js';
import { refuseToken, renderFailure } from './failures.js';
import { openApiDocument } from './openapi.js';
import type { Operation } from './operation.js';
import { OPERATIONS } from './operations.js';
import { shares } from './shares.js';
import { tokenEndpoint } from './token.js';

interface Services {
  readonly db: HubDb;
  readonly indexer: Indexer;
  readonly logger: Logger;
  readonly tagsMoveUpdated: boolean;
}

/** Answers `/oauth/token` and everything under `/api`, and passes on the rest. */
export function hubRouter({ db, indexer, logger, tagsMoveUpdated }: Services): Router {
  const meter = new Meter(db);
  const shareOf = shares();

  const serve =
    (operation: Operation): RequestHandler =>
    async (request, response) => {
      const [, token = ''] = /^Bearer +(\S+)$/i.exec(request.get('Authorization') ?? '') ?? [];
      const user = userOfToken(db, token);
      if (typeof user === 'string') return refuseToken(request, response, user);
      const largestSize = operation.body ? largestSizeOf(request, BODY_RULES) : 0;
      const share = shareOf(user.id);
      share.requireRoom(largestSize);
      const waitTime = meter.admit(user, !operation.free);
      if (waitTime !== undefined)
        throw new TooManyRequests('Request limit exceeded for the current time period.', waitTime);
      // A small body costs little to read, and then the refusal can name the enclave.
      if (isLarge(largestSize)) requireRightSomewhere(new Caller(db, user), operation);
      const work = async (bytes: Buffer): Promise<Buffer> => {
        if (operation.needs) await indexer.catchUp();
        const body = parseBody(bytes, !!operation.textBody);
        // Parsing a large body and checking it are a step each.
        if (isLarge(largestSize)) await nextTurn();
        const call = { db, caller: new Caller(db, user), tagsMoveUpdated };
        try {
          const input = { path: request.params, query: queryOf(request), body };
          const result = await operation.perform(call, input);
          if (operation.audit)
            recordChange(db, user.email, operation.audit, {
              call: `${request.method} ${request.path.slice(0, 300)}`,
            });
          return render(response, result);
        } finally {
          void indexer.wake();
        }
      };
      await share.serve(response, largestSize, work);
    };

  const api = Router();
  let document: object | undefined;
  api.get('/openapi.json', (_, response) => {
    document ??= openApiDocument();
    response.json(document);
  });
  const paths = new Set<string>();
  for (const operation of OPERATIONS) {
    const [method = '', path = ''] = operation.route.split(' ');
    api[method.toLowerCase() as 'get' | 'post' | 'put' | 'patch' | 'delete'](path, serve(operation));
    paths.add(path);
  }
  api.all([...paths], refuseMethod);
  api.use(() => {
    throw notFound('There is no such operation. /api/openapi.json lists them all.');
  });

  const router = Router();
  router.use(['/oauth/token', '/api'], (_, response, next) => {
    response.set({
      Date: new Date(db.clock.now()).toUTCString(),
      'Trace-Id': randomUUID(),
      'Cache-Control': 'no-store',
      'X-Content-Type-Options': 'nosniff',
    });
    next();
  });
  router.post('/oauth/token', express.urlencoded({ extended: false, limit: '4kb' }), tokenEndpoint(db));
  router.all('/oauth/token', refuseMethod);
  router.use('/api', api);
  router.use(['/oauth/token', '/api'], renderFailure(db.clock, logger));
  return router;
}

const refuseMethod: RequestHandler = (request) => {
  throw badRequest(`Request method '${request.method}' is not supported on this path.`);
};

/** Read from the URL, so that the host application's query parser has no say. A blank parameter is an absent one. */
function queryOf({ url }: Request): Record<string, string | string[]> {
  const parameters = new Map<string, string[]>();
  for (const [name, value] of new URLSearchParams(
    url.slice(url.includes('?') ? url.indexOf('?') : url.length),
  )) {
    if (value === '') continue;
    if (!parameters.has(name)) parameters.set(name, []);
    parameters.get(name)?.push(value);
  }
  return Object.fromEntries(
    [...parameters].map(([name, all]) => [name, all.length > 1 ? all : (all[0] ?? '')]),
  );
}

/** Which enclave a request is for is in its body, but a user who has the right on none is refused without it. */
function requireRightSomewhere(caller: Caller, { needs }: Operation): void {
  if (!needs || caller.enclaves.some((enclave) => needs.some((right) => enclave[right]))) return;
  throw forbidden(`You have no ${needs.join(' or ').toUpperCase()} permission on any enclave.`);
}

function render(response: Response, result: unknown): Buffer {
  if (result === undefined) return Buffer.alloc(0);
  response.type(typeof result === 'string' ? 'text/plain' : 'json');
  return Buffer.from(typeof result === 'string' ? result : JSON.stringify(result));
}
