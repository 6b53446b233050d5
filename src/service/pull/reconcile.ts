import { DAY, HOUR } from '../../clock/duration.js';
import { countUnreadReports, earliestUpdate } from '../../store/facts/reports.js';
import type { Db } from '../../store/store.js';
import {
  type PullState,
  readPullState,
  type Scan,
  updatePullState,
  writePullState,
} from '../../store/sync/state.js';
import { expireWarnings } from '../../store/sync/warnings.js';
import type { Operation } from '../client/service.js';
import { SWEEPS } from './reconciled.js';
import { walkOf } from './reports/head.js';
import { SEARCH_WINDOW } from './reports/walk.js';
import { scansOf } from './scans.js';
import {
  horizonOf,
  isAhead,
  type Job,
  markStarted,
  overlap,
  recursAt,
  SKEW_MARGIN,
  type Sync,
  serviceNow,
} from './sync.js';

const OPERATIONS: Record<Scan['feed'], Operation> = {
  'indicator-search': 'searchIndicators',
  'observable-search': 'searchObservables',
  'indicator-list': 'listIndicators',
  'submission-search': 'searchSubmissions',
};
const VALUE_FEEDS = ['indicator-search', 'observable-search', 'indicator-list'] as const;
const WARNING_LIFETIME = 7 * DAY;

interface Pass {
  readonly name: keyof typeof SWEEPS;
  waits?(state: PullState): Promise<boolean>;
  begin(tx: Db, now: number): Promise<void>;
}

/**
 * Starts each of reconciliation's passes when it is due and its last run has ended. They are apart so that
 * on a small quota the slow ones do not hold up the search for deletions.
 */
export function reconcileJobs(sync: Sync): Job[] {
  const { store, clock, settings } = sync;
  return passesOf(sync).map((pass) => ({
    name: pass.name,
    lane: 'free',
    async dueAt(state): Promise<number | undefined> {
      if (sync.active.length === 0 || SWEEPS[pass.name](state) || (await pass.waits?.(state)))
        return undefined;
      return recursAt(sync, state, pass.name, settings.reconcileInterval);
    },
    step: () =>
      store.write(async (tx) => {
        // The backfill stands in for the first run.
        const last = (await readPullState(tx, 'started'))[pass.name];
        if (last !== undefined) {
          await updatePullState(tx, 'finished', (finished) => ({ ...finished, [pass.name]: last }));
          await pass.begin(tx, clock.now());
        }
        await markStarted(tx, pass.name, clock.now());
      }),
  }));
}

function passesOf(sync: Sync): Pass[] {
  const top = (): number => serviceNow(sync) + SKEW_MARGIN;
  const floor = async (db: Db): Promise<number> =>
    Math.min(earliestHorizon(sync), (await earliestUpdate(db)) ?? top());
  return [
    {
      name: 'report-sweep',
      async begin(tx, now): Promise<void> {
        const walk = walkOf('reconcile', top(), await floor(tx), 0);
        await updatePullState(tx, 'walks', (walks) => [...walks, walk]);
        await expireWarnings(tx, now - Math.max(WARNING_LIFETIME, 2 * sync.settings.reconcileInterval));
      },
    },
    {
      name: 'tag-sweep',
      async begin(tx, startedAt): Promise<void> {
        await addScans(tx, sync, scansOf('submission-search', 'audit', await floor(tx), top()));
        const unblocked = await readPullState(tx, 'unblocked');
        await writePullState(tx, 'reportAudit', { startedAt, id: '', collection: 0, unblocked });
        await writePullState(tx, 'unblocked', []);
      },
    },
    {
      name: 'score-sweep',
      begin: (tx) => writePullState(tx, 'rescoring', { key: '', collection: 0 }),
    },
    {
      name: 'value-sweep',
      async waits({ backfill, walks }): Promise<boolean> {
        // Most of what these listings show belongs to reports, and costs nothing once those are read.
        if (!backfill || serviceNow(sync) - backfill.startedAt >= 10 * sync.settings.syncInterval)
          return false;
        const listing = walks.some((walk) => walk.purpose === 'backfill');
        return listing || (await countUnreadReports(sync.store.read, 1)) > 0;
      },
      async begin(tx, now): Promise<void> {
        const lane = (await readPullState(tx, 'started'))['value-sweep'] === 0 ? 'backfill' : 'audit';
        await addScans(
          tx,
          sync,
          VALUE_FEEDS.flatMap((feed) => scansOf(feed, lane, earliestHorizon(sync), top())),
        );
        await updatePullState(tx, 'indicatorSearch', (state) => ({ ...state, running: now }));
      },
    },
  ];
}

/** Between reconciliations, looks at what is new in the searches: values outside reports, and the tags of recent reports. */
export function searchesJob(sync: Sync): Job {
  const { store, clock, allowance, service } = sync;
  return {
    name: 'searches',
    lane: 'free',
    async dueAt(state): Promise<number | undefined> {
      if (sync.active.length === 0) return undefined;
      if (state.scans.some((scan) => scan.lane === 'fresh')) return undefined;
      const calls = Object.values(OPERATIONS).filter((operation) => !service.lacks(operation)).length;
      return recursAt(sync, state, 'searches', allowance.interval('searches', calls, clock.now()));
    },
    step: () =>
      store.write(async (tx) => {
        const last = (await readPullState(tx, 'started')).searches;
        await markStarted(tx, 'searches', clock.now());
        const to = serviceNow(sync) + SKEW_MARGIN;
        const from = serviceNow(sync) - Math.max(0, clock.now() - (last ?? clock.now())) - overlap(sync);
        // The first look only learns whether the tags of recent reports can be had in bulk.
        const scans = scansOf('submission-search', 'fresh', from - (last ? HOUR : 0), to);
        if (last !== undefined) {
          const { processedAt = from } = await readPullState(tx, 'indicatorSearch');
          const stopAt =
            (isAhead(sync, processedAt) ? from : processedAt) -
            (sync.settings.searchOverlap ?? overlap(sync));
          const year = scansOf(
            'indicator-search',
            'fresh',
            Math.max(earliestHorizon(sync), to - SEARCH_WINDOW + 2),
            to,
          );
          scans.push(...year.map((scan) => ({ ...scan, stopAt })));
          scans.push(
            ...scansOf('observable-search', 'fresh', from, to),
            ...scansOf('indicator-list', 'fresh', from, to),
          );
        }
        await addScans(tx, sync, scans);
      }),
  };
}

function addScans(tx: Db, { service }: Sync, scans: readonly Scan[]): Promise<void> {
  const offered = scans.filter((scan) => !service.lacks(OPERATIONS[scan.feed]));
  return updatePullState(tx, 'scans', (queued) => [...queued, ...offered]);
}

function earliestHorizon(sync: Sync): number {
  return Math.min(...sync.active.map((enclave) => horizonOf(sync, enclave)));
}
