import { readPullState, writePullState } from '../../store/sync/state.js';
import type { Operation } from '../client/service.js';
import { ifOffered, type Job, markStarted, recursAt, type Sync } from './sync.js';

const OPTIONAL: readonly Operation[] = [
  'searchReports',
  'searchSubmissions',
  'searchIndicators',
  'searchObservables',
  'safelists',
  'removeFromWhitelist',
];

/** Reads the quota counters, which also show what delivery and the company's other tools have used. */
export function quotaJob(sync: Sync): Job {
  const { store, service, clock, allowance, settings } = sync;
  let read = false;
  return {
    name: 'quotas',
    lane: 'free',
    async dueAt(state): Promise<number | undefined> {
      const interval = Math.max(5 * settings.syncInterval, allowance.interval('listing', 1, clock.now()));
      return read ? recursAt(sync, state, 'quotas', interval) : 0;
    },
    async step(): Promise<void> {
      let quotas = await ifOffered(sync, 'the request quotas', () => service.quotas());
      // One empty reply must not lift every limit.
      if (quotas?.items.length === 0 && allowance.counters(clock.now()).length > 0)
        quotas = await service.quotas();
      if (quotas?.malformed.length === 0 || quotas?.items.length)
        allowance.read(quotas.items, clock.now(), service.clockOffset() ?? 0);
      await store.write((tx) => markStarted(tx, 'quotas', clock.now()));
      await savePlan(sync);
      read = true;
    },
  };
}

/** Stores the counters and the intervals that follow from them, for the console and for the next start. */
export async function savePlan({ store, service, clock, allowance, settings }: Sync): Promise<void> {
  const at = clock.now();
  const calls = (await readPullState(store.read, 'safelists'))?.calls ?? 2;
  const plan = {
    at,
    quotas: allowance.counters(at),
    clockOffset: service.clockOffset() ?? 0,
    reserve: settings.quotaReserve,
    syncInterval: allowance.interval('listing', 1, at),
    safelistInterval: allowance.interval('safelists', calls, at),
    backfillCallsPerDay: allowance.backfillCallsPerDay(),
    lacks: OPTIONAL.filter((operation) => service.lacks(operation)),
  };
  await store.write((tx) => writePullState(tx, 'plan', plan));
}
