import { insertRows, rawRows } from '../batch.js';
import type { Db } from '../store.js';
import { newestDateSql, takeDates } from './dates.js';

/** Following a collection by date shows what arrives. This shows views what left, or is to be judged again. */
export async function noteChanges(
  tx: Db,
  collection: number,
  ids: readonly string[],
  now: number,
): Promise<void> {
  if (ids.length === 0) return;
  const dateAt = await takeDates(tx, ids.length, now);
  await insertRows(
    tx,
    'ledger_departures',
    ids.map((id, index) => ({ collection, date: dateAt(index), id })),
  );
}

/** The next objects of a collection that got a version or were noted, oldest first. */
export async function changesAfter(
  db: Db,
  collection: number,
  after: number,
  limit: number,
): Promise<{ id: string; date: number }[]> {
  const arrivals = await db
    .selectFrom('ledger')
    .select(['id', 'date_added as date'])
    .where('collection', '=', collection)
    .where('date_added', '>', after)
    .orderBy('date_added')
    .limit(limit)
    .execute();
  const departures = await db
    .selectFrom('ledger_departures')
    .select(['id', 'date'])
    .where('collection', '=', collection)
    .where('date', '>', after)
    .orderBy('date')
    .limit(limit)
    .execute();
  return [...arrivals, ...departures].sort((a, b) => a.date - b.date).slice(0, limit);
}

/** The date of the last of those changes, or 0. */
export async function lastChange(db: Db, collection: number): Promise<number> {
  const [row] = await rawRows<{ arrival: number; departure: number }>(db, `select ${changeDatesSql('$1')}`, [
    collection,
  ]);
  return Math.max(row?.arrival ?? 0, row?.departure ?? 0);
}

/** The same for every collection, by key. */
export async function lastChanges(db: Db): Promise<Map<number, number>> {
  const rows = await rawRows<{ key: number; arrival: number; departure: number }>(
    db,
    `select key, ${changeDatesSql('key')} from collections`,
    [],
  );
  return new Map(rows.map(({ key, arrival, departure }) => [key, Math.max(arrival, departure)]));
}

function changeDatesSql(collection: string): string {
  return `${newestDateSql(collection)} as arrival,
    coalesce((select max(date) from ledger_departures where collection = ${collection}), 0) as departure`;
}
