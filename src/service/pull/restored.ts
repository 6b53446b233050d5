import { DAY } from '../../clock/duration.js';
import { Edition } from '../../ledger/edition.js';
import { type Collection, listCollections } from '../../store/collections.js';
import { findVersions } from '../../store/ledger/lookup.js';
import { markDirty, nextDirtyCollection, type Subject } from '../../store/publications/dirty.js';
import { findPublications, savePublications } from '../../store/publications/publications.js';
import type { PublicationRow } from '../../store/schema/pull.js';
import type { Db, Store } from '../../store/store.js';
import {
  findWithdrawal,
  listWithdrawals,
  recordWithdrawal,
  saveWithdrawal,
} from '../../store/suppressions/withdrawals.js';
import { type Later, publicationsOf } from '../../store/transfer/later.js';
import {
  endRecheck,
  hasUnsettledFacts,
  readRecheck,
  readRecheckSubjects,
  writeRecheck,
  writeRecheckSubjects,
} from '../../store/transfer/recheck.js';
import { isReconciledSince, reconcileNow } from './reconciled.js';

// What was published after a backup is carried into its restore, and is compared
// with the facts only once reconciliation has brought those up to date.

export async function reconcileAfterRestore(tx: Db, now: number): Promise<void> {
  await reconcileNow(tx);
  await writeRecheck(tx, { since: now, stage: 'objects' });
}

/** Makes the record of what is published match the versions that were carried over. */
export async function carryPublications(tx: Db, { db, collections }: Later): Promise<void> {
  const subjects = await readRecheckSubjects(tx);
  for (const [theirs, { key: collection }] of collections) {
    for await (const rows of publicationsOf(db, theirs)) {
      const names = rows.map((row) => row.subject);
      const restored = await findPublications(tx, collection, names);
      const later = rows.filter((row) => isLater(row, restored.get(row.subject)));
      await savePublications(
        tx,
        later.map((row) => ({ ...row, collection })),
      );
      subjects.push(...later.map(({ subject }) => ({ collection, subject })));
    }
  }
  await writeRecheckSubjects(tx, subjects);
}

function isLater(row: PublicationRow, restored: PublicationRow | undefined): boolean {
  if (row.generation !== restored?.generation) return row.generation > (restored?.generation ?? 0);
  return restored.id !== null && (row.id === null || row.modified > restored.modified);
}

export async function carryWithdrawals(tx: Db, replaced: Db): Promise<number> {
  let count = 0;
  for (const withdrawal of await listWithdrawals(replaced)) {
    if (withdrawal.state === 'restoring' || (await findWithdrawal(tx, withdrawal.key))) continue;
    await recordWithdrawal(
      tx,
      { ...withdrawal, exact: withdrawal.state === 'exact' },
      withdrawal.withdrawnAt,
    );
    // The hub may have been restored too, and have lost the whitelist entry.
    if (withdrawal.state === 'whitelisted') await saveWithdrawal(tx, { ...withdrawal, state: 'sent' });
    count++;
  }
  return count;
}

/** Once the facts have caught up, has the carried subjects published anew: what the service dropped is revoked. */
export async function recheckRestored(store: Store, now: number): Promise<void> {
  const recheck = await readRecheck(store.read);
  if (!recheck) return;
  const ready =
    recheck.stage === 'objects'
      ? await hasCaughtUp(store.read, recheck.since, now)
      : (await nextDirtyCollection(store.read, 0)) === undefined;
  if (!ready) return;

  await store.write(async (tx) => {
    const subjects = await readRecheckSubjects(tx);
    const isRelationship = ({ subject }: Subject): boolean => subject.startsWith('relationship:');
    if (recheck.stage === 'objects') {
      const objects = subjects.filter((each) => !isRelationship(each));
      await markDirty(tx, objects, 'local');
      return writeRecheck(tx, { ...recheck, stage: 'relationships' });
    }
    for (const collection of await listCollections(tx)) {
      const links = subjects.filter((each) => each.collection === collection.key && isRelationship(each));
      if (links.length > 0) await revokeDangling(tx, collection, links, now);
    }
    await endRecheck(tx);
  });
}

/** Relationships follow from sightings, and those of a carried one may have been lost with the facts. */
async function revokeDangling(tx: Db, collection: Collection, links: Subject[], now: number): Promise<void> {
  const names = links.map(({ subject }) => subject);
  const live = [...(await findPublications(tx, collection.key, names)).values()].filter(({ id }) => id);
  const endsOf = ({ remains }: PublicationRow): string[] => {
    const { source_ref, target_ref } = JSON.parse(remains);
    return [source_ref, target_ref];
  };
  const ends = await findVersions(tx, collection.key, live.flatMap(endsOf));
  const dangling = live.filter((row) => endsOf(row).some((id) => ends.get(id)?.at(-1)?.revoked));
  const edition = new Edition(tx, collection, now);
  await edition.revoke(
    dangling.map(({ subject }) => subject),
    'not-held',
  );
  await edition.commit(() => false);
}

/** A busy bridge may always have something to confirm, so it is waited for no longer than a day. */
async function hasCaughtUp(db: Db, since: number, now: number): Promise<boolean> {
  return (await isReconciledSince(db, since, now)) && (now > since + DAY || !(await hasUnsettledFacts(db)));
}
