import { sql } from 'kysely';
import { z } from 'zod';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

// A follower reads the ledger in order of date and stores how far it has got. A view has a position in each source.

const position = z.object({
  date: z.number(),
  /** Of what decides how it reads. When that changes, it begins again. */
  fingerprint: z.string(),
});
export type Position = z.infer<typeof position>;

export type Follower = 'value-index' | 'feedback';

export async function readPosition(db: Db, follower: Follower): Promise<Position | undefined> {
  return readState(db, `follower.${follower}`, position);
}

export function writePosition(tx: Db, follower: Follower, reached: Position): Promise<void> {
  return writeState(tx, `follower.${follower}`, reached);
}

/** The next versions after a date, in any collection. */
export function versionsAfter(
  db: Db,
  date: number,
  limit: number,
): Promise<{ dateAdded: number; size: number }[]> {
  return db
    .selectFrom('ledger')
    .select(['date_added as dateAdded', 'size'])
    .where('date_added', '>', date)
    .orderBy('date_added')
    .limit(limit)
    .execute();
}

/** How many versions were added after a date. It reads an index entry for each. */
export async function countAfter(db: Db, date: number): Promise<number> {
  const { rows } = await sql<{ count: number }>`
    select count(*) as count from collections cross join ledger where collection = key and date_added > ${date}`.execute(
    db,
  );
  return rows[0]?.count ?? 0;
}

/** Deletes the records of what left a collection before a time, once every view of it has read them. */
export async function pruneDepartures(tx: Db, before: number, limit: number): Promise<number> {
  const { numAffectedRows } = await sql`
    delete from ledger_departures where (collection, date) in (
      select collection, date from ledger_departures as departure where date < ${before * 1000} and not exists (
        select 1 from view_sources where source = departure.collection and fingerprint <> '' and position < departure.date
          and exists (select 1 from view_members where view = view_sources.view and source = departure.collection)
      ) limit ${limit}
    )`.execute(tx);
  return Number(numAffectedRows);
}
