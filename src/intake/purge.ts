import { updateIndex } from '../ledger/value-index.js';
import { forgetFeedback } from '../review/feedback.js';
import { typeOfId } from '../stix/identifier.js';
import { loadContributors } from '../store/accounts/contributors.js';
import type { Purge } from '../store/accounts/purges.js';
import { listPurges, ownedAfter, remnantsOf, savePurge } from '../store/accounts/purges.js';
import { groupBy } from '../store/batch.js';
import { listCollections } from '../store/collections.js';
import { writeBatch } from '../store/ledger/allowance.js';
import type { VersionHead } from '../store/ledger/lookup.js';
import { findVersions } from '../store/ledger/lookup.js';
import { removeVersions } from '../store/ledger/remove.js';
import { deleteRepeats } from '../store/ledger/repeats.js';
import { findMentions } from '../store/ledger/values.js';
import { valuesOfObjects } from '../store/outbox/values.js';
import { waitingBy } from '../store/review/held.js';
import type { Db } from '../store/store.js';
import { reviewObjects } from '../suppression/withhold.js';
import type { Lists } from './admit.js';
import { queueAsStored } from './outbox/changes.js';
import { absentPusher, admitOrphans, loadLists, rejectHeld } from './release.js';
import type { IntakeParts } from './requests.js';
import type { Setting } from './scope.js';
import { inScope } from './scope.js';

const OBJECTS_AT_ONCE = 1000;
/** Others' objects may be marked with these, or rest on them. */
const KEPT_TYPES = ['marking-definition', 'extension-definition'];

type Parts = Omit<IntakeParts, 'logger'>;

/** Carries on with every purge that has been asked for, a transaction at a time. The command does, and so does the server. */
export async function continuePurges(parts: Parts, signal?: AbortSignal): Promise<void> {
  const { store, mappings } = parts;
  let lists: Lists | undefined;
  for (const [account, { done }] of await listPurges(store.read)) {
    if (!done) await updateIndex(parts, { isLate: () => signal?.aborted });
    for (let isDone = done; !isDone && !signal?.aborted; ) {
      isDone = await writeBatch(store, OBJECTS_AT_ONCE, async (tx, count) => {
        const before = (await listPurges(tx)).get(account);
        if (!before || before.done) return true;
        lists = await loadLists(tx, mappings, lists);
        const progress = await purgeSome(tx, parts, lists, account, before, count);
        await savePurge(tx, account, progress);
        return progress.done;
      });
    }
  }
}

async function purgeSome(
  tx: Db,
  parts: Parts,
  lists: Lists,
  account: string,
  progress: Purge,
  count: number,
): Promise<Purge> {
  const now = parts.clock.now();
  const held = (await waitingBy(tx, 'account', [account])).slice(0, 20 * OBJECTS_AT_ONCE);
  await rejectHeld(tx, held, 'Its account was removed', now);
  if (held.length > 0 || (await forgetFeedback(tx, account, { limit: count })).length > 0) return progress;

  const { versions, reached } =
    progress.after === null
      ? { versions: await remnantsOf(tx, account, count), reached: null }
      : await ownedAfter(tx, account, progress.after, count);
  const taken = { ...progress.taken };
  const byCollection = groupBy(versions, ({ collection }) => collection);
  const pusher = absentPusher(await loadContributors(tx), account);
  for (const collection of await listCollections(tx)) {
    const ids = [...new Set(byCollection.get(collection.key)?.map(({ id }) => id))].filter(
      (id) => !KEPT_TYPES.includes(typeOfId(id)),
    );
    if (ids.length === 0) continue;
    const setting = { tx, collection, pusher, mappings: parts.mappings, now, quietMs: parts.batchQuietMs };
    const gone = await takeOut(setting, lists, ids);
    const { objects = 0, since = null } = taken[collection.key] ?? {};
    const dates = [
      ...gone.flatMap(({ withheld, dateAdded }) => (withheld ? [] : dateAdded)),
      ...(since === null ? [] : [since]),
    ];
    taken[collection.key] = {
      objects: objects + gone.filter(({ newest }) => newest).length,
      since: dates.length > 0 ? dates.reduce((a, b) => Math.min(a, b)) : null,
    };
  }
  return { after: reached, taken, done: progress.after === null && versions.length === 0 };
}

/** Takes the pusher's objects with these ids out of the collection and the enclave. Returns their versions. */
async function takeOut(setting: Setting, lists: Lists, ids: readonly string[]): Promise<VersionHead[]> {
  const { tx, collection, pusher, now } = setting;
  const own = [...(await findVersions(tx, collection.key, ids)).values()]
    .flat()
    .filter(({ owner }) => owner === pusher.id);
  const sent = [...(await valuesOfObjects(tx, collection.key, ids)).values()]
    .flat()
    .filter(({ account }) => account === pusher.id);
  await removeVersions(
    tx,
    collection.key,
    own.map(({ dateAdded }) => dateAdded),
    now,
  );
  await deleteRepeats(tx, { collection: collection.key, ids, account: pusher.id }, now);
  await inScope(setting, async (scope) => {
    await queueAsStored(scope, pusher.id, ids);
    await reviewObjects(scope, lists.suppressions, ids);
  });
  await admitOrphans(setting, ids, lists, true);

  // Another's value is not sent while the enclave holds it, which it may have done only through this account.
  const others = (await findMentions(tx, [...new Set(sent.map(({ value_key }) => value_key))])).filter(
    (each) =>
      each.collection === collection.key && each.owner !== null && each.owner !== pusher.id && !each.revoked,
  );
  const contributors = await loadContributors(tx);
  for (const [owner, mentions] of groupBy(others, (each) => each.owner ?? ''))
    await inScope({ ...setting, pusher: absentPusher(contributors, owner) }, (scope) =>
      queueAsStored(scope, owner, [...new Set(mentions.map(({ id }) => id))]),
    );
  return own;
}
