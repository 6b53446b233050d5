import { insertRows, oneOf, upsertRows } from '../batch.js';
import type { CopyRow, ViewTables } from '../schema/views.js';
import type { Db } from '../store.js';

export function findCopies(db: Db, view: number, subjects: readonly string[]): Promise<CopyRow[]> {
  return db
    .selectFrom('view_copies')
    .selectAll()
    .where('view', '=', view)
    .where(oneOf(db, 'subject', subjects))
    .execute();
}

export function saveCopies(tx: Db, rows: readonly CopyRow[]): Promise<void> {
  return upsertRows(tx, 'view_copies', ['view', 'subject', 'rank'], rows);
}

export async function replaceReferences(
  tx: Db,
  view: number,
  subjects: readonly string[],
  references: readonly ViewTables['view_references'][],
): Promise<void> {
  await tx
    .deleteFrom('view_references')
    .where('view', '=', view)
    .where(oneOf(tx, 'subject', subjects))
    .execute();
  await insertRows(tx, 'view_references', references, 'on conflict do nothing');
}

/** The subjects whose members refer to these objects. */
export async function referrersOf(db: Db, view: number, targets: readonly string[]): Promise<string[]> {
  const rows = await db
    .selectFrom('view_references')
    .select(['view', 'subject'])
    .distinct()
    .where(oneOf(db, 'target', targets))
    .execute();
  return rows.filter((row) => row.view === view).map(({ subject }) => subject);
}
