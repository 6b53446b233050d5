import type { HubDb } from '../db/database.js';
import { batchesOf } from '../steps.js';

/**
 * A server that waits for the database holds its thread, and at first looks again every 25 ms at the most.
 * After a shorter pause it could miss its turn many times in a row.
 */
const PAUSE_MS = 25;
const WORK_MS = 75;

/** For a command's long write, which must let a server on the same database write in between. */
export async function inBatches<T>(
  db: HubDb,
  items: readonly T[],
  weigh: (item: T) => number,
  write: (batch: T[]) => void,
): Promise<void> {
  let since = db.clock.now();
  for (const batch of batchesOf(items, weigh)) {
    if (Math.abs(db.clock.now() - since) >= WORK_MS) {
      await db.clock.sleep(PAUSE_MS);
      since = db.clock.now();
    }
    db.write(() => write(batch));
  }
}
