import { sql } from 'kysely';
import { isPostgres, oneOf } from './batch.js';
import { IS_LINK, linkEnds } from './schema/console.js';
import type { Db } from './store.js';

/** The dates of the latest relationships and sightings, in any collection, that have one of these objects at an end. */
export async function linksTo(db: Db, ids: readonly string[], limit: number): Promise<number[]> {
  const dates = new Set<number>();
  for (const id of ids) {
    for (const end of linkEnds(isPostgres(db) ? 'postgres' : 'sqlite')) {
      // The addition keeps the planner on the index of ends.
      const { rows } = await sql<{ date: number }>`
        select date_added as date from ledger
        where ${sql.raw(IS_LINK)} and ${sql.raw(end)} = ${id} and superseded_at is null
        order by date_added + 0 desc limit ${limit}`.execute(db);
      for (const { date } of rows) dates.add(date);
    }
  }
  return [...dates].sort((a, b) => b - a).slice(0, limit);
}

/** Where the versions of these dates are. */
export function placesOf(db: Db, dates: readonly number[]): Promise<{ collection: number; id: string }[]> {
  return db
    .selectFrom('ledger')
    .select(['collection', 'id'])
    .where(oneOf(db, 'date_added', dates))
    .execute();
}

/** The first ids that the report of this date lists. */
export async function membersAt(db: Db, date: number, limit: number): Promise<string[]> {
  const rows = await db
    .selectFrom('ledger_values')
    .select('key')
    .where('date_added', '=', date)
    .where('role', '=', 'member')
    .limit(limit)
    .execute();
  return rows.map(({ key }) => key);
}
