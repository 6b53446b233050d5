import { systemClock as clock } from '../../clock/clock.js';
import { loadMappings } from '../../mapping/tables/load.js';
import { BUILT_IN_HUB, bindUpstream } from '../../pull/binding.js';
import { createPull } from '../../pull/pull.js';
import { recheckRestored } from '../../pull/restored.js';
import { createDelivery } from '../../push/delivery.js';
import { lastDate } from '../../store/ledger/dates.js';
import { type HeldRevocations, listHeldRevocations } from '../../store/pull/removals.js';
import { countPublishedSince, readSyncStatus, type SyncStatus } from '../../store/pull/status.js';
import { listWarnings, type SyncWarning } from '../../store/pull/warnings.js';
import type { Store } from '../../store/store.js';
import { connectUpstream } from '../../upstream/client.js';
import { createViews } from '../../views/views.js';
import { createLogger } from '../logger.js';
import { openLink } from '../serve/link.js';
import type { Settings } from '../settings/table.js';
import { configuredUpstream } from '../upstream/settings.js';
import { showProgress } from './progress.js';
import { pullSettingsOf } from './settings.js';

export interface Outcome extends Pick<SyncStatus, 'backfill' | 'failures'> {
  readonly calls: number;
  /** New versions, by the collection's alias. */
  readonly published: Record<string, number>;
  readonly warnings: readonly SyncWarning[];
  readonly held: readonly HeldRevocations[];
}

/** One round of delivery and pull. The caller holds the sync lock. */
export async function syncOnce(
  store: Store,
  settings: Settings,
  what: 'news' | 'everything',
  signal: AbortSignal,
): Promise<Outcome> {
  const logger = createLogger(settings['log-level'] === 'debug' ? 'debug' : 'error');
  const parts = { store, mappings: loadMappings(settings.mappings), clock, logger };
  await bindUpstream(store, configuredUpstream(settings)?.url ?? BUILT_IN_HUB, settings['upstream-moved']);
  const before = await lastDate(store.read);
  const link = await openLink(settings, parts);
  const upstream = connectUpstream({ ...link, clock, logger, signal });
  let calls = 0;
  upstream.onCall(() => calls++);
  const hideProgress = showProgress(store.read, clock, process.stderr);
  try {
    const service = upstream.service('delivery');
    await createDelivery({ ...parts, service, batchQuietMs: settings['batch-quiet'] }).runOnce(signal);
    const pull = createPull({
      ...parts,
      service: upstream.service('pull'),
      settings: pullSettingsOf(settings),
    });
    await recheckRestored(store, clock.now());
    pull.hurry(what);
    await pull.runOnce(signal);
    await createViews({ ...parts, definitions: settings.views }).runOnce(signal);
  } finally {
    await hideProgress();
    await upstream.close();
    await link.close();
  }
  const { backfill, failures } = await readSyncStatus(store.read, clock.now());
  return {
    calls,
    published: await countPublishedSince(store.read, before),
    backfill,
    failures,
    warnings: await listWarnings(store.read),
    held: await listHeldRevocations(store.read),
  };
}
