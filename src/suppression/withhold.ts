import type { Mappings } from '../mapping/tables/mappings.js';
import { namedValues } from '../mapping/values/named.js';
import { bridgeId } from '../stix/identifier.js';
import type { StixObject } from '../stix/object.js';
import { formatTimestamp, timestampMillis } from '../stix/timestamp.js';
import { tlpMarking, tlpOfRank } from '../stix/tlp.js';
import type { Collection } from '../store/collections.js';
import { appendVersions, type NewVersion } from '../store/ledger/append.js';
import type { VersionHead } from '../store/ledger/lookup.js';
import { findNewest, findVersions, readInBatches, type StoredVersion } from '../store/ledger/lookup.js';
import { releaseObjects, withholdObjects } from '../store/ledger/remove.js';
import type { Db } from '../store/store.js';
import { findWithholdings, replaceWithholdings } from '../store/suppressions/withheld.js';
import { isSuppressible } from '../values/standing.js';
import type { Suppressions } from '../values/suppressions.js';

/**
 * Stops serving those of these pushed objects that name a suppressed value, and serves again those that no longer
 * do. The bridge cannot revoke another's object, so it publishes an opinion against it. A revocation is always
 * served, since pollers need it in order to forget. Returns the ids that name such a value.
 */
export async function reviewObjects(
  { tx, collection, mappings, now }: { tx: Db; collection: Collection; mappings: Mappings; now: number },
  suppressions: Suppressions,
  ids: readonly string[],
): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const standing = await findWithholdings(tx, collection.key, ids);
  if (standing.length === 0 && suppressions.isEmpty) return new Set();
  const heads = [...(await findVersions(tx, collection.key, ids)).values()].flatMap((versions) =>
    versions.slice(-1),
  );
  const blocked: VersionHead[] = [];
  for await (const versions of readInBatches(
    tx,
    heads.filter(({ owner, revoked }) => owner !== null && !revoked),
  )) {
    for (const { json, ...head } of versions)
      if (namesSuppressed(mappings, suppressions, JSON.parse(json))) blocked.push(head);
  }
  const blockedIds = new Set(blocked.map(({ id }) => id));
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

export function namesSuppressed(mappings: Mappings, suppressions: Suppressions, object: StixObject): boolean {
  return (
    !suppressions.isEmpty &&
    namedValues(mappings, object).some(({ key, role }) => isSuppressible(role) && suppressions.covering(key))
  );
}

/** It gives neither the value nor the operator's reason, and is marked as strictly as the indicator. */
function opinionAgainst(
  mappings: Mappings,
  collectionId: string,
  indicator: VersionHead,
  now: number,
): NewVersion {
  const { id, type, dateAdded, tlpRank } = indicator;
  const noun = type === 'indicator' ? type : 'object';
  const object: StixObject = {
    type: 'opinion',
    spec_version: '2.1',
    // Serving an indicator again gives it a new date, so a second opinion gets a new id.
    id: bridgeId('opinion', collectionId, id, dateAdded),
    created: formatTimestamp(now),
    modified: formatTimestamp(now),
    opinion: 'strongly-disagree',
    explanation: `A value of this ${noun} is safelisted, so the ${noun} is no longer served. Do not block on it.`,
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
