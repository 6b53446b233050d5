import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import { updateIndex } from '../ledger/value-index.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { writeBatch } from '../store/ledger/allowance.js';
import { lastChanges } from '../store/ledger/changes.js';
import { lastConcealment } from '../store/publications/concealments.js';
import type { Store } from '../store/store.js';
import { hasDue, stalestTier, takeDue, takeStale } from '../store/views/stale.js';
import { viewsStamp } from '../store/views/stamp.js';
import { concealCopies } from './conceal.js';
import { configureViews, resolveViews, type ViewDefinitions } from './configure.js';
import { follow, sourcesBehind } from './follow.js';
import { publish } from './publish.js';
import { needsSupport } from './support.js';
import type { View } from './view.js';

export interface ViewParts {
  store: Store;
  mappings: Mappings;
  clock: Clock;
  logger: Logger;
  definitions: ViewDefinitions;
}

const FOLLOWED_AT_ONCE = 1000;
const CONCEALED_AT_ONCE = 100;
const TURNS_UNDER_ONE_READING = 6;
/** By tier: a report may refer to thousands of objects. */
const SUBJECTS_AT_ONCE = [1000, 500, 50];

/** Keeps each view true to its sources, from the ledger alone. */
export function createViews({ store, mappings, clock, logger, definitions }: ViewParts): {
  runOnce(signal?: AbortSignal): Promise<void>;
} {
  const told = new Set<string>();

  /** Hundreds of sources times dozens of views are too much to read twice a second, only to find nothing new. */
  let settled: { stamp: string; keys: number[] } | undefined;

  /** Does one transaction's work, and says whether there was any. */
  async function step(
    view: View,
    changes: ReadonlyMap<number, number>,
    signal: AbortSignal | undefined,
  ): Promise<boolean> {
    const { key } = view.collection;
    const tier = await stalestTier(store.read, key);
    // What refers to other objects waits for them, rather than getting a version for each batch.
    const behind = tier === 0 ? [] : await sourcesBehind(store.read, view, changes);
    if (behind.length > 0)
      await writeBatch(store, FOLLOWED_AT_ONCE, (tx, count) => follow(tx, view, behind, count));
    else if (tier === undefined) return false;
    else {
      if (needsSupport(view.filter))
        await updateIndex({ store, mappings }, { isLate: () => signal?.aborted });
      if (signal?.aborted) return false;
      await writeBatch(store, SUBJECTS_AT_ONCE[tier] ?? 1, async (tx, count) => {
        await publish(tx, view, await takeStale(tx, key, tier, count), clock.now());
      });
    }
    return true;
  }

  /** Works for a while under the settings as they are now, and says whether more is left. */
  async function work(signal: AbortSignal | undefined): Promise<boolean> {
    const now = clock.now();
    const stamp = await viewsStamp(store.read);
    if (settled?.stamp === stamp && !(await hasDue(store.read, settled.keys, now))) return false;
    // Or a round that fails would leave its stale subjects until the next write.
    settled = undefined;
    await configureViews(store, definitions, now);
    const { views, problems } = await resolveViews(store.read, definitions, mappings);
    for (const problem of problems) {
      if (!told.has(problem)) logger.error(problem);
      told.add(problem);
    }
    const keys = views.map((view) => view.collection.key);
    for (const key of keys) {
      if (await hasDue(store.read, [key], now)) await store.write((tx) => takeDue(tx, key, now));
    }
    // Views take turns, so that filling one does not hold up another's withdrawals.
    let busy = true;
    for (let turn = 0; busy && turn < TURNS_UNDER_ONE_READING; turn++) {
      const changes = await lastChanges(store.read);
      busy = false;
      for (const view of views) busy = (!signal?.aborted && (await step(view, changes, signal))) || busy;
    }
    settled = busy || signal?.aborted ? undefined : { stamp, keys };
    return busy;
  }

  return {
    async runOnce(signal): Promise<void> {
      const upTo = await lastConcealment(store.read);
      while (await work(signal));
      for (let more = upTo !== undefined; more && !signal?.aborted; )
        more = await writeBatch(store, CONCEALED_AT_ONCE, (tx, count) =>
          concealCopies(tx, { upTo: upTo ?? 0, count, now: clock.now() }),
        );
    },
  };
}
