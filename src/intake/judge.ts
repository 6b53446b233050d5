import { isContainer, memberIds, twinsOf } from '../mapping/drafts/report.js';
import { valuesOfObject } from '../mapping/values/stix-values.js';
import { tlpOfTag } from '../mapping/values/tlp-tags.js';
import { isJsonObject, type StixObject, stringsOf } from '../stix/object.js';
import { isObservableType } from '../stix/schemas/objects.js';
import { excerpt } from '../stix/shape.js';
import { timestampKey } from '../stix/timestamp.js';
import { differences } from '../stix/versions.js';
import { isRepublished } from '../store/collections.js';
import { type Candidate, jsonOf } from './candidates.js';
import { type History, isFarLonger, type Known, textOf } from './history.js';
import { isStricter, withMarking } from './markings/tighten.js';
import { MESSAGE } from './messages.js';
import { defaultRank, isInReach, reachOf, type Scope } from './scope.js';

export type Ruling =
  | { readonly kind: 'store'; readonly owner: string; readonly isNewest: boolean }
  /** Nothing changes. */
  | { readonly kind: 'repeat'; readonly stored: Known; readonly message: string }
  /** The stored object stands but is hidden from the pusher, who is treated as if it were not there. */
  | { readonly kind: 'shadow' }
  /** The id is the bridge's own. It serves `substitute` under it, if it has nothing there yet. */
  | { readonly kind: 'reserved'; readonly substitute?: StixObject | undefined }
  /** Only the stricter marking is taken. `rest` is what becomes of whatever else differs. */
  | {
      readonly kind: 'tighten';
      readonly stored: Known;
      readonly rank: number;
      readonly rest: Ruling | undefined;
    }
  | { readonly kind: 'edit'; readonly published: Known }
  | { readonly kind: 'fail'; readonly reason: string };

export interface Decision {
  readonly candidate: Candidate;
  readonly ruling: Ruling;
  readonly version: string;
  /** Of its own marking. */
  readonly rank: number | null;
  readonly doubt: string | undefined;
}

const COMMON_TYPES = ['marking-definition', 'identity', 'extension-definition'];

const fail = (reason: string): Ruling => ({ kind: 'fail', reason });

/** Decides what to do with a valid object, given what the collection holds. `rank` is its own marking's. */
export function judge(scope: Scope, history: History, candidate: Candidate, rank: number | null): Ruling {
  const ruling = judgeOwnership(scope, history, candidate, rank);
  const isSent = ruling.kind === 'shadow' || (ruling.kind === 'store' && ruling.isNewest);
  const reason = isSent && !scope.collection.upstream.update && needsUpdate(scope, history, candidate, rank);
  return reason ? fail(reason) : ruling;
}

function judgeOwnership(scope: Scope, history: History, candidate: Candidate, rank: number | null): Ruling {
  const { pusher, collection } = scope;
  const { object, version } = candidate;
  const newest = history.newest(object.id);
  if (!newest) return { kind: 'store', owner: pusher.id, isNewest: true };

  const key = version === undefined ? newest.versionKey : timestampKey(version);
  const same = history.version(object.id, key);
  const isOwn = newest.owner === pusher.id;
  const isHidden = (known: Known): boolean =>
    !isOwn &&
    (!isInReach(known, reachOf(pusher), collection) || (known.withheld && isRepublished(collection)));
  const stands = (message: string): Ruling =>
    isHidden(same ?? newest) ? { kind: 'shadow' } : { kind: 'repeat', stored: same ?? newest, message };

  const changed = same && changesOf(scope, same, candidate, rank);
  if (same && changed?.length === 0) {
    // Nobody can guess one of the bridge's own versions, so its sender has seen it, if under another account.
    return same.owner === null
      ? { kind: 'repeat', stored: same, message: MESSAGE.repeat }
      : stands(MESSAGE.repeat);
  }
  const mayVersion = isOwn || (pusher.manage && !isHidden(newest));
  const { owner } = newest;
  const isVersion = mayVersion && !same && owner !== null;
  const isNewest = key > newest.versionKey;
  // One that revokes without raising `modified` must hear that nothing happened.
  const isRevocation = (isOwn || isVersion) && object.revoked === true && !newest.revoked;
  if (isVersion && !isNewest && isRevocation) return fail(MESSAGE.staleRevocation);
  if (isVersion && !(isNewest && newest.revoked)) return { kind: 'store', owner, isNewest };
  if (isVersion && object.revoked !== true) return fail(MESSAGE.revocationFinal);

  const stored = same ?? newest;
  const tightens = rank !== null && isStricter(scope, rank, stored.tlpRank);
  const isBridges = owner === null;
  let ruling: Ruling;
  if (isVersion || (!isRevocation && isCommon(candidate, newest))) ruling = stands(MESSAGE.storedStands);
  else if (!mayVersion) ruling = fail(MESSAGE.notOwner);
  else if (isBridges && object.type === 'report' && (!same || tightens))
    return { kind: 'edit', published: newest };
  else if (!same) ruling = fail(MESSAGE.bridgeOwned);
  else ruling = fail(`${MESSAGE.sameVersion}${changed ? ` It differs in ${excerpt(changed)}.` : ''}`);

  if (tightens && mayVersion && !isBridges) {
    const isRemarked = changed?.every((name) => isMarking(scope, name, stored, object));
    return { kind: 'tighten', stored, rank, rest: isRemarked ? undefined : ruling };
  }
  const isIgnored = ruling.kind === 'repeat' && (rank ?? 0) > (stored.tlpRank ?? defaultRank(collection));
  const why = isBridges ? MESSAGE.markedByReports : MESSAGE.notTightened;
  return isIgnored ? stands(`${MESSAGE.storedStands} ${why}`) : ruling;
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

/** The properties that differ. Undefined for a far longer text, which is not compared. */
function changesOf(
  scope: Scope,
  known: Known,
  candidate: Candidate,
  rank: number | null,
): string[] | undefined {
  const [stored, posted] = [textOf(known), jsonOf(candidate)];
  if (stored === posted) return [];
  if (isFarLonger(known.size ?? stored.length, posted)) return undefined;
  const [before, after] = [JSON.parse(stored), JSON.parse(posted)];
  const changed = differences(before, after);
  if (rank === null || rank !== known.tlpRank || !changed.includes('object_marking_refs')) return changed;
  // The bridge may have added the standard marking itself.
  return differences(before, withMarking(scope, after, rank)).length === 0 ? [] : changed;
}

/** Whether a property differs in nothing but markings. */
function isMarking({ mappings }: Scope, name: string, stored: Known, posted: StixObject): boolean {
  if (name !== 'labels') return name === 'object_marking_refs' || name === 'granular_markings';
  const others = ({ labels }: StixObject): string =>
    JSON.stringify(stringsOf(labels).filter((label) => !tlpOfTag(mappings, label)));
  return others(JSON.parse(textOf(stored))) === others(posted);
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
