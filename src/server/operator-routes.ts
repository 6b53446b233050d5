import type { RequestHandler, Router } from 'express';
import type { Settings } from '../config/table.js';
import { healthRouter } from '../console/health.js';
import { createMetrics } from '../console/metrics.js';
import { consoleRouter } from '../console/router.js';
import type { Provider } from '../console/single-sign-on.js';
import { UserError } from '../errors/user-error.js';
import { createCensus } from '../operations/status/census.js';
import type { AppParts } from './parts.js';

/** What operators and their tools are served. `observe` times every request that passes through it. */
export function operatorRoutes({ settings, store, access, clock, logger }: AppParts): {
  observe: RequestHandler;
  routers: Router[];
} {
  const db = store.read;
  const census = createCensus(db);
  const publicUrl = settings['public-url'];
  const metrics = createMetrics({ db, access, census, clock, token: settings['metrics-token'] });
  return {
    observe: metrics.observe,
    routers: [
      metrics.router,
      healthRouter({ db, logger }),
      consoleRouter({ store, access, census, publicUrl, provider: providerOf(settings), clock, logger }),
    ],
  };
}

function providerOf(settings: Settings): Provider | undefined {
  const {
    'oidc-issuer': issuer,
    'oidc-client-id': clientId,
    'oidc-client-secret': clientSecret,
    'oidc-claim': claim,
  } = settings;
  if (issuer && clientId) return { issuer, clientId, clientSecret, claim };
  if (issuer || clientId)
    throw new UserError('Single sign-on takes both oidc-issuer and oidc-client-id.', 'invalid');
  return undefined;
}
