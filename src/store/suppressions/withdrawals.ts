import { UserError } from '../../errors/user-error.js';
import { storable, upsertRows } from '../batch.js';
import type { Subject } from '../publications/dirty.js';
import type { WithdrawalRow } from '../schema/pull.js';
import type { Db } from '../store.js';
import { changeSuppressions } from './changes.js';
import { EXACT } from './load.js';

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

export async function listWithdrawalsBy(db: Db, account: string): Promise<Withdrawal[]> {
  const own = db.selectFrom('withdrawals').selectAll().where('withdrawn_by', '=', account);
  return (await own.orderBy('withdrawn_at', 'desc').execute()).map(toWithdrawal);
}

export async function saveWithdrawer(tx: Db, key: string, account: string | undefined): Promise<void> {
  await tx
    .updateTable('withdrawals')
    .set({ withdrawn_by: account ?? null })
    .where('key', '=', key)
    .execute();
}

export async function findWithdrawal(db: Db, key: string): Promise<Withdrawal | undefined> {
  const row = await db.selectFrom('withdrawals').selectAll().where('key', '=', key).executeTakeFirst();
  return row && toWithdrawal(row);
}

/**
 * Suppresses a value in every collection, and returns the subjects that this touches. One that is withdrawn already
 * keeps its first reason and time, and is only ever widened: undefined says that nothing changed.
 */
export async function recordWithdrawal(
  tx: Db,
  { key, value, reason, exact }: Pick<Withdrawal, 'key' | 'value' | 'reason'> & { exact: boolean },
  now: number,
): Promise<Subject[] | undefined> {
  const earlier = await findWithdrawal(tx, key);
  const first = earlier && earlier.state !== 'restoring' ? earlier : undefined;
  if (first && covers(first, exact)) return undefined;
  if (exact && earlier)
    throw new UserError(
      `${value} is still being taken off the service's whitelist. Try again once that is done.`,
      'conflict',
    );
  // The service's whitelist has no exact entries. One that was on its way out may be there still, and is ours either way.
  const state = exact ? 'exact' : earlier?.state === 'restoring' ? 'sent' : 'pending';
  const withdrawal = {
    key,
    value,
    reason,
    withdrawnAt: now,
    entries: earlier?.entries ?? [],
    ...first,
    state,
  } as const;
  await saveWithdrawal(tx, withdrawal);
  const entry = {
    origin: 'withdrawn',
    key,
    note: storable(withdrawal.reason),
    added_at: now,
    missing_since: null,
  } as const;
  return changeSuppressions(tx, {
    add: [{ ...entry, list: exact ? EXACT : '' }],
    remove: first ? [{ ...entry, list: EXACT }] : [],
  });
}

/** Whether a withdrawal already takes all that a new one of the same value would. */
export function covers({ state }: Withdrawal, exact: boolean): boolean {
  return state !== 'restoring' && (exact || state !== 'exact');
}

/** Undoes a withdrawal. `restoring` means that the bridge's whitelist entry has to be removed first. */
export async function recordRestoration(
  tx: Db,
  key: string,
): Promise<'restored' | 'restoring' | 'not-withdrawn'> {
  const withdrawal = await findWithdrawal(tx, key);
  if (!withdrawal) return 'not-withdrawn';
  const list = withdrawal.state === 'exact' ? EXACT : '';
  await changeSuppressions(tx, { remove: [{ origin: 'withdrawn', list, key }] });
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

function toWithdrawal({ withdrawn_at, withdrawn_by, entries, ...row }: WithdrawalRow): Withdrawal {
  return { ...row, withdrawnAt: withdrawn_at, entries: JSON.parse(entries) };
}
