import { tlpOfTag } from '../mapping/values/tlp-tags.js';
import { checkObject } from '../stix/check.js';
import { isIdentifier, typeOfId } from '../stix/identifier.js';
import { customMarkingRefs, markingRank } from '../stix/markings.js';
import type { StixObject } from '../stix/object.js';
import { type Revocation, revokedAsOf } from '../stix/revocation.js';
import { findVersions, readInBatches, type VersionHead } from '../store/ledger/lookup.js';
import type { Candidate, Checked } from './candidates.js';
import { Meanings } from './markings/meanings.js';
import { withMarking } from './markings/tighten.js';
import { defaultRank, isInReach, reachOf, type Scope } from './scope.js';

/**
 * Turns each revocation that is not valid STIX into one that is: the last valid version of its object, revoked.
 * Only one that names nothing that the pusher may revoke stays a failure.
 */
export async function salvageRevocations(scope: Scope, checked: Checked): Promise<Checked> {
  const { tx, collection, pusher } = scope;
  const { candidates, invalid, revocations } = checked;
  if (revocations.size === 0) return checked;
  const ids = new Set([...revocations.values()].map(({ id }) => id));
  const mayRevoke = (head: VersionHead): boolean =>
    head.owner === pusher.id ||
    (pusher.manage && head.owner !== null && isInReach(head, reachOf(pusher), collection));
  const heads = [...(await findVersions(tx, collection.key, [...ids])).values()].flatMap((all) =>
    all.slice(-1),
  );

  const originals = new Map<string, StixObject>();
  for await (const versions of readInBatches(tx, heads.filter(mayRevoke))) {
    for (const { id, json } of versions) originals.set(id, JSON.parse(json));
  }
  for (const { object } of candidates) if (ids.has(object.id)) originals.set(object.id, object);

  const meanings = await Meanings.load(
    scope,
    [...revocations.values()]
      .flatMap((revocation) => {
        const original = originals.get(revocation.id);
        return original ? [original, markingsOf(revocation)] : [];
      })
      .flatMap(customMarkingRefs),
  );

  const salvaged: Candidate[] = [];
  const failures = invalid.filter((entry) => {
    const revocation = revocations.get(entry);
    const original = originals.get(revocation?.id ?? '');
    if (!revocation || original?.modified === undefined) return true;
    // Each is made once, or many small copies would each cost the size of the original.
    originals.delete(revocation.id);
    const object = revokedAsOf(noLooserThan(scope, meanings, original, revocation), revocation.modified);
    if (!checkObject(object).ok) return true;
    const note = `Note: ${entry[2]}; so the last valid version was revoked in its place.`;
    salvaged.push({ object, exactJson: undefined, version: revocation.modified, values: [], note });
    return false;
  });
  return { ...checked, candidates: [...candidates, ...salvaged], invalid: failures };
}

/** An object that is marked as the revocation is. A reference that is no id, such as `TLP:RED`, reads as a label. */
function markingsOf({ id, markings }: Revocation): StixObject {
  return {
    type: typeOfId(id),
    id,
    object_marking_refs: markings.filter((marking) => isIdentifier(marking)),
    labels: markings.filter((marking) => !isIdentifier(marking)),
  };
}

function noLooserThan(
  scope: Scope,
  meanings: Meanings,
  original: StixObject,
  revocation: Revocation,
): StixObject {
  const rankOf = (object: StixObject): number | undefined =>
    markingRank(
      object,
      (marking) => meanings.onArrival(marking, scope.pusher.id),
      (label) => tlpOfTag(scope.mappings, label),
    );
  const rank = rankOf(markingsOf(revocation)) ?? 0;
  return rank > (rankOf(original) ?? defaultRank(scope.collection))
    ? withMarking(scope, original, rank)
    : original;
}
