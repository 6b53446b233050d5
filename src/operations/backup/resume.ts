import { isDeepStrictEqual } from 'node:util';
import { MINUTE } from '../../clock/duration.js';
import { formatDateAdded } from '../../ledger/date-added.js';
import { carryPublications, carryWithdrawals, reconcileAfterRestore } from '../../service/pull/restored.js';
import { listAccounts } from '../../store/accounts/accounts.js';
import { listCollections } from '../../store/collections.js';
import { keepDatesAfter, lastDate } from '../../store/ledger/dates.js';
import type { Db, Store } from '../../store/store.js';
import { carryVersions } from '../../store/transfer/later.js';
import { carryCopies } from '../../views/restored.js';

/** How far ahead of this clock the dates of a lost database may have been. */
const CLOCK_MARGIN = MINUTE;

export interface Resumption {
  /** Every later `date_added` follows this one. */
  datesAfter: string;
  replacedWasRead: boolean;
  /** Null when the replaced database could not be read that far, or was another bridge's. */
  carried: { versions: number; withdrawals: number } | null;
  /** Accounts that were added, changed or removed after the backup; null when that is not known. */
  changedAccounts: string[] | null;
}

/** Makes a restored database safe for pollers that have read past it, using whatever can be read of the one it replaces. */
export async function resumeFrom(
  store: Store,
  replaced: Db | undefined,
  datesAfter = 0,
): Promise<Resumption> {
  const ifReadable = async <T>(read: (db: Db) => Promise<T>): Promise<T | null> =>
    replaced ? read(replaced).catch(() => null) : null;
  const now = Date.now();
  const backupDate = await lastDate(store.read);
  const replacedDate = await ifReadable(lastDate);
  const accounts = await ifReadable((db) => changedAccounts(db, store.read));
  // One that ends before the backup is not the database that pollers have been reading.
  const continues = replacedDate !== null && replacedDate >= backupDate;

  await store.write(async (tx) => {
    const margin = continues ? 0 : CLOCK_MARGIN;
    await keepDatesAfter(tx, Math.max(replacedDate ?? 0, (now + margin) * 1000, datesAfter * 1000));
    await reconcileAfterRestore(tx, now);
  });
  const floor = await lastDate(store.read);
  const carried = continues
    ? await ifReadable((db) => store.write((tx) => carryOver(tx, db, backupDate, now)))
    : null;
  return {
    datesAfter: formatDateAdded(floor),
    replacedWasRead: replacedDate !== null,
    carried,
    changedAccounts: carried ? accounts : null,
  };
}

/** A restore takes back the facts, but not what pollers were told. */
async function carryOver(tx: Db, db: Db, after: number, now: number): Promise<Resumption['carried']> {
  const restored = new Map((await listCollections(tx)).map((collection) => [collection.id, collection]));
  const shared = (await listCollections(db)).flatMap(({ id, key }) => {
    const collection = restored.get(id);
    return collection ? [[key, collection] as const] : [];
  });
  if (shared.length === 0) return null;
  const later = { db, after, collections: new Map(shared) };
  await carryPublications(tx, later);
  await carryCopies(tx, later);
  return { versions: await carryVersions(tx, later, now), withdrawals: await carryWithdrawals(tx, db) };
}

async function changedAccounts(replaced: Db, restored: Db): Promise<string[]> {
  const [later, earlier] = [await listAccounts(replaced), await listAccounts(restored)];
  const laterById = new Map(later.map((account) => [account.id, account]));
  const same = new Set(
    earlier.filter((old) => isDeepStrictEqual(old, laterById.get(old.id))).map(({ id }) => id),
  );
  return [
    ...new Set([...later, ...earlier].filter(({ id }) => !same.has(id)).map(({ name }) => name)),
  ].sort();
}
