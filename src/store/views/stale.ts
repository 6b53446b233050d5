import { insertRows, oneOf } from '../batch.js';
import type { ViewTables } from '../schema/views.js';
import type { Db } from '../store.js';

export function markStale(tx: Db, rows: readonly ViewTables['view_stale'][]): Promise<void> {
  return insertRows(tx, 'view_stale', rows, 'on conflict do nothing');
}

/** The lowest tier that has stale subjects. */
export async function stalestTier(db: Db, view: number): Promise<number | undefined> {
  const first = db.selectFrom('view_stale').select('tier').where('view', '=', view).orderBy('tier').limit(1);
  return (await first.executeTakeFirst())?.tier;
}

export async function takeStale(tx: Db, view: number, tier: number, limit: number): Promise<string[]> {
  const rows = await tx
    .selectFrom('view_stale')
    .select('subject')
    .where('view', '=', view)
    .where('tier', '=', tier)
    .orderBy('subject')
    .limit(limit)
    .execute();
  const subjects = rows.map(({ subject }) => subject);
  await tx
    .deleteFrom('view_stale')
    .where('view', '=', view)
    .where('tier', '=', tier)
    .where(oneOf(tx, 'subject', subjects))
    .execute();
  return subjects;
}

export function markDue(tx: Db, rows: readonly ViewTables['view_due'][]): Promise<void> {
  return insertRows(tx, 'view_due', rows, 'on conflict do nothing');
}

export async function hasDue(db: Db, views: readonly number[], now: number): Promise<boolean> {
  const due = db
    .selectFrom('view_due')
    .select('subject')
    .where(oneOf(db, 'view', views))
    .where('due_at', '<=', now);
  return (await due.limit(1).executeTakeFirst()) !== undefined;
}

/** Makes the subjects that are due stale. */
export async function takeDue(tx: Db, view: number, now: number): Promise<void> {
  const rows = await tx
    .deleteFrom('view_due')
    .where('view', '=', view)
    .where('due_at', '<=', now)
    .returning('subject')
    .execute();
  await markStale(
    tx,
    rows.map(({ subject }) => ({ view, tier: 0, subject })),
  );
}
