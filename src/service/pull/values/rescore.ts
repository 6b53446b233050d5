import type { WorkLane } from '../../../store/facts/facts.js';
import { heldValuesAfter, queuedValues, saveValues } from '../../../store/facts/values.js';
import { readPullState, writePullState } from '../../../store/sync/state.js';
import { failedAs } from '../../client/error.js';
import { activeKeys, type Job, type Sync } from '../sync.js';
import { byName, enrich, storeValues, VALUES_PER_CALL } from './enrich.js';

const VALUES_PER_STEP = 1000;

/** Asks about the values that a search turned up, and those of which something is in doubt. */
export function valuesJob(sync: Sync, lane: WorkLane): Job {
  const { store, clock, settings } = sync;
  return {
    name: `${lane}-values`,
    lane,
    async dueAt(state): Promise<number | undefined> {
      const [first] = await queuedValues(store.read, lane, activeKeys(sync), 1);
      return first && state.safelists ? (first.dueAt ?? undefined) : undefined;
    },
    async step(): Promise<void> {
      const queued = await queuedValues(store.read, lane, activeKeys(sync), stepSize(sync, lane));
      const values = queued.filter((value) => (value.dueAt ?? 0) <= clock.now());
      try {
        const enriched = await enrich(sync, values);
        await store.write((tx) => storeValues(tx, enriched, byName(values)));
      } catch (error) {
        if (failedAs(error, 'rate-limited', 'aborted', 'login')) throw error;
        const dueAt = clock.now() + settings.syncInterval;
        await store.write((tx) =>
          saveValues(
            tx,
            values.map((value) => ({ ...value, dueAt })),
          ),
        );
        throw error;
      }
    },
  };
}

/** Reconciliation's pass over every value that is held: scores and indicator tags change without a trace in any listing. */
export function rescoreJob(sync: Sync): Job {
  const { store } = sync;
  let failures = 0;
  return {
    name: 'rescoring',
    lane: 'audit',
    dueAt: async (state) => (state.rescoring ? 0 : undefined),
    async step(): Promise<void> {
      const after = await readPullState(store.read, 'rescoring');
      if (!after) return;
      const size = stepSize(sync, 'audit');
      const values = await heldValuesAfter(store.read, activeKeys(sync), after, size);
      const last = values.length === size ? values.at(-1) : undefined;
      const next = last ? { key: last.key, collection: last.collection } : null;
      const enriched = await enrich(sync, values).catch(async (error: unknown) => {
        // Values that the service keeps failing on wait for the next pass, so that the rest get theirs.
        if (failedAs(error, 'unavailable', 'bad-reply') && ++failures % 5 === 0)
          await store.write((tx) => writePullState(tx, 'rescoring', next));
        throw error;
      });
      failures = 0;
      await store.write(async (tx) => {
        await storeValues(tx, enriched, byName(values));
        await writePullState(tx, 'rescoring', next);
      });
    },
  };
}

function stepSize({ allowance, clock }: Sync, lane: WorkLane): number {
  return Math.min(VALUES_PER_STEP, Math.max(2, allowance.calls(lane, clock.now())) * VALUES_PER_CALL);
}
