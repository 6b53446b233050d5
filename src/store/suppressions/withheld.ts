import { insertRows, oneOf } from '../batch.js';
import type { PushTables } from '../schema/push.js';
import type { Db } from '../store.js';

/** A pushed indicator that is not served because its value is safelisted, and the opinion that says so. */
export type Withholding = PushTables['push_withheld'];

export function allWithholdings(db: Db): Promise<Withholding[]> {
  return db.selectFrom('push_withheld').selectAll().execute();
}

export function findWithholdings(db: Db, collection: number, ids: readonly string[]): Promise<Withholding[]> {
  return db
    .selectFrom('push_withheld')
    .selectAll()
    .where('collection', '=', collection)
    .where(oneOf(db, 'object_id', ids))
    .execute();
}

export async function replaceWithholdings(
  tx: Db,
  collection: number,
  lifted: readonly string[],
  added: readonly Withholding[],
): Promise<void> {
  await tx
    .deleteFrom('push_withheld')
    .where('collection', '=', collection)
    .where(oneOf(tx, 'object_id', lifted))
    .execute();
  await insertRows(tx, 'push_withheld', added);
}
