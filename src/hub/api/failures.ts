import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler, Request, Response } from 'express';
import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { TooManyRequests } from '../errors.js';

const pathOf = (request: Request): string => request.originalUrl.split('?')[0] ?? '';

function errorBody(clock: Clock, request: Request, status: number, message: string): Record<string, unknown> {
  // The 1.2 tag calls say 400 in the body of a 403, and old scripts read the body.
  const stated =
    status === 403 && /\/1\.2\/reports\/[^/]+\/enclave-tags/.test(pathOf(request)) ? 400 : status;
  const error = status === 413 ? 'Payload Too Large' : STATUS_CODES[stated];
  return { timestamp: clock.now(), status: stated, error, message, path: pathOf(request) };
}

/** A 400 and not a 401: the vendor's clients fetch a new token on exactly these words. */
export function refuseToken(request: Request, response: Response, state: 'Expired' | 'Invalid'): void {
  response.status(400).json({
    error: pathOf(request).includes('/api/1.2/') ? 'invalid_request' : 'invalid_token',
    error_description: `${state} oauth2 access token`,
  });
}

export function renderFailure(clock: Clock, logger: Logger): ErrorRequestHandler {
  return (error: unknown, request, response, next) => {
    if (response.headersSent) return next(error);
    // Besides the hub's own refusals, Express and its body reader mark the client's mistakes with a status.
    const status = error instanceof Error && 'status' in error ? Number(error.status) : 500;
    if (error instanceof Error && status >= 400 && status < 500) {
      const waitTime = error instanceof TooManyRequests ? error.waitTime : undefined;
      if (waitTime !== undefined) response.set('Retry-After', String(Math.ceil(waitTime / 1000)));
      response.status(status).json({ ...errorBody(clock, request, status, error.message), waitTime });
      return;
    }
    const traceId = response.get('Trace-Id');
    logger.error({ err: error, traceId }, 'The hub failed to answer a request');
    response
      .status(500)
      .json(errorBody(clock, request, 500, `The hub failed. Its log has the cause under ${traceId}.`));
  };
}
