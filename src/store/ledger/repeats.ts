import { groupBy, oneOf, slices, upsertRows } from '../batch.js';
import type { RepeatRow } from '../schema/contributors.js';
import type { Db } from '../store.js';
import { noteChanges } from './changes.js';

export type Repeat = Omit<RepeatRow, 'json'>;

const COLUMNS = [
  'collection',
  'id',
  'account',
  'day',
  'confidence',
  'valid_until',
  'tlp_rank',
  'is_relay',
] as const;

/** By `${collection} ${id}`, in any collection. */
export async function findRepeats(db: Db, ids: readonly string[]): Promise<Map<string, Repeat[]>> {
  if (ids.length === 0) return new Map();
  const rows = await db
    .selectFrom('repeats')
    .select(COLUMNS)
    .where(oneOf(db, 'id', ids))
    .execute();
  return groupBy(rows, ({ collection, id }) => `${collection} ${id}`);
}

/** The copies that other accounts than their owners sent of these objects. */
export function findRivalCopies(db: Db, collection: number, ids: readonly string[]): Promise<RepeatRow[]> {
  return db
    .selectFrom('repeats')
    .selectAll()
    .where(oneOf(db, 'id', ids))
    .where('collection', '=', collection)
    .where('json', 'is not', null)
    .execute();
}

/** Stores those that say something new, and has views look at their objects again. */
export async function saveRepeats(
  tx: Db,
  collection: number,
  given: readonly RepeatRow[],
  now: number,
): Promise<void> {
  for (const some of slices([...new Map(given.map((row) => [row.id, row])).values()])) {
    const known = await findRepeats(
      tx,
      some.map(({ id }) => id),
    );
    const isKnown = (row: Repeat): boolean =>
      known
        .get(`${collection} ${row.id}`)
        ?.some((old) => COLUMNS.every((column) => old[column] === row[column])) ?? false;
    const news = some.filter((row) => !isKnown(row));
    await upsertRows(
      tx,
      'repeats',
      ['id', 'collection', 'account'],
      some.filter((row) => row.json !== null || !isKnown(row)),
    );
    await noteChanges(
      tx,
      collection,
      news.map(({ id }) => id),
      now,
    );
  }
}

/** Of one account, or of all. */
export async function deleteRepeats(
  tx: Db,
  { collection, ids, account }: { collection: number; ids: readonly string[]; account?: string },
  now: number,
): Promise<void> {
  if (ids.length === 0) return;
  const all = tx
    .deleteFrom('repeats')
    .where(oneOf(tx, 'id', ids))
    .where('collection', '=', collection);
  const gone = await (account === undefined ? all : all.where('account', '=', account))
    .returning('id')
    .execute();
  await noteChanges(tx, collection, [...new Set(gone.map(({ id }) => id))], now);
}
