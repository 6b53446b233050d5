import { type DraftValue, weightOf } from '../../mapping/drafts/parts.js';
import { slices } from '../../store/batch.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import {
  addValues,
  type NewPushedValue,
  type PushedValue,
  removeValues,
  valuesOfObjects,
} from '../../store/outbox/values.js';
import type { Wait } from '../../store/statuses/statuses.js';
import { MESSAGE } from '../messages.js';
import type { Change, Scope } from '../scope.js';
import { type Fate, succeeded, waiting } from '../status.js';
import { whyUnsent } from '../unsent.js';
import { batchesOf, waitOnAny } from './carriers.js';
import { trackObservations } from './observations.js';

interface Circumstances {
  /** The values of the object's previous version. */
  readonly earlier: readonly PushedValue[];
  /** Its owner's reports that list it. */
  readonly reports: readonly OutboxItem[];
  /** Undefined unless an observation points at it; then whether it is innocent. */
  readonly observed: boolean | undefined;
}

/** Records the values of changed objects, and gathers those that no report will carry into batches. */
export async function placeValues(
  scope: Scope,
  changes: readonly Change[],
  listings: ReadonlyMap<string, readonly number[]>,
  fates: Map<string, Fate>,
): Promise<void> {
  const observed = await trackObservations(scope, changes);
  for (const slice of slices(changes)) await placeSlice(scope, slice, { listings, observed }, fates);
}

async function placeSlice(
  scope: Scope,
  changes: readonly Change[],
  {
    listings,
    observed,
  }: { listings: ReadonlyMap<string, readonly number[]>; observed: ReadonlyMap<string, boolean> },
  fates: Map<string, Fate>,
): Promise<void> {
  const { tx, collection, queue } = scope;
  const stored = await valuesOfObjects(
    tx,
    collection.key,
    changes.map(({ id }) => id),
    changes.every(({ isNew }) => isNew),
  );
  await queue.load(batchesOf([...stored.values()].flat()));

  const replaced: PushedValue[] = [];
  const rows: NewPushedValue[] = [];
  for (const change of changes) {
    const earlier = stored.get(change.id)?.filter((row) => row.account === change.owner) ?? [];
    if (earlier.length + change.values.length === 0) continue;
    const reports = queue.get(listings.get(change.id)).filter((item) => item.owner === change.owner);
    fates.set(
      change.id,
      await place(scope, change, { earlier, reports, observed: observed.get(change.id) }, rows),
    );
    for (const row of earlier) replaced.push(row);
  }
  await removeValues(tx, replaced);
  await addValues(tx, rows);
}

export function valueRow(
  collection: number,
  { id, owner, tlpRank, isNew }: Change,
  { key, type, value }: DraftValue,
  batch: number | null,
): NewPushedValue {
  return {
    collection,
    object_id: id,
    account: owner,
    value_key: key,
    type,
    value: value === key ? null : value,
    tlp_rank: tlpRank,
    batch,
    deleted: 0,
    indexed_yet: Number(!isNew || batch === null),
  };
}

async function place(
  { collection, queue, mappings }: Scope,
  change: Change,
  { earlier, reports, observed }: Circumstances,
  rows: NewPushedValue[],
): Promise<Fate> {
  const values = observed === true ? [] : change.values;
  const carrier = reports.find((item) => queue.canRewrite(item));
  const before = new Map(earlier.map((row) => [row.value_key, row]));
  const frozen = !collection.upstream.update;
  const kept: NewPushedValue[] = [];
  let gathered: Wait | undefined;

  for (const value of values) {
    const old = before.get(value.key);
    const wasBatched = old !== undefined && old.batch !== null;
    const stays = frozen ? old?.deleted === 0 && (wasBatched || reports.length > 0) : wasBatched;
    if (old && stays && (frozen || old.tlp_rank === change.tlpRank)) {
      const row = valueRow(collection.key, change, value, old.batch);
      rows.push(row);
      kept.push(row);
      if (old.deleted === 0) before.delete(value.key);
      continue;
    }
    // A value that came from this very object's batch is published only because of it.
    const isHeld = change.published?.has(value.key) && !wasBatched;
    const isLone = !carrier && observed === undefined && !isHeld;
    if (isLone) gathered = await queue.gather(change.owner, change.tlpRank, weightOf(value));
    rows.push(valueRow(collection.key, change, value, isLone ? (gathered?.outbox ?? null) : null));
  }

  const left = before.size > 0 ? queue.get(batchesOf([...before.values()])) : [];
  const rewritten = left.filter((batch) => queue.canRewrite(batch));
  for (const batch of rewritten) queue.touch(batch);

  if (gathered) return waiting(gathered);
  if (values.length === 0) {
    const wait = earlier.length > 0 && waitOnAny(carrier ? [carrier] : rewritten, 'withdraw');
    if (wait) return waiting(wait);
    if (observed) return succeeded(MESSAGE.observed);
    if (left.length + reports.length > 0) return succeeded(MESSAGE.cannotWithdraw);
    return succeeded(
      change.object?.type === 'indicator' ? whyUnsent(mappings, change.object) : MESSAGE.inactive,
    );
  }
  if (carrier) return waiting(queue.touch(carrier));
  const wait = waitOnAny(queue.get(batchesOf(kept)), 'send') ?? waitOnAny(rewritten, 'withdraw');
  if (wait) return waiting(wait);
  if (kept.length > 0) return succeeded(MESSAGE.unchanged);
  return succeeded(observed === undefined ? MESSAGE.published : MESSAGE.observed);
}
