import { DAY } from '../../clock/duration.js';
import {
  applyRemovals,
  collectionsWithRemovals,
  listTallies,
  type RemovalTally,
  saveTally,
  weighCollection,
  weighMissing,
} from '../../store/facts/removals.js';
import type { Db } from '../../store/store.js';
import type { PullParts } from './parts.js';

/** A few large reports are no sweep, however much of a collection they are. */
const MASS_RECORDS = 10;

/**
 * Applies confirmed removals. When those of the last day, with all that is missing, come to most of a large
 * collection, they wait for the operator. Each call says whether more is left.
 */
export function createRemover({ store, clock, settings, logger }: PullParts): () => Promise<boolean> {
  const weighedAt = new Map<number, number>();

  async function settle(tx: Db, collection: number): Promise<boolean> {
    const now = clock.now();
    const stored = (await listTallies(tx)).find((tally) => tally.collection === collection);
    const tally: RemovalTally = stored ?? {
      collection,
      since: now,
      removed: 0,
      records: 0,
      held_since: null,
      held: 0,
      total: 0,
      approved_at: 0,
    };
    if (tally.held_since === null && now - tally.since > DAY)
      Object.assign(tally, { since: now, removed: 0, records: 0 });
    if ((await applyRemovals(tx, collection, tally.approved_at)).records > 0) return true;

    const missing = await weighMissing(tx, collection, tally.approved_at);
    const objects = missing.objects + tally.removed;
    const isLarge =
      settings.massRevocation > 0 &&
      objects >= settings.massRevocation &&
      missing.records + tally.records >= MASS_RECORDS;
    const total = isLarge ? await weighCollection(tx, collection) : 0;
    if (isLarge && objects > (total + tally.removed) / 2) {
      if (tally.held_since === null)
        logger.warn({ collection, objects: missing.objects, total }, 'a mass revocation waits for approval');
      await saveTally(tx, { ...tally, held_since: tally.held_since ?? now, held: missing.objects, total });
      weighedAt.set(collection, now);
      return false;
    }
    const applied = await applyRemovals(tx, collection, Number.MAX_SAFE_INTEGER);
    const sums = { removed: tally.removed + applied.objects, records: tally.records + applied.records };
    await saveTally(tx, { ...tally, ...sums, held_since: null, held: 0 });
    return applied.records > 0;
  }

  return async () => {
    const pending = await collectionsWithRemovals(store.read);
    const held = (await listTallies(store.read))
      .filter((tally) => tally.held_since !== null)
      .map((tally) => tally.collection);
    let more = false;
    for (const collection of new Set([...pending, ...held])) {
      const sinceWeighed = Math.abs(clock.now() - (weighedAt.get(collection) ?? 0));
      if (held.includes(collection) && pending.includes(collection) && sinceWeighed < settings.syncInterval)
        continue;
      more = (await store.write((tx) => settle(tx, collection))) || more;
    }
    return more;
  };
}
