import type { Db } from '../store.js';

/** The next objects of a collection that got a version or stopped being served, oldest first. */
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
