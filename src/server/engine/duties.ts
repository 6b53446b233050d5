import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { HOUR, SECOND } from '../../clock/duration.js';
import { pullSettingsOf } from '../../config/settings/pull.js';
import type { Settings } from '../../config/table.js';
import { continuePurges } from '../../intake/purge.js';
import { createIndexer } from '../../ledger/value-index.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { followFeedback } from '../../review/follow-feedback.js';
import type { Upstream } from '../../service/client/client.js';
import { createDelivery } from '../../service/delivery/delivery.js';
import type { Pull } from '../../service/pull/pull.js';
import { createPull } from '../../service/pull/pull.js';
import { recheckRestored } from '../../service/pull/restored.js';
import { createPoller } from '../../sources/schedule.js';
import type { Store } from '../../store/store.js';
import { HEARTBEAT_INTERVAL, writeHeartbeat } from '../../store/sync/heartbeat.js';
import { createEnforcer } from '../../suppression/enforce.js';
import { createViews } from '../../views/views.js';
import type { ChangeLog } from './hub-watch.js';
import { BUILT_IN_PACE, watchHub } from './hub-watch.js';
import type { Duty } from './loop.js';
import { prune } from './retention.js';
import { answerSyncRequests } from './sync-requests.js';
import { createWebhook } from './webhook.js';

export interface DutyParts {
  settings: Settings;
  store: Store;
  upstream: Upstream;
  mappings: Mappings;
  clock: Clock;
  logger: Logger;
  /** The built-in hub's. */
  changeLog?: ChangeLog | undefined;
  /** Ends a duty's rest. Without it the duties are run by hand, and none waits for more changes. */
  wake?(duty: string): void;
  afterIntake?: () => void;
}

export type Duties = Record<
  | 'prompts'
  | 'publish'
  | 'delivery'
  | 'restore'
  | 'index'
  | 'suppression'
  | 'purge'
  | 'feedback'
  | 'views'
  | 'webhook'
  | 'retention'
  | 'heartbeat',
  Duty
> & { pull: Duty & Pick<Pull, 'hurry'>; sources: Duty & { idle(): Promise<void> } };

/** The work of the process that holds the sync lock. Each duty runs beside the others. */
export function createDuties({ settings, upstream, changeLog, wake, ...parts }: DutyParts): Duties {
  const { store, clock } = parts;
  const pull = createPull({
    ...parts,
    service: upstream.service('pull'),
    settings: { ...pullSettingsOf(settings), ...(changeLog && BUILT_IN_PACE) },
  });
  const delivery = createDelivery({
    ...parts,
    service: upstream.service('delivery'),
    batchQuietMs: settings['batch-quiet'],
  });
  const requests = answerSyncRequests({ store, upstream, wake: (duty) => wake?.(duty) }, pull.hurry);
  const watch = changeLog && watchHub(parts, changeLog, pull);
  async function runPull(signal?: AbortSignal): Promise<number> {
    const next = await pull.runOnce(signal);
    wake?.('views');
    return next;
  }

  return {
    // What makes pull look before it is due: a change in the built-in hub, or `sync`.
    prompts: {
      async run(): Promise<void> {
        if (await watch?.(wake !== undefined)) wake?.('pull');
        await requests.take();
      },
      every: SECOND / 10,
    },
    pull: {
      run: requests.staged('pull', runPull),
      hurry: pull.hurry,
      every: changeLog ? SECOND : 2 * SECOND,
    },
    // On its own too, so that a withdrawal does not wait for a service that is down.
    publish: { run: pull.publishOnce, every: SECOND / 2 },
    delivery: { run: delivery.runOnce, every: SECOND },
    sources: { ...createPoller({ ...parts, batchQuietMs: settings['batch-quiet'] }), every: SECOND },
    restore: { run: () => recheckRestored(store, clock.now()), every: 2 * SECOND },
    suppression: { run: createEnforcer(parts), every: SECOND / 2 },
    purge: { run: (signal) => continuePurges(parts, signal), every: 2 * SECOND },
    feedback: { run: (signal) => followFeedback(parts, signal), every: SECOND / 2 },
    views: {
      run: requests.staged('views', createViews({ ...parts, definitions: settings.views }).runOnce),
      every: SECOND / 2,
    },
    index: { run: createIndexer(parts), every: SECOND / 2 },
    webhook: { run: createWebhook({ ...parts, settings }), every: SECOND },
    retention: { run: (signal) => prune(store, settings, clock.now(), signal), every: HOUR },
    heartbeat: { run: () => store.write((tx) => writeHeartbeat(tx, clock.now())), every: HEARTBEAT_INTERVAL },
  };
}
