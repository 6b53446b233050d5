import { isDeepStrictEqual } from 'node:util';
import { isContainer, memberIds, twinsOf } from '../mapping/drafts/report.js';
import { valuesOfObject } from '../mapping/values/stix-values.js';
import { isJsonObject, type StixObject } from '../stix/object.js';
import { isObservableType } from '../stix/schemas/objects.js';
import { timestampKey } from '../stix/timestamp.js';
import { tlpOfMarking } from '../stix/tlp.js';
import { type Candidate, jsonOf } from './candidates.js';
import { type History, type Known, textOf } from './history.js';
import { MESSAGE } from './messages.js';
import { defaultRank, isInReach, isRepublished, reachOf, type Scope } from './scope.js';

export type Verdict =
  | { readonly kind: 'store'; readonly owner: string; readonly isNewest: boolean }
  /** Nothing changes. */
  | { readonly kind: 'repeat'; readonly stored: Known; readonly message: string }
  /** The stored object stands but is hidden from the pusher, who is treated as if it were not there. */
  | { readonly kind: 'shadow' }
  | { readonly kind: 'edit'; readonly published: Known }
  | { readonly kind: 'fail'; readonly reason: string };

const COMMON_TYPES = ['marking-definition', 'identity', 'extension-definition'];

const fail = (reason: string): Verdict => ({ kind: 'fail', reason });

/** Decides what to do with a valid object, given what the collection holds. `rank` is its own marking's. */
export function judge(scope: Scope, history: History, candidate: Candidate, rank: number | null): Verdict {
  const verdict = judgeOwnership(scope, history, candidate);
  if (verdict.kind === 'repeat' && verdict.message === MESSAGE.storedStands) {
    const isStricter = rank !== null && rank > (verdict.stored.tlpRank ?? defaultRank(scope.collection));
    if (isStricter) return { ...verdict, message: `${verdict.message} ${MESSAGE.notTightened}` };
  }
  const isSent = verdict.kind === 'shadow' || (verdict.kind === 'store' && verdict.isNewest);
  const reason = isSent && !scope.collection.upstream.update && needsUpdate(scope, history, candidate, rank);
  return reason ? fail(reason) : verdict;
}

function judgeOwnership({ pusher, collection }: Scope, history: History, candidate: Candidate): Verdict {
  const { object, version } = candidate;
  const newest = history.newest(object.id);
  // The bridge serves its own copy of these, which a withheld one would stand in the way of.
  if (isRepublished(collection) && tlpOfMarking(object.id)) return { kind: 'shadow' };
  if (!newest) return { kind: 'store', owner: pusher.id, isNewest: true };

  const key = version === undefined ? newest.versionKey : timestampKey(version);
  const same = history.version(object.id, key);
  const isOwn = newest.owner === pusher.id;
  const isHidden = (known: Known): boolean =>
    !isOwn &&
    (!isInReach(known, reachOf(pusher), collection) || (known.withheld && isRepublished(collection)));
  const stands = (message: string): Verdict =>
    isHidden(same ?? newest) ? { kind: 'shadow' } : { kind: 'repeat', stored: same ?? newest, message };

  if (same && isEqual(textOf(same), jsonOf(candidate))) {
    // Nobody can guess one of the bridge's own versions, so its sender has seen it, if under another account.
    return same.owner === null
      ? { kind: 'repeat', stored: same, message: MESSAGE.repeat }
      : stands(MESSAGE.repeat);
  }
  const mayVersion = isOwn || (pusher.manage && !isHidden(newest));
  if (mayVersion && !same && newest.owner !== null) {
    const isNewest = key > newest.versionKey;
    if (isNewest && newest.revoked) {
      return object.revoked === true ? stands(MESSAGE.storedStands) : fail(MESSAGE.revocationFinal);
    }
    return { kind: 'store', owner: newest.owner, isNewest };
  }
  // An owner that revokes without raising `modified` must hear that nothing happened.
  const isRevocation = isOwn && object.revoked === true && !newest.revoked;
  if (!isRevocation && isCommon(candidate, newest)) return stands(MESSAGE.storedStands);
  if (!mayVersion) return fail(MESSAGE.notOwner);
  if (same) return fail(MESSAGE.sameVersion);
  return object.type === 'report' ? { kind: 'edit', published: newest } : fail(MESSAGE.bridgeOwned);
}

/** Why the object cannot go upstream through a bridge that may create reports but not change or tag them. */
function needsUpdate(
  { pusher, collection, mappings }: Scope,
  history: History,
  { object, values }: Candidate,
  rank: number | null,
): string | undefined {
  // A revocation is worth serving even where the service cannot be told.
  if (object.revoked === true) return undefined;
  const isOwn = (id: string): boolean => history.newest(id)?.owner === pusher.id;
  if (isContainer(object.type)) {
    if (history.newest(object.id) || twinsOf(object.id).some(isOwn)) return MESSAGE.versionNeedsUpdate;
    const isMarked = memberIds(object).some((id) => {
      const member = history.newest(id);
      const resolves = member && (isOwn(id) || isInReach(member, reachOf(pusher), collection));
      return resolves && (member.tlpRank ?? 0) > 0;
    });
    return isMarked || (rank ?? 0) > 0 ? MESSAGE.markingNeedsUpdate : undefined;
  }
  if (values.length === 0) return undefined;
  if ((rank ?? 0) > 0) return MESSAGE.markingNeedsUpdate;
  const earlier = isOwn(object.id) ? history.newest(object.id) : undefined;
  const keys = new Set(values.map(({ key }) => key));
  const losesValue =
    earlier && valuesOfObject(mappings, JSON.parse(textOf(earlier))).some(({ key }) => !keys.has(key));
  return losesValue ? MESSAGE.versionNeedsUpdate : undefined;
}

/** Order and the spelling of numbers may differ. A far longer text is not parsed, or each small copy would cost it. */
function isEqual(stored: string, posted: string): boolean {
  if (stored.length > 2 * posted.length) return false;
  return stored === posted || isDeepStrictEqual(JSON.parse(stored), JSON.parse(posted));
}

const patterns = new WeakMap<Known, unknown>();

function patternOf(stored: Known): unknown {
  if (!patterns.has(stored)) patterns.set(stored, JSON.parse(textOf(stored)).pattern);
  return patterns.get(stored);
}

/** Whether many parties send this object under one id, each in its own words. */
function isCommon({ object, version }: Candidate, stored: Known): boolean {
  if (object.type === 'indicator') return object.pattern === patternOf(stored);
  return (
    version === undefined ||
    isObservableType(object.type) ||
    COMMON_TYPES.includes(object.type) ||
    isFromAttack(object)
  );
}

function isFromAttack(object: StixObject): boolean {
  if (isContainer(object.type)) return false;
  const references = Array.isArray(object.external_references) ? object.external_references : [];
  return (
    object.type.startsWith('x-mitre-') ||
    Object.keys(object).some((name) => name.startsWith('x_mitre_')) ||
    references.some(
      (reference) => isJsonObject(reference) && /^mitre-(?:\w+-)?attack$/.test(String(reference.source_name)),
    )
  );
}
