import { systemClock as clock } from '../../clock/clock.js';
import type { Settings } from '../../config/table.js';
import { printable } from '../../formats/words.js';
import { loadMappings } from '../../mapping/tables/load.js';
import { openBoundLink } from '../../server/bound-link.js';
import { createDuties } from '../../server/engine/duties.js';
import { BUILT_IN_PACE } from '../../server/engine/hub-watch.js';
import { createLogger } from '../../server/logger.js';
import { keepSettings } from '../../server/settings-to-apply.js';
import { connectUpstream } from '../../service/client/client.js';
import { type HeldRevocations, listHeldRevocations } from '../../store/facts/removals.js';
import { lastDate } from '../../store/ledger/dates.js';
import type { Store } from '../../store/store.js';
import { countPublishedSince, readSyncStatus, type SyncStatus } from '../../store/sync/status.js';
import { listWarnings, type SyncWarning } from '../../store/sync/warnings.js';
import { showProgress } from './progress.js';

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
  given: Settings,
  what: 'news' | 'everything',
  signal: AbortSignal,
): Promise<Outcome> {
  const logger = createLogger(given['log-level'] === 'debug' ? 'debug' : 'error');
  // A wrong table must not be stored.
  loadMappings(given.mappings);
  const before = await lastDate(store.read);
  const link = await openBoundLink(store, given, { clock, logger });
  const upstream = connectUpstream({ ...link, clock, logger, signal });
  let calls = 0;
  upstream.onCall(() => calls++);
  const hideProgress = showProgress(store.read, clock, process.stderr);
  try {
    const settings = await keepSettings(store, given, (message) =>
      process.stderr.write(`warning: ${printable(message)}\n`),
    );
    const duties = createDuties({
      settings,
      store,
      upstream,
      mappings: loadMappings(settings.mappings),
      clock,
      logger,
      changeLog: link.changeLog,
    });
    duties.pull.hurry(what);
    for (const name of ['delivery', 'restore', 'prompts'] as const) await duties[name].run(signal);
    // What the built-in hub has removed is confirmed a moment later, which is worth waiting for.
    for (let round = 0; round < 5; round++) {
      const wait = Number(await duties.pull.run(signal)) - clock.now();
      if (!link.builtIn || signal.aborted || wait > 2 * BUILT_IN_PACE.confirmAfter) break;
      await clock.sleep(Math.max(wait, 0));
    }
    for (const name of ['suppression', 'views', 'index'] as const) await duties[name].run(signal);
  } finally {
    await hideProgress();
    await upstream.close();
    await link.close();
  }
  return outcomeSince(store, before, calls);
}

/** `before` is the ledger's last date when the round began. */
export async function outcomeSince(store: Store, before: number, calls: number): Promise<Outcome> {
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
