import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../clock/clock.js';
import type { IndexParts } from '../ledger/value-index.js';
import { indexedUpTo, updateIndex } from '../ledger/value-index.js';
import { groupBy, slices } from '../store/batch.js';
import { listCollections } from '../store/collections.js';
import { noteChanges } from '../store/ledger/changes.js';
import { readPosition, writePosition } from '../store/ledger/followers.js';
import type { IndexedMention } from '../store/ledger/values.js';
import { findMentions } from '../store/ledger/values.js';
import {
  clearNews,
  dormantAmong,
  dormantKeysNamed,
  hasFeedback,
  nextNews,
} from '../store/review/feedback.js';
import { openFalsePositives } from '../store/review/items.js';
import type { Db } from '../store/store.js';

const KEYS_AT_ONCE = 500;

/** Tells the views of sightings, and opens a review once an indicator names a value that a partner calls benign. */
export async function followFeedback(
  parts: IndexParts & { clock: Clock },
  signal?: AbortSignal,
): Promise<void> {
  const { store, clock } = parts;
  for (
    let keys = await nextNews(store.read, KEYS_AT_ONCE);
    keys.length > 0;
    keys = await nextNews(store.read, KEYS_AT_ONCE)
  ) {
    if ((await updateIndex(parts, { isLate: () => signal?.aborted })) === undefined || signal?.aborted)
      return;
    await store.write(async (tx) => {
      await clearNews(tx, keys);
      const indicators = await originalsNaming(tx, keys);
      for (const [collection, own] of groupBy(indicators, (each) => each.collection))
        await noteChanges(tx, collection, [...new Set(own.map(({ id }) => id))], clock.now());
      await wake(tx, indicators, clock.now());
    });
    await setImmediate();
  }

  if (!(await hasFeedback(store.read, { review: 'dormant' }))) return;
  const [after, upTo] = [
    (await readPosition(store.read, 'feedback'))?.date ?? 0,
    await indexedUpTo(store.read),
  ];
  if (upTo <= after) return;
  for (const keys of slices(await dormantKeysNamed(store.read, after, upTo), KEYS_AT_ONCE))
    await store.write(async (tx) => wake(tx, await originalsNaming(tx, keys), clock.now()));
  await store.write((tx) => writePosition(tx, 'feedback', { date: upTo, fingerprint: '' }));
}

async function originalsNaming(tx: Db, keys: readonly string[]): Promise<IndexedMention[]> {
  const views = new Set((await listCollections(tx)).flatMap(({ key, kind }) => (kind === 'view' ? key : [])));
  return (await findMentions(tx, keys)).filter(
    ({ role, revoked, withheld, collection }) =>
      role === 'indicated' && !revoked && !withheld && !views.has(collection),
  );
}

async function wake(tx: Db, indicators: readonly IndexedMention[], now: number): Promise<void> {
  await openFalsePositives(tx, await dormantAmong(tx, [...new Set(indicators.map(({ key }) => key))]), now);
}
