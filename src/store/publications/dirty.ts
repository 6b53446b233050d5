import { sql } from 'kysely';
import { insertRows, oneOf } from '../batch.js';
import type { Db } from '../store.js';

export interface Subject {
  readonly collection: number;
  readonly subject: string;
}

/** Who changed a subject. Only the service's changes bring back an object that a caller deleted. */
export type Cause = 'upstream' | 'local';

/** Queues subjects for the publisher to look at again. */
export async function markDirty(tx: Db, subjects: readonly Subject[], cause: Cause): Promise<void> {
  const upstream = Number(cause === 'upstream');
  const rows = new Map(
    subjects.map(({ collection, subject }) => [
      `${collection} ${subject}`,
      { collection, subject, upstream },
    ]),
  );
  const onConflict = `on conflict (collection, subject) do ${upstream ? 'update set upstream = 1' : 'nothing'}`;
  await insertRows(tx, 'dirty_subjects', [...rows.values()], onConflict);
}

/** Queues everything that a collection's objects derive from. */
export async function markCollectionDirty(tx: Db, collection: number): Promise<void> {
  await sql`
    insert into dirty_subjects (collection, subject, upstream)
    select collection, 'report:' || id, 0 from pulled_reports where collection = ${collection} and size > 0
    union all
    select collection, 'indicator:' || key, 0 from pulled_values where collection = ${collection} and standalone = 1
    on conflict do nothing`.execute(tx);
  await markDirty(tx, [{ collection, subject: 'identity:' }], 'local');
}

/** The next collection with work, starting after `after` and wrapping round. */
export async function nextDirtyCollection(db: Db, after: number): Promise<number | undefined> {
  const query = db.selectFrom('dirty_subjects').select('collection').orderBy('collection').limit(1);
  const row =
    (await query.where('collection', '>', after).executeTakeFirst()) ?? (await query.executeTakeFirst());
  return row?.collection;
}

/** Values sort before reports, so that a withdrawal does not wait behind a backfill. */
export async function dirtySubjects(db: Db, collection: number, limit: number): Promise<Map<string, Cause>> {
  const query = db
    .selectFrom('dirty_subjects')
    .select(['subject', 'upstream'])
    .where('collection', '=', collection);
  const rows = await query.orderBy('subject').limit(limit).execute();
  return new Map(rows.map((row) => [row.subject, row.upstream ? 'upstream' : 'local']));
}

export async function clearDirty(tx: Db, collection: number, subjects: readonly string[]): Promise<void> {
  await tx
    .deleteFrom('dirty_subjects')
    .where('collection', '=', collection)
    .where(oneOf(tx, 'subject', subjects))
    .execute();
}

export async function markBlockedDirty(tx: Db): Promise<void> {
  await sql`
    insert into dirty_subjects (collection, subject, upstream)
    select collection, subject, 0 from publications where reason = 'blocked' on conflict do nothing`.execute(
    tx,
  );
}
