import { sql } from 'kysely';
import { insertRows, oneOf, storable } from '../batch.js';
import type { GuardedRow } from '../schema/guards.js';
import type { Db } from '../store.js';

/** Of these ids, only `rows` are guarded now. */
export async function replaceGuarded(
  tx: Db,
  { view, source }: Pick<GuardedRow, 'view' | 'source'>,
  ids: readonly string[],
  rows: readonly GuardedRow[],
): Promise<void> {
  await tx
    .deleteFrom('view_guarded')
    .where('view', '=', view)
    .where('source', '=', source)
    .where(oneOf(tx, 'id', ids))
    .execute();
  await insertRows(
    tx,
    'view_guarded',
    rows.map((row) => ({ ...row, value: storable(row.value.slice(0, 300)), reason: storable(row.reason) })),
  );
}

export async function forgetGuarded(tx: Db, view: number, source: number): Promise<void> {
  await tx.deleteFrom('view_guarded').where('view', '=', view).where('source', '=', source).execute();
}

/** How many indicators each view has a guard on. */
export async function countGuarded(db: Db): Promise<Map<number, number>> {
  const rows = await db
    .selectFrom('view_guarded')
    .select(['view', sql<number>`count(*)`.as('count')])
    .groupBy('view')
    .execute();
  return new Map(rows.map(({ view, count }) => [view, count]));
}

export function listGuarded(db: Db, view: number, limit: number): Promise<GuardedRow[]> {
  return db
    .selectFrom('view_guarded')
    .selectAll()
    .where('view', '=', view)
    .orderBy('source')
    .orderBy('id')
    .limit(limit)
    .execute();
}
