import type { Db } from '../store.js';

const MOST_READ = 2000;

/** The collections whose reports the backfill will read next. Undefined when the queue is too long to say. */
export async function collectionsInBackfillQueue(db: Db): Promise<Set<number> | undefined> {
  const rows = await db
    .selectFrom('pulled_reports')
    .select('collection')
    .where('stage', 'is not', null)
    .where('stage', 'in', ['read', 'score'])
    .where('lane', '=', 'backfill')
    .limit(MOST_READ)
    .execute();
  return rows.length < MOST_READ ? new Set(rows.map((row) => row.collection)) : undefined;
}
