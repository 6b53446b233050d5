import { randomUUID } from 'node:crypto';
import express, { type Express, type RequestHandler } from 'express';
import type { Logger } from 'pino';
import { listsRouter } from '../lists/router.js';
import { renderErrors } from '../taxii/errors.js';
import { taxiiRouter, unknownPath } from '../taxii/router.js';
import { relayToHub } from './hub-relay.js';
import { operatorRoutes } from './operator-routes.js';
import type { AppParts } from './parts.js';
import { routedUrl } from './paths.js';
import { auditRefusedPushes } from './refused-pushes.js';

/** Everything that is served on the port. */
export function createApp(parts: AppParts): Express {
  const { settings, store, access, intake, link, clock, logger } = parts;
  const publicUrl = settings['public-url'];
  const prefix = publicUrl ? new URL(publicUrl).pathname.replace(/\/$/, '') : '';
  const app = express().disable('x-powered-by').disable('etag');
  app.use(beginRequest(prefix, logger));
  const operators = operatorRoutes(parts);
  // Each router that a poll passes through costs it a turn of the event loop.
  app.use(
    operators.observe,
    taxiiRouter({ store, access, intake, clock, publicUrl }),
    listsRouter({ store, access, clock }),
    operators.routers,
  );
  if (link.builtIn) app.use(relayToHub(link.url));
  return app.use(unknownPath, auditRefusedPushes(parts), renderErrors(logger));
}

/** Gives each request an id, and logs how it ended: refusals and changes at `info`, the flood of polls at `debug`. */
function beginRequest(prefix: string, logger: Logger): RequestHandler {
  return (request, response, next) => {
    const started = performance.now();
    const given = request.headers['x-request-id'];
    const requestId = typeof given === 'string' && /^[\w.-]{8,64}$/.test(given) ? given : randomUUID();
    const url = routedUrl(request.url, prefix);
    // From here on a token is in no URL, so nothing can log it.
    const [, token, listUrl] = /^\/t\/([^/?]+)(\/(?:lists|misp)\/.*)$/s.exec(url) ?? [];
    request.url = listUrl ?? url;
    response.locals.listToken = token;
    response.setHeader('X-Request-Id', requestId);
    response.on('finish', () => {
      const { method } = request;
      const { statusCode: status, locals } = response;
      const level = (method === 'GET' && status < 400) || status === 429 ? 'debug' : 'info';
      if (!logger.isLevelEnabled(level)) return;
      const ms = Math.round(performance.now() - started);
      // The query stays out, since a careless client may put its secret there. So does a token, however it is mistyped.
      const path = url
        .split('?')[0]
        ?.replace(/(?<=\/t\/)[^/]+|[\da-f]{20,}/gi, '…')
        .slice(0, 300);
      logger[level]({ requestId, account: locals.caller?.name, method, path, status, ms }, 'Answered');
    });
    next();
  };
}
