// An id takes fifty bytes and can name an object of 64 MiB, so a count of objects bounds neither memory nor time.

import { setImmediate } from 'node:timers/promises';
import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Db, Store } from '../store.js';

/** How much of objects' text a transaction of background work may read. */
export const BATCH_BYTES = 8 * 2 ** 20;

export class AllowanceSpent extends Error {
  override readonly name = 'AllowanceSpent';

  constructor(readonly bytes: number) {
    super(`More than ${bytes} bytes of stored objects were asked for`);
  }
}

const allowances = new WeakMap<Db, { readonly bytes: number; spent: number }>();

/** The same transaction, in which reading more than `bytes` of objects' text throws `AllowanceSpent`. */
export function withAllowance(tx: Db, bytes: number): Db {
  const metered = tx.withoutPlugins();
  allowances.set(metered, { bytes, spent: 0 });
  return metered;
}

/** Comes before the text of these rows of the ledger is read. */
export async function spendAllowance(db: Db, rows: RawBuilder<SqlBool>): Promise<void> {
  const allowance = allowances.get(db);
  if (!allowance) return;
  const sizes = await sql<{ bytes: number | null }>`
    select sum(size) as bytes from (select size from ledger where ${rows} order by id) as sizes`.execute(db);
  allowance.spent += sizes.rows[0]?.bytes ?? 0;
  if (allowance.spent > allowance.bytes) throw new AllowanceSpent(allowance.bytes);
}

/**
 * One transaction over the next `count` items of some work: `most` of them, or fewer if those would read more than
 * `BATCH_BYTES`. One item goes through however large. `work` may be rolled back and run again.
 */
export async function writeBatch<Result>(
  store: Store,
  most: number,
  work: (tx: Db, count: number) => Promise<Result>,
): Promise<Result> {
  // SQLite answers without a turn of the event loop, so a run of batches would keep other writers from the queue.
  await setImmediate();
  for (let count = most; count > 1; count = Math.ceil(count / 4)) {
    try {
      return await store.write((tx) => work(withAllowance(tx, BATCH_BYTES), count));
    } catch (error) {
      if (!(error instanceof AllowanceSpent)) throw error;
    }
  }
  return store.write((tx) => work(tx, 1));
}

/** Runs of items that each take at most `bytes`, but for an item that is larger alone. */
export function* bySize<Item extends { readonly size: number }>(
  items: Iterable<Item>,
  bytes = BATCH_BYTES,
): Generator<Item[], undefined> {
  let run: Item[] = [];
  let taken = 0;
  for (const item of items) {
    if (run.length > 0 && taken + item.size > bytes) {
      yield run;
      [run, taken] = [[], 0];
    }
    run.push(item);
    taken += item.size;
  }
  if (run.length > 0) yield run;
}
