import type { Logger } from 'pino';
import { type AuditBatch, saveAudit } from '../../access/audit.js';
import type { Clock } from '../../clock/clock.js';
import { loadMappings } from '../../mapping/tables/load.js';
import { BUILT_IN_HUB, bindUpstream } from '../../pull/binding.js';
import { createIntake } from '../../push/intake.js';
import type { Intake } from '../../push/requests.js';
import { openStore } from '../../store/open.js';
import { acquireSyncLock } from '../../store/sync-lock.js';
import { storeLocation } from '../command.js';
import { CommandError } from '../exit.js';
import { type Link, openLink } from '../serve/link.js';
import type { Settings } from '../settings/table.js';
import { configuredUpstream } from '../upstream/settings.js';
import { type Syncer, startSyncer } from './syncer.js';

/** All that writes in bulk: intake, pull, delivery, retention and the built-in hub. */
export interface Engine extends Intake {
  readonly link: Pick<Link, 'url' | 'builtIn'>;
  saveAudit(batch: AuditBatch): Promise<void>;
  /** Begins to sync and deliver. */
  start(): Promise<void>;
  close(): Promise<void>;
}

/** Whatever can refuse a start refuses here, before the service is called or the hub is created. */
export async function openEngine(settings: Settings, clock: Clock, logger: Logger): Promise<Engine> {
  const mappings = loadMappings(settings.mappings);
  const upstream = configuredUpstream(settings)?.url ?? BUILT_IN_HUB;
  const store = await openStore(storeLocation(settings));
  // Replicas start without the lock, and take it when it is free.
  const lock = store.dialect === 'sqlite' ? await acquireSyncLock(store, storeLocation(settings)) : undefined;
  if (store.dialect === 'sqlite' && !lock) {
    throw new CommandError(
      `Another enclave-bridge is already syncing ${settings['data-dir']}. Stop it, or choose another --data-dir.`,
    );
  }
  await bindUpstream(store, upstream, settings['upstream-moved']);
  const link = await openLink(settings, { clock, logger });
  const intake = createIntake({ store, mappings, clock, logger, batchQuietMs: settings['batch-quiet'] });
  let syncer: Syncer | undefined;

  return {
    link: { url: link.url, builtIn: link.builtIn },
    post: (request) => intake.post(request).finally(syncer?.wakeDelivery),
    remove: (request) => intake.remove(request).finally(syncer?.wakeDelivery),
    saveAudit: (batch) => saveAudit(store, batch),
    async start(): Promise<void> {
      syncer = startSyncer({ settings, store, mappings, clock, logger }, link, lock);
    },
    async close(): Promise<void> {
      await (syncer ? syncer.stop() : lock?.release());
      await link.close();
      await store.close();
    },
  };
}
