import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { Clock } from '../clock/clock.js';
import { Edition } from '../ledger/edition.js';
import type { IndexParts } from '../ledger/value-index.js';
import { updateIndex } from '../ledger/value-index.js';
import { groupBy, slices } from '../store/batch.js';
import { listCollections } from '../store/collections.js';
import { holdersOf } from '../store/facts/holdings.js';
import { loadWarninglists } from '../store/guards/warninglists.js';
import { writeBatch } from '../store/ledger/allowance.js';
import type { IndexedMention } from '../store/ledger/values.js';
import { findMentions, keysCoveredBy } from '../store/ledger/values.js';
import type { Subject } from '../store/publications/dirty.js';
import { markBlockedDirty, markDirty } from '../store/publications/dirty.js';
import { readState, writeState } from '../store/state.js';
import type { Db, Store } from '../store/store.js';
import { subjectsOfKeys } from '../store/suppressions/changes.js';
import { loadSuppressions, suppressionsStamp } from '../store/suppressions/load.js';
import { allWithholdings } from '../store/suppressions/withheld.js';
import { isSuppressible } from '../values/standing.js';
import { nameOfEntry, Suppressions } from '../values/suppressions.js';
import { NO_WARNINGLISTS, type Warninglists } from '../values/warninglists.js';
import { reviewObjects } from './withhold.js';

const OBJECTS_AT_ONCE = 2000;
const ENFORCED_STAMP = 'suppression.enforced';
const ENFORCED_LISTS = 'suppression.enforced-lists';

export interface EnforcementParts extends IndexParts {
  readonly clock: Clock;
}

/** The objects, served or not, that name a value which these entries cover. The index must be up to date. */
export async function* objectsCoveredBy(db: Db, entries: Suppressions): AsyncGenerator<IndexedMention> {
  const seen = new Set<number>();
  for await (const keys of keysCoveredBy(db, 'ledger_values', entries)) {
    for (const mention of await findMentions(db, keys)) {
      if (mention.revoked || !isSuppressible(mention.role) || seen.has(mention.dateAdded)) continue;
      seen.add(mention.dateAdded);
      yield mention;
    }
  }
}

/** Withholds the pushed objects that these entries cover. Intake does the same for what arrives later. */
export async function withholdPushed(parts: EnforcementParts, entries: Suppressions): Promise<void> {
  await updateIndex(parts);
  const served: { collection: number; id: string }[] = [];
  for await (const { collection, id, owner, withheld } of objectsCoveredBy(parts.store.read, entries))
    if (owner !== null && !withheld) served.push({ collection, id });
  await review(parts, served);
}

/** Revokes the bridge's own objects for these subjects, with no need of the service or of a running server. */
export async function revokeOwn(
  { store, clock }: EnforcementParts,
  subjects: readonly Subject[],
): Promise<Record<string, number>> {
  const revoked: Record<string, number> = {};
  const byCollection = groupBy(subjects, ({ collection }) => collection);
  for (const collection of await listCollections(store.read)) {
    for (const some of slices(byCollection.get(collection.key) ?? [], OBJECTS_AT_ONCE)) {
      await setImmediate();
      const count = await store.write(async (tx) => {
        const edition = new Edition(tx, collection, clock.now());
        await edition.revoke(
          some.map(({ subject }) => subject),
          'blocked',
        );
        const changes = await edition.commit(() => false);
        // The subjects themselves too, in case the entry was lifted before this transaction began.
        const stale = [...(await holdersOf(tx, collection.key, edition.reissued)), ...edition.reissued];
        await markDirty(
          tx,
          stale.map((subject) => ({ collection: collection.key, subject })),
          'local',
        );
        return changes.length;
      });
      if (count > 0) revoked[collection.alias] = (revoked[collection.alias] ?? 0) + count;
    }
  }
  return revoked;
}

/** Each call holds the pushed objects of every collection against what has changed in the suppressions. */
export function createEnforcer(parts: EnforcementParts): () => Promise<void> {
  const { store } = parts;
  let enforced: Suppressions | undefined;

  return async () => {
    const lists = await loadWarninglists(store.read);
    const listsStamp = lists.suppresses ? lists.stamp : '';
    const areNew = listsStamp !== ((await readState(store.read, ENFORCED_LISTS, z.string())) ?? '');
    const stamp = await suppressionsStamp(store.read);
    if (!areNew && stamp === (await readState(store.read, ENFORCED_STAMP, z.string()))) return;
    const current = await loadSuppressions(store.read);
    // An entry that was lifted and made again in between may have let an object in, so the operator's are always redone.
    const known = new Set(enforced?.entries.filter(({ origin }) => origin !== 'withdrawn').map(nameOfEntry));
    await withholdPushed(
      parts,
      new Suppressions(
        current.entries.filter((entry) => !known.has(nameOfEntry(entry))),
        '',
        areNew ? lists : NO_WARNINGLISTS,
      ),
    );
    if (areNew) await republishListed(store, lists);
    const withheld = await allWithholdings(store.read);
    await review(
      parts,
      withheld.map(({ collection, object_id: id }) => ({ collection, id })),
    );
    await store.write(async (tx) => {
      await writeState(tx, ENFORCED_STAMP, current.stamp);
      await writeState(tx, ENFORCED_LISTS, listsStamp);
    });
    enforced = current;
  };
}

/** Has pull look again at what these lists suppress, and at whatever else it holds back, which they may have let go. */
async function republishListed(store: Store, lists: Warninglists): Promise<void> {
  for await (const keys of keysCoveredBy(store.read, 'pulled_values', new Suppressions([], '', lists)))
    if (keys.length > 0)
      await store.write(async (tx) => markDirty(tx, await subjectsOfKeys(tx, keys), 'local'));
  await store.write(markBlockedDirty);
}

async function review(
  { store, mappings, clock }: EnforcementParts,
  objects: readonly { collection: number; id: string }[],
): Promise<void> {
  const byCollection = groupBy(objects, ({ collection }) => collection);
  let suppressions: Suppressions | undefined;
  for (const collection of await listCollections(store.read)) {
    const ids = byCollection.get(collection.key)?.map(({ id }) => id) ?? [];
    for (let done = 0; done < ids.length; ) {
      done += await writeBatch(store, OBJECTS_AT_ONCE, async (tx, count) => {
        suppressions = await loadSuppressions(tx, suppressions);
        await reviewObjects(
          { tx, collection, mappings, now: clock.now() },
          suppressions,
          ids.slice(done, done + count),
        );
        return count;
      });
    }
  }
}
