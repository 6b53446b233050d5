import { readDefinitions } from '../../store/definitions.js';
import { listEnclaves } from '../../store/facts/enclaves.js';
import { NEEDS } from '../../store/facts/facts.js';
import {
  hasRefreshRequests,
  reportsDueAt,
  saveReports,
  takeRefreshRequests,
} from '../../store/facts/reports.js';
import type { Db } from '../../store/store.js';
import { type PullState, readPullState, writePullState } from '../../store/sync/state.js';
import { applyNeverPublish } from '../../suppression/never-publish.js';
import { Allowance } from './allowance.js';
import { followClockBack, timeReached, WatchedClock } from './clock-steps.js';
import { applyEnclaves } from './enclaves/apply.js';
import { enclavesJob } from './enclaves/job.js';
import type { Hints } from './hints.js';
import { takeHints } from './hints.js';
import { DEFAULT_PULL_SETTINGS, type PullParts, type PullSettings } from './parts.js';
import { createPublisher } from './publish/publisher.js';
import { quotaJob, savePlan } from './quota.js';
import { reconcileJobs, searchesJob } from './reconcile.js';
import { createRemover } from './removals.js';
import { listingJob } from './reports/head.js';
import { readJob } from './reports/read.js';
import { auditJob } from './reports/recheck.js';
import { toRead } from './reports/record.js';
import { scoreJob } from './reports/score.js';
import { walkJob } from './reports/walk.js';
import { safelistsJob } from './safelists/mirror.js';
import { whitelistJob } from './safelists/whitelist.js';
import { scanJob } from './scans.js';
import { Schedule } from './schedule.js';
import { activeKeys, type Job, loadActive, type Sync, serviceNow } from './sync.js';
import { rescoreJob, valuesJob } from './values/rescore.js';

export interface Pull {
  /**
   * Does all that is due and that the quota allows, publishing as it goes. Returns when it next wants to run.
   * Running it sooner costs no call, and picks up what commands have left for the service.
   */
  runOnce(signal?: AbortSignal): Promise<number>;
  /** Only the work that needs no upstream call. It may run while `runOnce` waits for the service. */
  publishOnce(signal?: AbortSignal): Promise<void>;
  /** Makes the next `runOnce` look for news, or reconcile as well, however lately that was done. */
  hurry(what: 'news' | 'everything'): void;
  /** Makes the next `runOnce` read these again. `taken` runs once they are safely queued. */
  hint(hints: Hints & { lists: boolean }, taken: (tx: Db) => Promise<void>): void;
}

/** Reconciliation may get this many calls ahead of a backfill that is waiting for the same ones. */
const AUDIT_LEAD = 10;

export function createPull(given: Omit<PullParts, 'settings'> & { settings?: Partial<PullSettings> }): Pull {
  const settings = { ...DEFAULT_PULL_SETTINGS, ...given.settings };
  const clock = new WatchedClock(given.clock);
  const sync: Sync = {
    ...given,
    clock,
    settings,
    allowance: new Allowance(settings),
    active: [],
    readsAll: true,
    metEnclaves: new Set(),
    justScored: new Set(),
  };
  const { service, allowance } = sync;
  const schedule = new Schedule(sync);
  const publish = createPublisher(sync);
  const remove = createRemover(sync);

  const [enclaves, safelists, searches] = [enclavesJob(sync), safelistsJob(sync), searchesJob(sync)];
  const news = [enclaves, quotaJob(sync), safelists, whitelistJob(sync), listingJob(sync), searches];
  const checks = [...news, ...reconcileJobs(sync)];
  // In order of priority: a job runs only when none before it can.
  const foreground = [
    ...(['fresh', 'backfill', 'audit'] as const).map((lane) => scoreJob(sync, lane)),
    scanJob(sync, 'fresh'),
    walkJob(sync, 'fresh'),
    readJob(sync, 'fresh'),
    valuesJob(sync, 'fresh'),
  ];
  // These take turns.
  const backfill = [
    walkJob(sync, 'backfill'),
    readJob(sync, 'backfill'),
    scanJob(sync, 'backfill'),
    valuesJob(sync, 'backfill'),
  ];
  const background = [
    ...backfill,
    walkJob(sync, 'audit'),
    scanJob(sync, 'audit'),
    rescoreJob(sync),
    auditJob(sync),
    readJob(sync, 'audit'),
  ];

  let calls = 0;
  let auditLead = 0;
  let turn = 0;
  service.onCall((call) => {
    calls++;
    if (call.counted) allowance.spend(clock.now());
    if (call.outcome === 'ok') schedule.answered();
  });

  let applied: { definitions: string; done: Promise<void> } | undefined;
  /** Applies the settings at the start, and again whenever a command has changed a collection's. */
  async function start(): Promise<void> {
    const definitions = JSON.stringify((await readDefinitions(sync.store.read)).collections);
    if (applied?.definitions !== definitions) {
      const done = applySettings(sync, clock, !applied).catch((error: unknown) => {
        applied = undefined;
        throw error;
      });
      applied = { definitions, done };
    }
    return applied.done;
  }

  const hinted: Parameters<Pull['hint']>[] = [];
  /** Between steps, since a step writes back the reports and values that it read when it began. */
  async function takeHinted(): Promise<void> {
    for (let next = hinted[0]; next; next = hinted[0]) {
      const [hints, taken] = next;
      if (hints.lists) {
        schedule.hurry([enclaves, safelists]);
        // A hinted report may be in an enclave that is new.
        if (await schedule.isReady(enclaves)) await schedule.run(enclaves);
      }
      if (hints.values.length > 0) schedule.hurry([searches]);
      await takeHints(sync, hints);
      await sync.store.write(taken);
      hinted.shift();
    }
  }

  async function publishSome(signal?: AbortSignal): Promise<boolean> {
    const removing = await remove();
    return (await publish(signal)) || removing;
  }

  async function nextBackgroundJob(): Promise<Job | undefined> {
    let yielding: Job | undefined;
    for (let offset = 1; offset <= background.length; offset++) {
      const at = (turn + offset) % background.length;
      const job = background[at];
      if (!job || !(await schedule.isReady(job))) continue;
      if (job.lane === 'audit' && auditLead >= AUDIT_LEAD) yielding ??= job;
      else {
        turn = at;
        return job;
      }
    }
    if (yielding) auditLead = 0;
    return yielding;
  }

  /** Runs one step of the most pressing queued work, and says whether there was any. */
  async function work(): Promise<boolean> {
    for (const job of foreground) {
      if (!(await schedule.isReady(job))) continue;
      await schedule.run(job);
      return true;
    }
    const job = await nextBackgroundJob();
    if (!job) return false;
    const before = calls;
    await schedule.run(job);
    auditLead = Math.max(0, auditLead + (job.lane === 'audit' ? calls - before : before - calls));
    return true;
  }

  async function nextRunAt(): Promise<number> {
    let next = clock.now() + allowance.interval('listing', 1, clock.now());
    const idle: string[] = [];
    for (const job of [...checks, ...foreground, ...background]) {
      const readyAt = await schedule.readyAt(job);
      if (readyAt === undefined) idle.push(job.name);
      else next = Math.min(next, readyAt);
    }
    await schedule.forgive(idle);
    return Math.max(next, clock.now());
  }

  return {
    async runOnce(signal): Promise<number> {
      await start();
      const callsBefore = calls;
      for (let busy = true; busy && !signal?.aborted; ) {
        if (await followClockBack(sync, clock)) schedule.endWaits();
        schedule.refresh();
        await takeRefreshes(sync);
        await takeHinted();
        for (const job of checks)
          if (!signal?.aborted && (await schedule.isReady(job))) await schedule.run(job);
        busy = !signal?.aborted && (await work());
        busy =
          (await publishSome(signal)) || busy || (await endBackfill(sync, await schedule.state(), backfill));
      }
      if (calls !== callsBefore) await savePlan(sync);
      return nextRunAt();
    },
    async publishOnce(signal): Promise<void> {
      await start();
      while (!signal?.aborted && (await publishSome(signal)));
    },
    hint: (...given) => void hinted.push(given),
    hurry: (what) => schedule.hurry(what === 'news' ? news : checks),
  };
}

/** The configuration and the mappings take effect at once, whether or not the service can be reached. */
async function applySettings(sync: Sync, clock: WatchedClock, isFirst: boolean): Promise<void> {
  const { store, settings, allowance } = sync;
  clock.latest = Math.max(clock.latest, await timeReached(sync));
  await store.write(async (tx) => {
    await applyNeverPublish(tx, settings.neverPublish, clock.now());
    await applyEnclaves(tx, sync, await listEnclaves(tx), serviceNow(sync));
  });
  if (isFirst) allowance.restore((await readPullState(store.read, 'plan'))?.quotas ?? []);
  await loadActive(sync);
}

async function takeRefreshes({ store, clock }: Sync): Promise<void> {
  while (await hasRefreshRequests(store.read))
    await store.write(async (tx) => {
      const reports = (await takeRefreshRequests(tx)).map((report) => {
        const annotated = {
          ...report,
          progress: { ...report.progress, annotated: !report.facts?.own || undefined },
        };
        return toRead(annotated, NEEDS.detail | NEEDS.tags, 'fresh', clock.now());
      });
      await saveReports(tx, reports);
    });
}

/** Returns whether the backfill ended just now. Reports that wait for a retry do not keep it open. */
async function endBackfill(sync: Sync, state: PullState, jobs: readonly Job[]): Promise<boolean> {
  const { store, clock, logger } = sync;
  if (!state.backfill) return false;
  const unscored = await reportsDueAt(store.read, {
    stage: 'score',
    lane: 'backfill',
    collections: activeKeys(sync),
  });
  if (unscored !== undefined) return false;
  for (const job of jobs)
    if (((await job.dueAt(state)) ?? Number.POSITIVE_INFINITY) <= clock.now()) return false;
  await store.write((tx) => writePullState(tx, 'backfill', null));
  logger.info('backfill complete');
  return true;
}
