import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../clock/clock.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { bridgeId, typeOfId } from '../stix/identifier.js';
import type { StixObject } from '../stix/object.js';
import { formatTimestamp, timestampMillis } from '../stix/timestamp.js';
import { tlpMarking, tlpOfRank } from '../stix/tlp.js';
import { listCollections } from '../store/collections.js';
import { appendVersions, type NewVersion } from '../store/ledger/append.js';
import { findNewest, type StoredVersion } from '../store/ledger/lookup.js';
import { releaseObjects, withholdObjects } from '../store/ledger/remove.js';
import { type Blocklist, loadBlocklist } from '../store/pull/blocklist.js';
import { valuesAfter, valuesOfObjects } from '../store/push/values.js';
import { allWithholdings, findWithholdings, replaceWithholdings } from '../store/push/withheld.js';
import type { Store } from '../store/store.js';
import { isRepublished, type Scope } from './scope.js';
import { slices } from './slices.js';

const SWEEP_SLICE = 5000;

/**
 * Stops serving those of these pushed indicators that have a safelisted value, and serves again those that no
 * longer do. The bridge cannot revoke another's object, so it publishes an opinion against it. Returns the ids
 * that are withheld.
 */
export async function reviewObjects(
  { tx, collection, mappings, now }: Pick<Scope, 'tx' | 'collection' | 'mappings' | 'now'>,
  blocklist: Blocklist,
  objectIds: readonly string[],
): Promise<Set<string>> {
  const ids = objectIds.filter((id) => typeOfId(id) === 'indicator');
  if (ids.length === 0 || isRepublished(collection)) return new Set();
  const values = await valuesOfObjects(tx, collection.key, ids);
  const hits = [...values.values()]
    .flat()
    .filter((row) => row.deleted === 0 && blocklist.blocks(row.value_key));
  const hitBy = new Set(hits.map((row) => `${row.object_id} ${row.account}`));
  const newest = await findNewest(
    tx,
    collection.key,
    hits.map((row) => row.object_id),
  );
  const blocked = [...newest.values()].filter(({ id, owner }) => hitBy.has(`${id} ${owner}`));
  const blockedIds = new Set(blocked.map(({ id }) => id));
  const standing = await findWithholdings(tx, collection.key, ids);
  const lifted = standing.filter(({ object_id }) => !blockedIds.has(object_id));
  const served = blocked.filter(({ withheld }) => !withheld);
  if (lifted.length + served.length === 0) return blockedIds;

  const opposed = new Set(standing.map(({ object_id }) => object_id));
  const opinions = served
    .filter(({ id }) => !opposed.has(id))
    .map((indicator) => ({ indicator, version: opinionAgainst(mappings, collection.id, indicator, now) }));
  const outdated = await findNewest(
    tx,
    collection.key,
    lifted.map(({ opinion_id }) => opinion_id),
  );
  const retractions = [...outdated.values()].map((opinion) => revocationOf(opinion, now));
  const liftedIds = lifted.map(({ object_id }) => object_id);

  await withholdObjects(
    tx,
    collection.key,
    served.map(({ id }) => id),
    now,
  );
  await releaseObjects(tx, collection.key, liftedIds, now);
  await appendVersions(tx, collection.key, [...opinions.map(({ version }) => version), ...retractions], now);
  await replaceWithholdings(
    tx,
    collection.key,
    liftedIds,
    opinions.map(({ indicator, version }) => ({
      collection: collection.key,
      object_id: indicator.id,
      opinion_id: version.object.id,
    })),
  );
  return blockedIds;
}

/** Holds every pushed indicator against the blocklist as it is now. */
export async function reviewPushedValues(parts: {
  store: Store;
  mappings: Mappings;
  clock: Clock;
}): Promise<void> {
  const { store, mappings, clock } = parts;
  const blocklist = await loadBlocklist(store.read);
  const suspects = new Map<number, Set<string>>();
  const suspect = ({ collection, object_id }: { collection: number; object_id: string }): void => {
    suspects.set(collection, (suspects.get(collection) ?? new Set<string>()).add(object_id));
  };
  for (const withholding of await allWithholdings(store.read)) suspect(withholding);
  for (let after: number | undefined = 0; after !== undefined; await setImmediate()) {
    const rows = await valuesAfter(store.read, after, SWEEP_SLICE);
    for (const row of rows) if (blocklist.blocks(row.value_key)) suspect(row);
    after = rows.at(-1)?.key;
  }

  for (const collection of await listCollections(store.read)) {
    for (const ids of slices([...(suspects.get(collection.key) ?? [])])) {
      await store.write(async (tx) => {
        const scope = { tx, collection, mappings, now: clock.now() };
        await reviewObjects(scope, await loadBlocklist(tx, blocklist), ids);
      });
    }
  }
}

/** It gives neither the value nor the operator's reason, and is marked as strictly as the indicator. */
function opinionAgainst(
  mappings: Mappings,
  collectionId: string,
  indicator: StoredVersion,
  now: number,
): NewVersion {
  const { id, dateAdded, tlpRank } = indicator;
  const object: StixObject = {
    type: 'opinion',
    spec_version: '2.1',
    // Serving an indicator again gives it a new date, so a second opinion gets a new id.
    id: bridgeId('opinion', collectionId, id, dateAdded),
    created: formatTimestamp(now),
    modified: formatTimestamp(now),
    opinion: 'strongly-disagree',
    explanation:
      'A value of this indicator is safelisted, so the indicator is no longer served. Do not block on it.',
    object_refs: [id],
    ...(tlpRank !== null && {
      object_marking_refs: [tlpMarking(tlpOfRank(tlpRank), mappings.tlp.markingVersion).id],
    }),
  };
  return { object, tlpRank, owner: null };
}

function revocationOf({ json, version, tlpRank }: StoredVersion, now: number): NewVersion {
  const modified = formatTimestamp(Math.max(now, timestampMillis(version) + 1));
  return { object: { ...JSON.parse(json), modified, revoked: true }, tlpRank, owner: null };
}
