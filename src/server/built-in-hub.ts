import type { Router } from 'express';
import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import { addBridgeSecret, removeSecret } from '../hub/admin/users.js';
import { changesAfter, lastChange } from '../hub/changes.js';
import { openHub } from '../hub/hub.js';
import { seedSample } from '../hub/sample/seed.js';
import type { ChangeLog } from './engine/hub-watch.js';

export interface BuiltInHub {
  /** To be mounted at the root, before any body parser. */
  readonly router: Router;
  /** The bridge's credentials, good until `close`: every right on every enclave, with no rate or quota. */
  readonly key: string;
  readonly secret: string;
  /** Whether this start created the sample enclaves. */
  readonly seeded: boolean;
  readonly changeLog: ChangeLog;
  close(): Promise<void>;
}

export async function openBuiltInHub(options: {
  dataDir: string;
  clock: Clock;
  logger: Logger;
  sample: boolean;
}): Promise<BuiltInHub> {
  const seeded = options.sample && seedSample(options.dataDir, options.clock);
  const hub = openHub(options);
  const { apiKey, apiSecret } = addBridgeSecret(hub.db);
  // So that the first sync finds the sample's values ready.
  if (seeded) await hub.indexer.wake();
  return {
    router: hub.router,
    key: apiKey,
    secret: apiSecret,
    seeded,
    changeLog: { last: () => lastChange(hub.db), after: (from, upTo) => changesAfter(hub.db, from, upTo) },
    async close(): Promise<void> {
      try {
        removeSecret(hub.db, apiSecret);
      } finally {
        await hub.close();
      }
    },
  };
}
