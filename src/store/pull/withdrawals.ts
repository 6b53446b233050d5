import { storable, upsertRows } from '../batch.js';
import type { Db } from '../store.js';
import { changeBlocks } from './blocks.js';
import type { Subject } from './dirty.js';
import type { WithdrawalRow } from './schema.js';

export interface Withdrawal {
  readonly key: string;
  readonly value: string;
  readonly reason: string;
  readonly withdrawnAt: number;
  readonly state: WithdrawalRow['state'];
  readonly entries: readonly { readonly type: string; readonly value: string }[];
}

/** Newest first, with those whose whitelist entry is still being taken back (`restoring`). */
export async function listWithdrawals(
  db: Db,
  states?: readonly Withdrawal['state'][],
): Promise<Withdrawal[]> {
  const query = db.selectFrom('withdrawals').selectAll().orderBy('withdrawn_at', 'desc');
  return (await (states ? query.where('state', 'in', states) : query).execute()).map(toWithdrawal);
}

export async function findWithdrawal(db: Db, key: string): Promise<Withdrawal | undefined> {
  const row = await db.selectFrom('withdrawals').selectAll().where('key', '=', key).executeTakeFirst();
  return row && toWithdrawal(row);
}

/**
 * Blocks a value in every collection, and returns the subjects that this touches. The engine revokes them
 * within a second or so, and adds the value to the service's whitelist when it can.
 */
export async function recordWithdrawal(
  tx: Db,
  { key, value, reason }: Pick<Withdrawal, 'key' | 'value' | 'reason'>,
  now: number,
): Promise<Subject[]> {
  const earlier = await findWithdrawal(tx, key);
  // An entry that was on its way out may or may not be there still, and it is ours either way.
  const state = earlier?.state === 'restoring' ? 'sent' : (earlier?.state ?? 'pending');
  await saveWithdrawal(tx, { key, value, reason, withdrawnAt: now, state, entries: earlier?.entries ?? [] });
  const note = storable(reason);
  return changeBlocks(tx, {
    add: [{ origin: 'withdrawn', list: '', key, note, added_at: now, missing_since: null }],
  });
}

/** Undoes a withdrawal. `restoring` means that the bridge's whitelist entry has to be removed first. */
export async function recordRestoration(
  tx: Db,
  key: string,
): Promise<'restored' | 'restoring' | 'not-withdrawn'> {
  const withdrawal = await findWithdrawal(tx, key);
  if (!withdrawal) return 'not-withdrawn';
  await changeBlocks(tx, { remove: [{ origin: 'withdrawn', list: '', key }] });
  if (['sent', 'whitelisted', 'restoring'].includes(withdrawal.state)) {
    await saveWithdrawal(tx, { ...withdrawal, state: 'restoring' });
    return 'restoring';
  }
  await forgetWithdrawal(tx, key);
  return 'restored';
}

export async function saveWithdrawal(tx: Db, withdrawal: Withdrawal): Promise<void> {
  const row = {
    key: withdrawal.key,
    value: storable(withdrawal.value),
    reason: storable(withdrawal.reason),
    withdrawn_at: withdrawal.withdrawnAt,
    state: withdrawal.state,
    entries: JSON.stringify(withdrawal.entries),
  };
  await upsertRows(tx, 'withdrawals', ['key'], [row]);
}

export async function forgetWithdrawal(tx: Db, key: string): Promise<void> {
  await tx.deleteFrom('withdrawals').where('key', '=', key).execute();
}

function toWithdrawal({ withdrawn_at, entries, ...row }: WithdrawalRow): Withdrawal {
  return { ...row, withdrawnAt: withdrawn_at, entries: JSON.parse(entries) };
}
