import { listSuppressions } from '../../../store/suppressions/changes.js';
import {
  findWithdrawal,
  forgetWithdrawal,
  listWithdrawals,
  saveWithdrawal,
  type Withdrawal,
} from '../../../store/suppressions/withdrawals.js';
import { clearWarnings } from '../../../store/sync/warnings.js';
import { failedAs } from '../../client/error.js';
import { heldValue } from '../reports/reading.js';
import { ifOffered, type Job, type Sync, warn } from '../sync.js';
import { liftSuppressions, readWhitelist } from './mirror.js';

/** Carries withdrawals and restorations over to the service's whitelist. */
export function whitelistJob(sync: Sync): Job {
  const waiting = (): Promise<Withdrawal[]> =>
    listWithdrawals(sync.store.read, ['pending', 'sent', 'restoring']);
  return {
    name: 'withdrawals',
    lane: 'urgent',
    dueAt: async () => ((await waiting()).length > 0 ? 0 : undefined),
    async step(): Promise<void> {
      if ((await listWithdrawals(sync.store.read, ['pending'])).length > 0) return claimPending(sync);
      const [withdrawal] = await waiting();
      if (withdrawal?.state === 'restoring') await takeBack(sync, withdrawal);
      else if (withdrawal?.state === 'sent') await whitelist(sync, withdrawal);
    },
  };
}

/** An entry that the company made itself is not ours to remove on `restore`, and the mirror may be behind. */
async function claimPending(sync: Sync): Promise<void> {
  const listed = await ifOffered(sync, 'the whitelist', () => readWhitelist(sync));
  await sync.store.write(async (tx) => {
    const mirrored = (await listSuppressions(tx, 'whitelist')).map((row) => row.key);
    const theirs = new Set(listed?.items.map((entry) => heldValue(sync, entry).key) ?? mirrored);
    for (const withdrawal of await listWithdrawals(tx, ['pending']))
      await saveWithdrawal(tx, {
        ...withdrawal,
        state: theirs.has(withdrawal.key) ? 'already-whitelisted' : 'sent',
      });
  });
}

async function whitelist(sync: Sync, { key, value }: Withdrawal): Promise<void> {
  const { store, service } = sync;
  let refusal = 'it does not take the value for an indicator';
  const added = await service.addToWhitelist([value]).catch((error: unknown) => {
    if (!failedAs(error, 'forbidden', 'refused', 'unsupported', 'not-found')) throw error;
    refusal = (error as Error).message;
  });
  const entries = added?.items.map(({ type, value }) => ({ type, value })) ?? [];
  await store.write(async (tx) => {
    const current = await findWithdrawal(tx, key);
    const outcome = entries.length > 0 ? 'whitelisted' : 'refused';
    if (current)
      await saveWithdrawal(tx, {
        ...current,
        entries,
        state: current.state === 'sent' ? outcome : current.state,
      });
  });
  if (entries.length === 0)
    await warn(
      sync,
      'whitelist-write',
      key,
      `A withdrawn value stays revoked here, but the service did not whitelist it: ${refusal}`,
    );
}

async function takeBack(sync: Sync, { key, value, entries: known }: Withdrawal): Promise<void> {
  const { store, service } = sync;
  let removed: string[] = [];
  let refusal: string | undefined;
  try {
    // Removal needs the entry as the service types it, and adding it again is how to learn that.
    const entries = known.length > 0 ? known : (await service.addToWhitelist([value])).items;
    for (const entry of entries) await service.removeFromWhitelist(entry);
    removed = entries.map((entry) => heldValue(sync, entry).key);
  } catch (error) {
    if (!failedAs(error, 'forbidden', 'refused', 'unsupported', 'not-found')) throw error;
    refusal = (error as Error).message;
  }
  await store.write(async (tx) => {
    await liftSuppressions(
      tx,
      removed.map((entry) => ({ origin: 'whitelist', list: '', key: entry })),
    );
    await clearWarnings(tx, ['whitelist-write'], [key]);
    if ((await findWithdrawal(tx, key))?.state === 'restoring') await forgetWithdrawal(tx, key);
  });
  if (refusal !== undefined)
    await warn(
      sync,
      'whitelist-write',
      key,
      `A restored value stays revoked until it is taken off the service's whitelist by hand: ${refusal}`,
    );
}
