import { upsertRows } from '../batch.js';
import type { ViewSourceRow } from '../schema/views.js';
import type { Db } from '../store.js';

export function listViewSources(db: Db, view: number): Promise<ViewSourceRow[]> {
  return db.selectFrom('view_sources').selectAll().where('view', '=', view).orderBy('source').execute();
}

export function saveViewSource(tx: Db, row: ViewSourceRow): Promise<void> {
  return upsertRows(tx, 'view_sources', ['view', 'source'], [row]);
}

/** Makes a view judge all its members again if it is ever served again. */
export async function forgetProgress(tx: Db, view: number): Promise<void> {
  await tx.updateTable('view_sources').set({ fingerprint: '' }).where('view', '=', view).execute();
}
