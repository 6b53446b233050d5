import type { Router } from 'express';
import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import { enclavesStamp } from '../hub/admin/enclaves.js';
import { addBridgeSecret, removeSecret } from '../hub/admin/users.js';
import { openHub } from '../hub/hub.js';
import { seedSample } from '../hub/sample/seed.js';

export interface BuiltInHub {
  /** To be mounted at the root, before any body parser. */
  readonly router: Router;
  /** The bridge's credentials, good until `close`: every right on every enclave, with no rate or quota. */
  readonly key: string;
  readonly secret: string;
  /** Whether this start created the sample enclaves. */
  readonly seeded: boolean;
  /** Changes when an enclave is added, renamed or removed, which a command may do from another process. */
  enclavesStamp(): string;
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
    enclavesStamp: () => enclavesStamp(hub.db),
    async close(): Promise<void> {
      try {
        removeSecret(hub.db, apiSecret);
      } finally {
        await hub.close();
      }
    },
  };
}
