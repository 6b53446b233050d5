import { setTimeout } from 'node:timers/promises';
import type { Settings } from '../../config/table.js';
import { LONGEST_REST } from '../../ledger/roster/roster.js';
import { REMEMBERED_FOR } from '../../operations/lists/handed-out.js';
import { pruneAudit } from '../../store/audit/audit.js';
import { writeBatch } from '../../store/ledger/allowance.js';
import { pruneDepartures } from '../../store/ledger/followers.js';
import { pruneVersions } from '../../store/ledger/remove.js';
import { pruneHanded } from '../../store/lists/handed.js';
import { prunePushes } from '../../store/outbox/retention.js';
import { pruneFeedback } from '../../store/review/feedback.js';
import { pruneRejections } from '../../store/review/held.js';
import type { Db, Store } from '../../store/store.js';

const ROWS_AT_ONCE = 1000;

/** Deletes what has outlived its retention, in small transactions that leave room for other writers. */
export async function prune(
  store: Store,
  settings: Settings,
  now: number,
  signal?: AbortSignal,
): Promise<void> {
  const before = now - settings.retention;
  const steps: ((tx: Db, limit: number) => Promise<number>)[] = [
    (tx, limit) => pruneVersions(tx, before, limit),
    (tx, limit) => prunePushes(tx, { before, now, limit }),
    (tx, limit) => pruneRejections(tx, before, limit),
    (tx, limit) => pruneFeedback(tx, before, limit),
    (tx, limit) => pruneDepartures(tx, now - 2 * LONGEST_REST, limit),
    (tx, limit) => pruneHanded(tx, now - REMEMBERED_FOR, limit),
    (tx) => pruneAudit(tx, { before: now - settings['audit-retention'] }),
  ];
  for (const step of steps) {
    while (!signal?.aborted && (await writeBatch(store, ROWS_AT_ONCE, step)) > 0) await setTimeout(5);
  }
}
