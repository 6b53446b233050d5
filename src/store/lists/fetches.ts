import { upsertRows } from '../batch.js';
import type { FetchRow } from '../schema/lists.js';
import type { Db } from '../store.js';

export function saveFetches(tx: Db, rows: readonly FetchRow[]): Promise<void> {
  return upsertRows(tx, 'list_fetches', ['collection_id', 'account_id', 'file', 'profile'], rows);
}

/** Each account's last fetch of each list, the latest first. */
export function listFetches(db: Db): Promise<FetchRow[]> {
  return db.selectFrom('list_fetches').selectAll().orderBy('fetched_at', 'desc').execute();
}
