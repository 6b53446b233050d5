import { hasReadingToDo } from '../../store/facts/reports.js';
import type { Db } from '../../store/store.js';
import { type PullState, readWholePullState } from '../../store/sync/state.js';
import { bringForward } from './sync.js';

/** Reconciliation's passes, each with whether it is under way. */
export const SWEEPS = {
  'report-sweep': ({ walks }: PullState): boolean => walks.some((walk) => walk.purpose === 'reconcile'),
  'tag-sweep': ({ reportAudit }: PullState): boolean => reportAudit !== null,
  'score-sweep': ({ rescoring }: PullState): boolean => rescoring !== null,
  'value-sweep': ({ scans }: PullState): boolean =>
    scans.some((scan) => scan.lane !== 'fresh' && scan.feed !== 'submission-search'),
};

/** Makes the listings, the safelists and every pass of reconciliation due at once. */
export function reconcileNow(tx: Db): Promise<void> {
  return bringForward(tx, 'enclaves', 'safelists', 'listing', ...Object.keys(SWEEPS));
}

/** Whether a run of each pass that began at or after `time` has ended, and the reports that they found are read. */
export async function isReconciledSince(db: Db, time: number, now: number): Promise<boolean> {
  const state = await readWholePullState(db);
  for (const [name, isRunning] of Object.entries(SWEEPS)) {
    const lastWhole = isRunning(state) ? state.finished[name] : state.started[name];
    if ((lastWhole ?? 0) < time) return false;
  }
  const catchingUp = state.walks.some((walk) => walk.purpose === 'catch-up');
  return !catchingUp && !(await hasReadingToDo(db, now));
}
