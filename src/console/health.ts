import { Router } from 'express';
import type { Logger } from 'pino';
import type { Db } from '../store/store.js';
import { readHeartbeat } from '../store/sync/heartbeat.js';

const DATABASE_WAIT_MS = 3000;

/** Probes for a supervisor. They need no credentials, so they say nothing about the data. */
export function healthRouter({ db, logger }: { db: Db; logger: Logger }): Router {
  // Probes that overlap share one query, so a flood of them cannot use up the connections.
  let asking: Promise<boolean> | undefined;

  function databaseAnswers(): Promise<boolean> {
    asking ??= readHeartbeat(db)
      .then(
        () => true,
        (error: unknown) => {
          logger.error({ err: error }, 'The database does not answer');
          return false;
        },
      )
      .finally(() => {
        asking = undefined;
      });
    const answer = asking;
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, DATABASE_WAIT_MS, false);
      void answer.then(resolve).finally(() => clearTimeout(timer));
    });
  }

  return Router()
    .get('/healthz', (_request, response) => {
      response.set('Cache-Control', 'no-store').json({ status: 'ok' });
    })
    .get('/readyz', async (_request, response) => {
      // The service is left out: polls are answered from the ledger while it is down.
      const ready = await databaseAnswers();
      response
        .status(ready ? 200 : 503)
        .set('Cache-Control', 'no-store')
        .json(
          ready ? { status: 'ready' } : { status: 'unavailable', reason: 'The database does not answer.' },
        );
    });
}
