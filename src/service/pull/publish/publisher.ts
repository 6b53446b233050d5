import { listCollections } from '../../../store/collections.js';
import { writeBatch } from '../../../store/ledger/allowance.js';
import { nextDirtyCollection } from '../../../store/publications/dirty.js';
import { loadSuppressions } from '../../../store/suppressions/load.js';
import { readPullState } from '../../../store/sync/state.js';
import type { Suppressions } from '../../../values/suppressions.js';
import type { PullParts } from '../parts.js';
import { publishBatch } from './batch.js';
import { concealPastLeaks } from './past-leaks.js';

export type Publisher = (signal?: AbortSignal) => Promise<boolean>;

/** Bounds how long one transaction keeps other writers waiting. */
const OBJECTS_PER_BATCH = 2000;
/** So that a republication of everything leaves room for the calls that are due. */
const BATCHES_PER_TURN = 20;

/** Each call publishes what is dirty, with no upstream call, and says whether more is left. */
export function createPublisher({ store, mappings, clock, logger }: Omit<PullParts, 'service'>): Publisher {
  let suppressions: Suppressions | undefined;
  let turn = 0;

  return async (signal) => {
    for (let batch = 0; batch < BATCHES_PER_TURN && !signal?.aborted; batch++) {
      const key = await nextDirtyCollection(store.read, turn);
      if (key === undefined) {
        if ((await readPullState(store.read, 'unexaminedUntil')) === 0) return false;
        await writeBatch(store, OBJECTS_PER_BATCH, (tx, count) =>
          concealPastLeaks(tx, mappings, count, clock.now()),
        );
        continue;
      }
      turn = key;
      await writeBatch(store, OBJECTS_PER_BATCH, async (tx, count) => {
        const collections = await listCollections(tx);
        const collection = collections.find((known) => known.key === key);
        if (!collection) throw new Error(`Collection ${key} has work queued and does not exist`);
        suppressions = await loadSuppressions(tx, suppressions);
        const changes = await publishBatch(
          tx,
          collection,
          { collections, mappings, suppressions, now: clock.now() },
          count,
        );
        if (changes.length > 0)
          logger.debug({ collection: collection.alias, versions: changes.length }, 'published');
      });
    }
    return true;
  };
}
