import { HOUR, MINUTE } from '../../clock/duration.js';
import { ago, counted, number, span } from '../../formats/words.js';
import type { Waiting } from '../../store/review/items.js';
import { HEARTBEAT_INTERVAL } from '../../store/sync/heartbeat.js';
import type { SyncStatus } from '../../store/sync/status.js';
import { defang } from '../../values/fang.js';
import type { ViewGuards } from '../guards.js';
import type { SourceProblem } from '../sources/health.js';
import { sourceProblems } from '../sources/health.js';
import type { Status } from './status.js';

const HEARTBEAT_SILENCE = 8 * HEARTBEAT_INTERVAL;
const LONGEST_OUTBOX_WAIT = HOUR / 4;
/** The jobs without which nothing new is seen. */
const WATCHING_JOBS = ['listing', 'enclaves'];

/** `stopped`, `failing` and `stale` all mean that silence in a collection proves nothing. */
export type SyncState = 'current' | 'starting' | 'stopped' | 'failing' | 'stale';

export interface Problem {
  readonly code:
    | `sync-${'stopped' | 'failing' | 'stale' | 'degraded'}`
    | 'quota-spent'
    | 'enclave-lost'
    | 'revocations-held'
    | 'outbox-stuck'
    | 'pushes-refused'
    | 'pushes-failed'
    | 'pushes-guarded'
    | 'review-waiting'
    | 'view-unguarded'
    | SourceProblem['code']
    | 'webhook-failing'
    | 'markings-unread';
  readonly severity: 'error' | 'warning';
  readonly summary: string;
  readonly advice: string;
  /** In the words of the service or of intake, which may quote anything. */
  readonly cause?: string | undefined;
}

export function blindingFailure({ failures }: SyncStatus): SyncStatus['failures'][number] | undefined {
  return failures.find(({ job }) => WATCHING_JOBS.includes(job));
}

export function syncStateOf({ now, heartbeatAt, sync, collections }: Status): SyncState {
  if (heartbeatAt === null || now - heartbeatAt > HEARTBEAT_SILENCE) return 'stopped';
  if (blindingFailure(sync)) return 'failing';
  if (sync.listedAt === null) return 'starting';
  // With nothing to read there are no listings.
  if (!collections.some(({ standing }) => standing === 'synced')) return 'current';
  return now - sync.listedAt > 3 * (sync.plan?.syncInterval ?? MINUTE) + MINUTE ? 'stale' : 'current';
}

/** What an operator should know of, the worst first. */
export function problemsOf(status: Status): Problem[] {
  return [
    ...syncProblems(status),
    ...queueProblems(status),
    ...intakeProblems(status),
    ...safetyProblems(status),
    ...sourceProblems(status.sources, status.now),
  ].sort((a, b) => a.severity.localeCompare(b.severity));
}

function* syncProblems(status: Status): Generator<Problem> {
  const { now, heartbeatAt, sync, quotas } = status;
  const state = syncStateOf(status);
  const served =
    sync.listedAt === null
      ? 'Nothing has been read from the service yet.'
      : `Pollers get what was known ${span(now - sync.listedAt)} ago.`;
  const failure = blindingFailure(sync) ?? sync.failures[0];

  if (state === 'stopped') {
    yield {
      code: 'sync-stopped',
      severity: 'error',
      summary:
        heartbeatAt === null ? 'No server is syncing' : `No server has synced for ${span(now - heartbeatAt)}`,
      advice: `${served} Start the server, or read its log.`,
    };
  } else if (state === 'failing' && failure) {
    yield {
      code: 'sync-failing',
      severity: 'error',
      summary: `The service has not been readable for ${span(now - failure.since)}`,
      advice: `${served} The bridge keeps trying. To look for the cause, run enclave-bridge doctor.`,
      cause: failure.message,
    };
  } else if (state === 'stale') {
    yield {
      code: 'sync-stale',
      severity: 'error',
      summary: 'The check for new reports is overdue',
      advice: served,
    };
  }
  if (failure && state !== 'failing' && state !== 'stopped') {
    yield {
      code: 'sync-degraded',
      severity: 'warning',
      summary: `Part of the sync has been failing for ${span(now - failure.since)}`,
      advice: `Changes may arrive late. Failing: ${sync.failures.map(({ job }) => job).join(', ')}.`,
      cause: failure.message,
    };
  }
  const spent = quotas.find(({ used, max, window }) => used >= max && window > MINUTE);
  if (spent) {
    yield {
      code: 'quota-spent',
      severity: 'error',
      summary: "The service's quota is used up",
      advice: `Nothing is read or delivered until it resets in ${span(spent.resetAt - now)}.`,
    };
  }
  for (const { collection } of status.collections.filter(({ standing }) => standing === 'lost')) {
    yield {
      code: 'enclave-lost',
      severity: 'warning',
      summary: `The bridge can no longer read the enclave ${collection.title}`,
      advice: "It gets no news. Check the rights of the bridge's user in the service.",
    };
  }
}

function* queueProblems({ now, held, outbox }: Status): Generator<Problem> {
  for (const { title } of held) {
    yield {
      code: 'revocations-held',
      severity: 'warning',
      summary: `A mass revocation in ${title} waits for approval`,
      advice: 'Most of it has gone from the service, and is still being served.',
    };
  }
  if (outbox.oldestQueuedAt !== null && now - outbox.oldestQueuedAt > LONGEST_OUTBOX_WAIT) {
    yield {
      code: 'outbox-stuck',
      severity: 'warning',
      summary: `A push has waited ${span(now - outbox.oldestQueuedAt)} for the service`,
      advice: 'It is safe on disk, and the bridge keeps trying.',
    };
  }
  if (outbox.failures > 0) {
    yield {
      code: 'pushes-refused',
      severity: 'warning',
      summary: `The service refused ${outbox.failures === 1 ? 'a push' : `${outbox.failures} pushes`}`,
      advice: 'Retry once the cause is mended, or drop what is not wanted.',
    };
  }
}

const TROUBLES = [
  {
    kind: 'failed',
    code: 'pushes-failed',
    fate: 'failed at intake',
    advice: 'Tell the partner, whose platform may never read a status.',
  },
  {
    kind: 'guarded',
    code: 'pushes-guarded',
    fate: 'hit a guard',
    advice:
      'Views with guards leave such values out; those who poll the collection itself get them. Tell the partner.',
  },
  {
    kind: 'unread-marking',
    code: 'markings-unread',
    fate: 'counted as TLP:RED for a marking that the bridge cannot read',
    advice: 'Ask the partner for a standard marking, or for the definition, and for a new version.',
  },
] as const;

function* intakeProblems({ troubles }: Status): Generator<Problem> {
  for (const { kind, code, fate, advice } of TROUBLES) {
    const recent = troubles.filter((trouble) => trouble.kind === kind);
    const [latest] = recent;
    if (!latest) continue;
    const count = recent.reduce((sum, trouble) => sum + trouble.count, 0);
    yield {
      code,
      severity: 'warning',
      summary: `${counted(count, 'pushed object')} ${fate}`,
      advice: `${advice} This clears a day after the last.`,
      cause: `From ${latest.account} in ${latest.collection}: ${latest.example}`,
    };
  }
}

function* safetyProblems({ now, review, guarded, webhookError }: Status): Generator<Problem> {
  if (review.oldestAt !== null) {
    yield {
      code: 'review-waiting',
      severity: 'warning',
      summary: `Waiting for review: ${describeWaiting(review)}`,
      advice: `The oldest came ${ago(review.oldestAt, now)}. See: review list`,
    };
  }
  for (const view of guarded.filter(({ enforced }) => !enforced)) {
    yield {
      code: 'view-unguarded',
      severity: 'warning',
      summary: `The view ${view.view} has no guards, and serves ${counted(view.count, 'indicator')} that they would take out`,
      advice: `It is from an earlier release. \`guard list\` shows them all, and \`view set ${view.view} --guards\` takes them out and gives the rest a lifetime.`,
      cause: describeGuarded(view),
    };
  }
  if (webhookError !== null) {
    yield {
      code: 'webhook-failing',
      severity: 'warning',
      summary: 'The webhook cannot be delivered',
      advice: 'The bridge keeps trying. Check webhook-url.',
      cause: webhookError,
    };
  }
}

export function describeWaiting({ submissions, objects, falsePositives }: Omit<Waiting, 'oldestAt'>): string {
  return [
    submissions > 0 && `${counted(submissions, 'submission')} of ${counted(objects, 'object')}`,
    falsePositives > 0 && counted(falsePositives, 'false positive'),
  ]
    .filter(Boolean)
    .join(', and ');
}

export function describeGuarded({ guarded, count }: ViewGuards): string {
  const told = guarded.map(({ value, reason }) => `${defang(value)} (${reason})`);
  return `${told.join(', ')}${count > told.length ? `, and ${number(count - told.length)} more` : ''}`;
}
