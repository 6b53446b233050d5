import { isContainer, memberIds, twinsOf } from '../../mapping/drafts/report.js';
import { valuesOfObject } from '../../mapping/values/stix-values.js';
import { typeOfId, uuidOfId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { slices } from '../../store/batch.js';
import { findNewest, findVersions, readVersions, type VersionHead } from '../../store/ledger/lookup.js';
import { listingsOf, setMembers } from '../../store/outbox/members.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import { MESSAGE } from '../messages.js';
import type { Change } from '../scope.js';
import { reachOf, type Scope } from '../scope.js';
import { type Fate, succeeded, waiting } from '../status.js';
import { claimFromBatches, releaseFromBatches } from './carriers.js';
import { placeValues } from './placement.js';

type Cause = 'posted' | 'stored';

/**
 * Brings the outbox in line with changes that are already in the ledger, one for each id. Returns the fate of
 * each object that concerns the service.
 */
export async function queueChanges(scope: Scope, changes: readonly Change[]): Promise<Map<string, Fate>> {
  if (scope.collection.kind === 'local') return new Map();
  const containers = changes.filter(({ id }) => isContainer(typeOfId(id)));
  const others = changes.filter(({ id }) => !isContainer(typeOfId(id)));
  const fates = await placeContainers(scope, containers, 'posted');
  await placeValues(scope, others, await touchListings(scope, changes), fates);
  return fates;
}

/** Does the same after stored versions of an account's objects were taken out of the ledger, or marked anew. */
export async function queueAsStored(scope: Scope, owner: string, ids: readonly string[]): Promise<void> {
  if (scope.collection.kind === 'local') return;
  const changes = await remainsOf(scope, owner, ids);
  const containers = changes.filter(({ id }) => isContainer(typeOfId(id)));
  await placeContainers(scope, containers, 'stored');
  const others = changes.filter(({ id }) => !isContainer(typeOfId(id)));
  await placeValues(scope, others, await touchListings(scope, changes), new Map());
}

export async function remainsOf(
  { tx, collection, mappings }: Scope,
  owner: string,
  ids: readonly string[],
): Promise<Change[]> {
  const newest = await findNewest(tx, collection.key, ids);
  return ids.map((id) => {
    const left = newest.get(id);
    if (left?.owner !== owner) return { id, owner, object: undefined, tlpRank: null, values: [] };
    const object: StixObject = JSON.parse(left.json);
    return { id, owner, object, tlpRank: left.tlpRank, values: valuesOfObject(mappings, object) };
  });
}

/** Any member can change a report, if only by its marking. */
async function touchListings(
  { tx, collection, queue }: Scope,
  changes: readonly Change[],
): Promise<Map<string, number[]>> {
  const listings = await listingsOf(
    tx,
    collection.key,
    changes.map(({ id }) => id),
  );
  const keys = [...new Set([...listings.values()].flat())];
  await queue.load(keys);
  for (const item of queue.get(keys)) if (queue.canRewrite(item)) queue.touch(item);
  return listings;
}

/** A report that was posted, with the members that it lists and those that it no longer does. */
interface Listing {
  readonly id: string;
  readonly item: OutboxItem;
  readonly members: readonly string[];
  readonly dropped: readonly string[];
  readonly revoked: boolean;
}

async function placeContainers(
  scope: Scope,
  changes: readonly Change[],
  cause: Cause,
): Promise<Map<string, Fate>> {
  const { queue } = scope;
  const fates = new Map<string, Fate>();
  const byOwner = new Map<string, Listing[]>();
  for (const change of changes) {
    const placed = await placeContainer(scope, change, cause);
    if ('outcome' in placed) fates.set(change.id, placed);
    else if (byOwner.has(change.owner)) byOwner.get(change.owner)?.push(placed);
    else byOwner.set(change.owner, [placed]);
  }
  // A member is looked at once, however many reports list it.
  for (const [owner, listings] of byOwner) {
    const own = await claimMembers(scope, owner, [...new Set(listings.flatMap(({ members }) => members))]);
    await releaseFromBatches(scope, owner, [...new Set(listings.flatMap(({ dropped }) => dropped))]);
    for (const { id, item, members, revoked } of listings) {
      // Whether a member that the pusher cannot read exists must not show in the timing, so only its own count.
      const isReady = !revoked && item.sealed === 0 && members.every((member) => own.has(member));
      fates.set(id, waiting(isReady ? queue.hurry(item) : queue.touch(item, revoked ? 'withdraw' : 'send')));
    }
  }
  return fates;
}

/** Returns those that are stored as the owner's. */
async function claimMembers(scope: Scope, owner: string, members: readonly string[]): Promise<Set<string>> {
  const own = new Set<string>();
  for (const ids of slices(members)) {
    await claimFromBatches(scope, owner, ids);
    for (const [id, versions] of await findVersions(scope.tx, scope.collection.key, ids)) {
      if (versions[0]?.owner === owner) own.add(id);
    }
  }
  return own;
}

async function placeContainer(
  scope: Scope,
  { id, owner, object }: Change,
  cause: Cause,
): Promise<Fate | Listing> {
  const { tx, collection, queue, pusher } = scope;
  const twins = [...(await findVersions(tx, collection.key, twinsOf(id))).values()].flatMap((all) =>
    all.slice(-1),
  );
  const subject = twins
    .filter((twin) => twin.owner === owner)
    .sort(byVersion)
    .at(-1);
  if (cause === 'posted' && subject?.id !== id) return succeeded(MESSAGE.olderVersion);

  const item = (await queue.find(owner, uuidOfId(id))) ?? (await queue.add('report', owner, uuidOfId(id)));
  const [twin] = subject && subject.id !== id ? await readVersions(tx, [subject.dateAdded]) : [];
  const members = memberIds(twin ? JSON.parse(twin.json) : object);
  const dropped = await setMembers(tx, item, members);
  if (cause === 'posted' && !queue.canRewrite(item)) return succeeded(MESSAGE.cannotWithdraw);

  item.subject = subject?.id ?? id;
  item.erase = Number(subject === undefined);
  if (cause === 'stored') return waiting(queue.hurry(item));

  item.reach = reachOf(pusher);
  return { id, item, members, dropped, revoked: subject?.revoked === true };
}

function byVersion(a: VersionHead, b: VersionHead): number {
  return a.versionKey === b.versionKey ? a.dateAdded - b.dateAdded : a.versionKey < b.versionKey ? -1 : 1;
}
