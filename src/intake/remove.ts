import { isContainer } from '../mapping/drafts/report.js';
import { forgetFeedback } from '../review/feedback.js';
import { typeOfId, uuidOfId } from '../stix/identifier.js';
import { isTimestamp, timestampKey } from '../stix/timestamp.js';
import { bySize } from '../store/ledger/allowance.js';
import { findVersions, type VersionHead } from '../store/ledger/lookup.js';
import { removeVersions } from '../store/ledger/remove.js';
import { deleteRepeats } from '../store/ledger/repeats.js';
import { selectVersions } from '../store/ledger/selector.js';
import { setMembers } from '../store/outbox/members.js';
import { addValues, updateValues } from '../store/outbox/values.js';
import { waitingBy } from '../store/review/held.js';
import { reviewObjects } from '../suppression/withhold.js';
import type { Suppressions } from '../values/suppressions.js';
import { MESSAGE } from './messages.js';
import { moveToBatches, ownValues, unsentMembers } from './outbox/carriers.js';
import { queueAsStored, remainsOf } from './outbox/changes.js';
import { queueDeletion } from './outbox/edits.js';
import { valueRow } from './outbox/placement.js';
import { settleHeld } from './release.js';
import type { RemoveRequest, RemoveResult } from './requests.js';
import { isInReach, reachOf, type Scope } from './scope.js';
import { failed } from './status.js';

/** `rest` names the versions that are left for another transaction, where all would be too much for one. */
export type Removal = RemoveResult & { readonly rest?: readonly string[] };

/** TAXII's DELETE. What the caller may not see does not exist for it. */
export async function removeObject(
  scope: Scope,
  { objectId: id, versions: selector }: RemoveRequest,
  suppressions: Suppressions,
): Promise<Removal> {
  const { tx, collection, pusher, now } = scope;
  const stored = (await findVersions(tx, collection.key, [id])).get(id) ?? [];
  const visible = stored.filter(
    (version) =>
      version.owner === pusher.id || (!version.withheld && isInReach(version, reachOf(pusher), collection)),
  );
  const doomed = selectVersions(visible, selector);
  const newest = stored.at(-1);
  const held = (await waitingBy(tx, 'id', [id])).filter(
    (row) =>
      row.account === pusher.id &&
      row.collection === collection.key &&
      selector.some(
        (term) =>
          term === 'all' ||
          (isTimestamp(term) ? timestampKey(term) === timestampKey(row.version ?? term) : !newest),
      ),
  );
  await settleHeld(tx, held, () => ({ fate: failed(MESSAGE.deletedWhileHeld) }), now);
  if (held.length > 0 && doomed.length === 0) return { kind: 'removed', versions: held.length };
  if (!newest || doomed.length === 0) {
    return { kind: 'refused', status: 404, reason: 'The collection has no such object or version.' };
  }
  if (newest.owner === null && ['identity', 'marking-definition'].includes(newest.type)) {
    const reason =
      "The bridge's identity and the standard markings cannot be deleted: its objects refer to them.";
    return { kind: 'refused', status: 403, reason };
  }
  if (newest.owner !== pusher.id && !pusher.manage) {
    return { kind: 'refused', status: 403, reason: "Deleting another's object needs the manage grant." };
  }
  const [oldest = []] = bySize(doomed);
  const dates = oldest.map((version) => version.dateAdded);
  await removeVersions(tx, collection.key, dates, now);
  const rest = doomed.slice(oldest.length).map(({ version }) => version);
  if (rest.length > 0) return { kind: 'removed', versions: oldest.length, rest };

  const isGone = doomed.length === stored.length;
  if (newest.owner === null) {
    const goesUpstream =
      isGone && newest.type === 'report' && !newest.revoked && collection.settings.deleteUpstream;
    if (goesUpstream) await queueDeletion(scope, id);
  } else if (doomed.includes(newest)) {
    await forgetFeedback(tx, newest.owner, [id]);
    // An owner deletes its own copy, and a manager everyone's.
    const whose = newest.owner === pusher.id ? { account: pusher.id } : {};
    await deleteRepeats(tx, { collection: collection.key, ids: [id], ...whose }, now);
    if (collection.kind === 'enclave') await followRemoval(scope, newest, newest.owner, isGone);
    await reviewObjects(scope, suppressions, [id]);
  }
  return { kind: 'removed', versions: doomed.length };
}

async function followRemoval(
  scope: Scope,
  removed: VersionHead,
  owner: string,
  isGone: boolean,
): Promise<void> {
  const { tx, collection, queue } = scope;
  const { id } = removed;
  const item = isContainer(typeOfId(id)) && isGone ? await queue.find(owner, uuidOfId(id)) : undefined;
  if (item?.subject === id)
    await moveToBatches(scope, item, removed.tlpRank, await unsentMembers(scope, item));
  if (collection.settings.deleteUpstream) return queueAsStored(scope, owner, [id]);

  if (item?.subject === id) await setMembers(tx, item, []);
  await updateValues(tx, (await ownValues(scope, owner, [id])).get(id) ?? [], { deleted: 1 });
  for (const change of await remainsOf(scope, owner, [id])) {
    await addValues(
      tx,
      change.values.map((value) => valueRow(collection.key, change, value, null)),
    );
  }
}
