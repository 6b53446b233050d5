import { insertRows } from '../batch.js';
import type { ConcealmentRow } from '../schema/sources.js';
import type { Db } from '../store.js';

export function queueConcealments(tx: Db, rows: readonly ConcealmentRow[]): Promise<void> {
  return insertRows(tx, 'concealments', rows);
}

/** The key of the latest in the queue, if there is any. */
export async function lastConcealment(db: Db): Promise<number | undefined> {
  const query = db.selectFrom('concealments').select('key').orderBy('key', 'desc').limit(1);
  return (await query.executeTakeFirst())?.key;
}

export function takeConcealments(tx: Db, upTo: number, limit: number): Promise<ConcealmentRow[]> {
  const first = tx
    .selectFrom('concealments')
    .select('key')
    .where('key', '<=', upTo)
    .orderBy('key')
    .limit(limit);
  return tx.deleteFrom('concealments').where('key', 'in', first).returningAll().execute();
}

/** The revoked or superseded versions of the bridge's own indicators and relationships, from `upTo` backwards. */
export function pastVersions(
  db: Db,
  upTo: number,
  count: number,
): Promise<{ collection: number; dateAdded: number }[]> {
  return db
    .selectFrom('ledger')
    .select(['collection', 'date_added as dateAdded'])
    .where('date_added', '<=', upTo)
    .where('owner', 'is', null)
    .where('type', 'in', ['indicator', 'relationship'])
    .where((row) => row.or([row('revoked', '=', 1), row('superseded_at', 'is not', null)]))
    .orderBy('date_added', 'desc')
    .limit(count)
    .execute();
}
