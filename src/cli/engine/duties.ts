import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { HOUR, SECOND } from '../../clock/duration.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { createPull } from '../../pull/pull.js';
import { recheckRestored } from '../../pull/restored.js';
import { createDelivery } from '../../push/delivery.js';
import { HEARTBEAT_INTERVAL, writeHeartbeat } from '../../store/heartbeat.js';
import type { Store } from '../../store/store.js';
import type { Upstream } from '../../upstream/client.js';
import { createViews } from '../../views/views.js';
import { pullSettingsOf } from '../pull/settings.js';
import type { Settings } from '../settings/table.js';
import type { Duty } from './loop.js';
import { prune } from './retention.js';

export interface DutyParts {
  settings: Settings;
  store: Store;
  upstream: Upstream;
  mappings: Mappings;
  clock: Clock;
  logger: Logger;
}

export type Duties = Record<
  'pull' | 'publish' | 'delivery' | 'restore' | 'views' | 'retention' | 'heartbeat',
  Duty
>;

/** The work of the process that holds the sync lock. Each duty runs beside the others. */
export function createDuties({ settings, upstream, ...parts }: DutyParts): Duties {
  const { store, clock } = parts;
  const pull = createPull({
    ...parts,
    service: upstream.service('pull'),
    settings: pullSettingsOf(settings),
  });
  const delivery = createDelivery({
    ...parts,
    service: upstream.service('delivery'),
    batchQuietMs: settings['batch-quiet'],
  });
  return {
    pull: { run: pull.runOnce, every: 2 * SECOND },
    // On its own too, so that a withdrawal does not wait for a service that is down.
    publish: { run: pull.publishOnce, every: SECOND / 2 },
    delivery: { run: delivery.runOnce, every: SECOND },
    restore: { run: () => recheckRestored(store, clock.now()), every: 2 * SECOND },
    views: { run: createViews({ ...parts, definitions: settings.views }).runOnce, every: SECOND / 2 },
    retention: { run: (signal) => prune(store, settings, clock.now(), signal), every: HOUR },
    heartbeat: { run: () => store.write((tx) => writeHeartbeat(tx, clock.now())), every: HEARTBEAT_INTERVAL },
  };
}
