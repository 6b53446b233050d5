import type { ConsoleTables } from '../schema/console.js';
import type { Db } from '../store.js';

export type ReceiptRow = ConsoleTables['console_receipts'];

const MOST_FOR_AN_ACCOUNT = 30;

/** False if there is one with this id. Also clears out those that have expired, and an account's oldest. */
export async function addReceipt(tx: Db, receipt: ReceiptRow, now: number): Promise<boolean> {
  const own = tx.selectFrom('console_receipts').select('id').where('account_id', '=', receipt.account_id);
  const oldest = own.orderBy('expires_at', 'desc').limit(1000).offset(MOST_FOR_AN_ACCOUNT);
  await tx
    .deleteFrom('console_receipts')
    .where((row) =>
      row.or([row('expires_at', '<=', now), row.and([row('id', 'in', oldest), row('id', '<>', receipt.id)])]),
    )
    .execute();
  const added = tx
    .insertInto('console_receipts')
    .values(receipt)
    .onConflict((conflict) => conflict.doNothing());
  return (await added.returning('id').executeTakeFirst()) !== undefined;
}

export function findReceipt(db: Db, id: string, now: number): Promise<ReceiptRow | undefined> {
  return db
    .selectFrom('console_receipts')
    .selectAll()
    .where('id', '=', id)
    .where('expires_at', '>', now)
    .executeTakeFirst();
}

export async function updateReceipt(tx: Db, id: string, change: Partial<ReceiptRow>): Promise<void> {
  await tx.updateTable('console_receipts').set(change).where('id', '=', id).execute();
}

export async function deleteReceipt(tx: Db, id: string): Promise<void> {
  await tx.deleteFrom('console_receipts').where('id', '=', id).execute();
}
