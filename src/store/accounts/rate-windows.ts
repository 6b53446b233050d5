import { insertRows, oneOf } from '../batch.js';
import type { Db } from '../store.js';

export interface RateWindow {
  caller: string;
  endsAt: number;
  hits: number;
}

/** Adds one replica's new hits to the windows that all replicas share, and returns the totals. */
export async function shareHits(tx: Db, fresh: readonly RateWindow[], now: number): Promise<RateWindow[]> {
  const rows = fresh
    .map(({ caller, endsAt, hits }) => ({ caller, ends_at: endsAt, hits }))
    // One order of locking, so that two replicas cannot deadlock.
    .sort((a, b) => (a.caller < b.caller ? -1 : 1));
  const open = `rate_windows.ends_at > ${Math.trunc(now)}`;
  await insertRows(
    tx,
    'rate_windows',
    rows,
    `on conflict (caller) do update set
      hits = excluded.hits + case when ${open} then rate_windows.hits else 0 end,
      ends_at = case when ${open} then rate_windows.ends_at else excluded.ends_at end`,
  );
  const callers = rows.map(({ caller }) => caller);
  return tx
    .selectFrom('rate_windows')
    .select(['caller', 'ends_at as endsAt', 'hits'])
    .where(oneOf(tx, 'caller', callers))
    .execute();
}

export async function pruneRateWindows(tx: Db, before: number): Promise<void> {
  await tx.deleteFrom('rate_windows').where('ends_at', '<', before).execute();
}
