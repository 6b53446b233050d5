import type { Command } from 'commander';
import { systemClock } from '../clock/clock.js';
import { formatDuration } from '../clock/duration.js';
import { ago, counted, isoTime, number } from '../formats/words.js';
import { timesOf } from '../operations/sources/health.js';
import { type Counts, createCensus } from '../operations/status/census.js';
import { describeGuarded, describeWaiting, problemsOf, syncStateOf } from '../operations/status/problems.js';
import { readStatus, type Status, sizeOf } from '../operations/status/status.js';
import { listWarnings, type SyncWarning } from '../store/sync/warnings.js';
import { columns, print, withStore } from './command.js';
import { EXIT } from './exit.js';
import { describeBackfill } from './sync/progress.js';

const WARNINGS_SHOWN = 10;

export function showStatus(command: Command): Promise<void> {
  return withStore(command, async ({ read: db }) => {
    const counts = await createCensus(db).read();
    const status = await readStatus(db, systemClock.now());
    const warnings = await listWarnings(db);
    print(command, dataOf(status, counts, warnings), [
      ...summaryLines(status),
      ...collectionLines(status, counts),
      ...attentionLines(status, warnings),
    ]);
    if (problemsOf(status).length > 0) process.exitCode = EXIT.negative;
  });
}

function dataOf(status: Status, counts: Counts | undefined, warnings: readonly SyncWarning[]): object {
  const { sync, outbox, quotas, collections } = status;
  const problems = problemsOf(status);
  return {
    ok: problems.length === 0,
    problems,
    sync: {
      state: syncStateOf(status),
      checkedAt: isoTime(sync.listedAt),
      intervalMs: sync.plan?.syncInterval ?? null,
      safelistsCheckedAt: isoTime(sync.safelistsCheckedAt),
      reconciledAt: isoTime(sync.reconciledAt),
      heartbeatAt: isoTime(status.heartbeatAt),
      backfill: sync.backfill,
      serviceLacks: sync.plan?.lacks ?? [],
    },
    quotas: quotas.map(({ used, max, window, resetAt, forecast }) => ({
      used,
      max,
      forecast,
      windowMs: window,
      resetAt: isoTime(resetAt),
    })),
    outbox: { ...outbox, oldestQueuedAt: isoTime(outbox.oldestQueuedAt) },
    review: { ...status.review, oldestAt: isoTime(status.review.oldestAt) },
    guarded: status.guarded,
    sources: status.sources.map((source) => ({ ...source, ...timesOf(source) })),
    collections: collections.map(({ collection, standing, backfilling, changedAt }) => ({
      id: collection.id,
      alias: collection.alias,
      title: collection.title,
      standing,
      backfilling,
      changedAt: isoTime(changedAt),
      objects: sizeOf(counts?.get(collection.key), collection, 'red'),
    })),
    warnings: warnings.map((each) => ({
      ...each,
      firstAt: isoTime(each.firstAt),
      lastAt: isoTime(each.lastAt),
    })),
  };
}

function summaryLines(status: Status): string[] {
  const { now, sync, quotas, outbox } = status;
  const every = sync.plan ? `, every ${formatDuration(sync.plan.syncInterval)}` : '';
  const oldest =
    outbox.oldestQueuedAt === null ? '' : `, the oldest queued ${ago(outbox.oldestQueuedAt, now)}`;
  return columns([
    ['Sync', `${syncStateOf(status)}; checked ${ago(sync.listedAt, now)}${every}`],
    ['Reconciled', ago(sync.reconciledAt, now)],
    ...(sync.backfill ? [['Backfill', describeBackfill(sync.backfill)]] : []),
    ...quotas.map(({ used, max, window, resetAt, forecast }) => [
      'Quota',
      `${number(used)} of ${number(max)} calls in ${formatDuration(window)}; resets ${ago(resetAt, now)}` +
        (forecast === null ? '' : `, at this pace with ${number(Math.min(forecast, max))} used`),
    ]),
    ['Outbox', `${number(outbox.depth)} waiting${oldest}; ${number(outbox.failures)} refused`],
    ['Review', describeWaiting(status.review) || 'nothing waits'],
    ...status.sources.map(({ name, health, succeededAt }) => [
      'Source',
      `${name}: ${health}; read ${ago(succeededAt, now)}`,
    ]),
  ]);
}

function collectionLines({ now, collections }: Status, counts: Counts | undefined): string[] {
  if (collections.length === 0) return ['', 'There are no collections yet.'];
  const rows = collections.map(({ collection, standing, backfilling, changedAt }) => [
    collection.alias,
    ...Object.values(sizeOf(counts?.get(collection.key), collection, 'red')).map(number),
    ago(changedAt, now),
    backfilling ? 'backfilling' : standing === 'synced' ? '' : standing,
  ]);
  return [
    '',
    ...columns([['COLLECTION', 'INDICATORS', 'REPORTS', 'OTHER', 'REVOKED', 'LAST CHANGE'], ...rows]),
  ];
}

function attentionLines(status: Status, warnings: readonly SyncWarning[]): string[] {
  const problems = problemsOf(status).flatMap(({ severity, summary, advice, cause }) => [
    `${severity}: ${summary}. ${advice}`,
    ...(cause ? [`  Cause: ${cause}`] : []),
  ]);
  const more = warnings.length > WARNINGS_SHOWN ? ['note: --json lists more notes.'] : [];
  const notes = warnings.slice(0, WARNINGS_SHOWN).map(({ message }) => `note: ${message}`);
  const guarded = status.guarded
    .filter(({ enforced }) => enforced)
    .map(
      (view) =>
        `note: Guards keep ${counted(view.count, 'indicator')} out of ${view.view}: ${describeGuarded(view)}.`,
    );
  return [
    '',
    ...(problems.length > 0 ? problems : ['Nothing needs attention.']),
    ...guarded,
    ...notes,
    ...more,
  ];
}
