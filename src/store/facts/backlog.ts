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

/** Whether some of a collection's reports are still being read, or some of what was read is not published yet. */
export async function isLoading(db: Db, collection: number): Promise<boolean> {
  const dirty = db.selectFrom('dirty_subjects').select('collection').where('collection', '=', collection);
  const queued = db
    .selectFrom('pulled_reports')
    .select('collection')
    .where('stage', 'is not', null)
    .where('stage', 'in', ['read', 'score']);
  return (
    (await dirty.limit(1).execute()).length > 0 ||
    (await queued.limit(MOST_READ).execute()).some((row) => row.collection === collection)
  );
}
