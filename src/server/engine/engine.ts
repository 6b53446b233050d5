import type { Logger } from 'pino';
import { type AuditBatch, saveAudit } from '../../access/audit.js';
import type { Clock } from '../../clock/clock.js';
import { configuredUpstream } from '../../config/settings/upstream.js';
import type { Settings } from '../../config/table.js';
import { storeLocation } from '../../config/table.js';
import { UserError } from '../../errors/user-error.js';
import { createIntake } from '../../intake/intake.js';
import type { Intake } from '../../intake/requests.js';
import { loadMappings } from '../../mapping/tables/load.js';
import { describeServer, unfitness } from '../../store/drivers/postgres-server.js';
import { openStore } from '../../store/open.js';
import { acquireSyncLock } from '../../store/sync/lock.js';
import { openBoundLink } from '../bound-link.js';
import type { Link } from '../link.js';
import { settingsToApply } from '../settings-to-apply.js';
import { type Syncer, startSyncer } from './syncer.js';

/** All that writes in bulk: intake, pull, delivery, retention and the built-in hub. */
export interface Engine extends Intake {
  readonly link: Pick<Link, 'url' | 'builtIn'>;
  saveAudit(batch: AuditBatch): Promise<void>;
  /** Begins to sync and deliver. */
  start(): Promise<void>;
  close(): Promise<void>;
}

/** Whatever can refuse a start refuses here, before the service is called. */
export async function openEngine(settings: Settings, clock: Clock, logger: Logger): Promise<Engine> {
  // A wrong table or a half-configured upstream must not leave a new database behind.
  loadMappings(settings.mappings);
  configuredUpstream(settings);
  const store = await openStore(storeLocation(settings));
  // Replicas start without the lock, and take it when it is free.
  const lock = store.dialect === 'sqlite' ? await acquireSyncLock(store, storeLocation(settings)) : undefined;
  if (store.dialect === 'sqlite' && !lock) {
    throw new UserError(
      `Another enclave-bridge is already syncing ${settings['data-dir']}. Stop it, or choose another --data-dir.`,
    );
  }
  const link = await openBoundLink(store, settings, { clock, logger });
  const inForce = await settingsToApply(store.read, settings).catch(async (error: unknown) => {
    await link.close();
    throw error;
  });
  const mappings = loadMappings(inForce.mappings);
  const unfit = store.dialect === 'postgres' && unfitness(await describeServer(store.read));
  if (unfit) logger.error(`${unfit}. To move the data there, use \`backup\` and \`restore-backup\``);
  const intake = createIntake({ store, mappings, clock, logger, batchQuietMs: settings['batch-quiet'] });
  let syncer: Syncer | undefined;

  return {
    link: { url: link.url, builtIn: link.builtIn },
    post: (request) => intake.post(request).finally(syncer?.afterIntake),
    remove: (request) => intake.remove(request).finally(syncer?.afterIntake),
    report: intake.report,
    saveAudit: (batch) => saveAudit(store, batch),
    async start(): Promise<void> {
      syncer = startSyncer({ settings, store, clock, logger }, link, lock);
    },
    async close(): Promise<void> {
      await (syncer ? syncer.stop() : lock?.release());
      await link.close();
      await store.close();
    },
  };
}
