import { systemClock as clock } from '../../clock/clock.js';
import { SECOND } from '../../clock/duration.js';
import { UserError } from '../../errors/user-error.js';
import { lastDate } from '../../store/ledger/dates.js';
import type { Store } from '../../store/store.js';
import { readSyncRequests, requestSync } from '../../store/sync/requests.js';
import { showProgress } from './progress.js';
import { type Outcome, outcomeSince } from './sync-once.js';

const POLL_MS = 50;
const ANSWER_WAIT_MS = 5 * SECOND;

/** Has the server that holds the sync lock do a round now, and waits for it. `hasLeft` says if the lock is free again. */
export async function askServer(
  store: Store,
  reconcile: boolean,
  signal: AbortSignal,
  hasLeft: () => Promise<boolean>,
): Promise<Outcome> {
  const before = await lastDate(store.read);
  const number = await store.write((tx) => requestSync(tx, reconcile));
  const hideProgress = showProgress(store.read, clock, process.stderr);
  try {
    for (let checkAt = clock.now() + ANSWER_WAIT_MS; ; await clock.sleep(POLL_MS)) {
      const { taken, done, calls } = await readSyncRequests(store.read);
      if (done >= number || signal.aborted) return await outcomeSince(store, before, calls);
      if (clock.now() < checkAt) continue;
      if (taken < number)
        throw new UserError(
          'Another enclave-bridge is already syncing this database, and takes no requests.',
        );
      if (await hasLeft()) throw new UserError('The server stopped before the sync was complete.');
      checkAt = clock.now() + ANSWER_WAIT_MS;
    }
  } finally {
    await hideProgress();
  }
}
