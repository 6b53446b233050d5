import type { RequestHandler, Router } from 'express';
import { healthRouter } from '../console/health.js';
import { createMetrics } from '../console/metrics.js';
import { consoleRouter } from '../console/router.js';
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
      consoleRouter({ store, access, census, publicUrl, clock, logger }),
    ],
  };
}
