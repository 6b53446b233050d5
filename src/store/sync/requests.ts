import { z } from 'zod';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

const REQUESTS = 'sync.requests';

/** Commands ask the process that syncs through the database. Each number counts requests. */
const requests = z.object({
  asked: z.number(),
  /** The last that asked for reconciliation. */
  reconcile: z.number(),
  taken: z.number(),
  done: z.number(),
  /** What the last round cost. */
  calls: z.number(),
});
export type SyncRequests = z.infer<typeof requests>;

export async function readSyncRequests(db: Db): Promise<SyncRequests> {
  return (await readState(db, REQUESTS, requests)) ?? { asked: 0, reconcile: 0, taken: 0, done: 0, calls: 0 };
}

export async function updateSyncRequests(tx: Db, change: Partial<SyncRequests>): Promise<void> {
  await writeState(tx, REQUESTS, { ...(await readSyncRequests(tx)), ...change });
}

/** Returns the request's number. */
export async function requestSync(tx: Db, reconcile: boolean): Promise<number> {
  const asked = (await readSyncRequests(tx)).asked + 1;
  await updateSyncRequests(tx, { asked, ...(reconcile && { reconcile: asked }) });
  return asked;
}
