import { type Request, type RequestHandler, type Response, Router } from 'express';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Access } from '../access/access.js';
import { parseAuthorization } from '../access/credentials.js';
import { challenge } from '../access/refusal.js';
import type { Clock } from '../clock/clock.js';
import type { SourceHealth } from '../operations/sources/health.js';
import type { Census } from '../operations/status/census.js';
import { problemsOf, syncStateOf } from '../operations/status/problems.js';
import { readStatus, type Status, sizeOf } from '../operations/status/status.js';
import { hashSecret, secretMatches } from '../secrets/secret.js';
import type { TlpLevel } from '../stix/tlp.js';
import { listAccounts } from '../store/accounts/accounts.js';
import { listPollPositions } from '../store/audit/positions.js';
import type { Db } from '../store/store.js';

const CENSUS_PATIENCE_MS = 2000;
const TAXII_PATH = /^\/intel\/(?:collections\/[^/]+\/(objects|manifest)|(collections|status))\b/;
const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'DELETE'];

export interface MetricsParts {
  db: Db;
  access: Pick<Access, 'authenticate'>;
  census: Census;
  clock: Clock;
  /** Lets a scraper in without an operator's account. */
  token: string | undefined;
}

type Sample = readonly [value: number | null | undefined, labels?: Record<string, string>];
type Define = (name: string, help: string, samples: readonly Sample[]) => void;

let processRegistry: Registry | undefined;

/** `observe` times every request that passes through it, and `router` answers `/metrics`. */
export function createMetrics(parts: MetricsParts): { observe: RequestHandler; router: Router } {
  const requests = new Registry();
  const durations = new Histogram({
    name: 'bridge_http_request_duration_seconds',
    help: 'Time taken to answer requests',
    labelNames: ['route', 'method', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [requests],
  });

  const observe: RequestHandler = (request, response, next) => {
    const method = METHODS.includes(request.method) ? request.method : 'other';
    const route = routeOf(request.url);
    const started = performance.now();
    response.on('finish', () =>
      durations.observe({ route, method, status: response.statusCode }, (performance.now() - started) / 1000),
    );
    next();
  };

  const router = Router().get('/metrics', async (request, response) => {
    const ceiling = await admit(parts, request, response);
    if (!ceiling) {
      response.status(403).type('text').send('Metrics are for operators, and for the metrics token.\n');
      return;
    }
    // Begun at the first scrape, since its probes cost a little all the time.
    if (!processRegistry) {
      processRegistry = new Registry();
      collectDefaultMetrics({ register: processRegistry });
    }
    const registry = Registry.merge([await readGauges(parts, ceiling), requests, processRegistry]);
    response.set({ 'Content-Type': registry.contentType, 'Cache-Control': 'no-store' });
    response.end(await registry.metrics());
  });
  return { observe, router };
}

/** The ceiling under which objects are counted, or undefined for an account that is no operator. */
async function admit(
  { access, token }: MetricsParts,
  request: Request,
  response: Response,
): Promise<TlpLevel | undefined> {
  const header = request.headers.authorization ?? '';
  // A token may hold a colon, which would be read as the end of a name.
  const given = /^bearer +(\S+)$/i.exec(header)?.[1] ?? parseAuthorization(header)?.secret;
  if (token && given && secretMatches(given, hashSecret(token))) return 'red';
  const caller = await access.authenticate(request, response);
  if (caller.anonymous) throw challenge(response, "Send an operator's credentials or the metrics token.");
  return caller.operator ? caller.maxTlp : undefined;
}

/** One of a few fixed names, so that callers cannot add series. */
function routeOf(url: string): string {
  const [, page, resource] = TAXII_PATH.exec(url) ?? [];
  const top = /^\/(taxii2|intel|values|lists|misp|console|healthz|readyz|metrics|api|oauth)\b/.exec(url)?.[1];
  return page ?? resource ?? top ?? 'other';
}

async function readGauges({ db, clock, census }: MetricsParts, ceiling: TlpLevel): Promise<Registry> {
  const registry = new Registry();
  const define: Define = (name, help, samples) => {
    const known = samples.filter(([value]) => typeof value === 'number');
    // Left out, and not zero, while it is unknown.
    if (known.length === 0) return;
    const labelNames = Object.keys(known[0]?.[1] ?? {});
    const gauge = new Gauge({ name: `bridge_${name}`, help, labelNames, registers: [registry] });
    for (const [value, labels = {}] of known) gauge.set(labels, Number(value));
  };
  const counts = await census.read(CENSUS_PATIENCE_MS);
  const status = await readStatus(db, clock.now());
  defineSync(define, status);
  defineQueues(define, status);
  defineSources(define, status);

  const collections = status.collections.map(({ collection }) => collection);
  define(
    'collection_objects',
    'Objects that a collection serves',
    (counts ? collections : []).flatMap((collection) =>
      Object.entries(sizeOf(counts?.get(collection.key), collection, ceiling)).map(
        ([kind, count]): Sample => [count, { collection: collection.alias, kind }],
      ),
    ),
  );
  const aliases = new Map(collections.map(({ id, alias }) => [id, alias]));
  const enabled = new Set((await listAccounts(db)).flatMap(({ id, disabled }) => (disabled ? [] : id)));
  define(
    'last_poll_timestamp_seconds',
    "When an account last polled a collection's objects",
    (await listPollPositions(db))
      .filter(({ accountId }) => enabled.has(accountId))
      .map(({ account, collectionId, polledAt }) => [
        seconds(polledAt),
        { account, collection: aliases.get(collectionId) ?? collectionId },
      ]),
  );
  return registry;
}

function defineSync(define: Define, status: Status): void {
  const { sync, heartbeatAt, quotas, collections } = status;
  const problems = problemsOf(status);
  define('sync_up', '1 while the check for new reports works and is on time', [
    [Number(syncStateOf(status) === 'current')],
  ]);
  define('sync_last_success_timestamp_seconds', 'When the service was last checked for new reports', [
    [seconds(sync.listedAt)],
  ]);
  define('sync_interval_seconds', 'Time between those checks, as stretched to fit the quota', [
    [seconds(sync.plan?.syncInterval)],
  ]);
  define('sync_heartbeat_timestamp_seconds', 'When the syncing process last showed itself', [
    [seconds(heartbeatAt)],
  ]);
  define('sync_failing_jobs', 'Sync jobs whose last attempt failed', [[sync.failures.length]]);
  define('reconcile_last_success_timestamp_seconds', 'When the last search for deletions ended', [
    [seconds(sync.reconciledAt)],
  ]);
  define('backfill_progress_ratio', 'How much of the backfill is done', [
    [sync.backfill?.done ?? (sync.listedAt === null ? 0 : 1)],
  ]);
  define(
    'problems',
    'Problems that the status command lists',
    ['error', 'warning'].map((severity) => [
      problems.filter((each) => each.severity === severity).length,
      { severity },
    ]),
  );
  for (const [name, field, help] of [
    ['quota_used_calls', 'used', "Calls used of the service's quota"],
    ['quota_limit_calls', 'max', "Calls that the service's quota allows"],
  ] as const) {
    define(
      name,
      help,
      quotas.map((quota) => [quota[field], { window_seconds: String(quota.window / 1000) }]),
    );
  }
  define(
    'collection_last_change_timestamp_seconds',
    'When a version was last added to a collection',
    collections.map(({ collection, changedAt }) => [seconds(changedAt), { collection: collection.alias }]),
  );
}

function defineQueues(define: Define, { now, outbox, held, review, guarded }: Status): void {
  define('review_items', 'Items that wait for a reviewer', [
    [review.submissions, { kind: 'submission' }],
    [review.falsePositives, { kind: 'false-positive' }],
  ]);
  define('review_held_objects', 'Objects in the submissions that wait', [[review.objects]]);
  define('review_oldest_age_seconds', 'How long the oldest item has waited', [
    [seconds(Math.max(0, now - (review.oldestAt ?? now)))],
  ]);
  define(
    'guarded_indicators',
    'Indicators that the guards keep out of a view, or would if they were on',
    guarded.map(({ view, count, enforced }) => [count, { view, enforced: String(enforced) }]),
  );
  define('outbox_depth', 'Upstream reports that wait to be written', [[outbox.depth]]);
  define('outbox_oldest_age_seconds', 'How long the oldest of them has waited', [
    [seconds(Math.max(0, now - (outbox.oldestQueuedAt ?? now)))],
  ]);
  define('outbox_failures', 'Deliveries that the service refused, and that wait for an operator', [
    [outbox.failures],
  ]);
  define('held_revocations', 'Collections in which a mass revocation waits for approval', [[held.length]]);
}

function defineSources(define: Define, { sources }: Status): void {
  const each = (read: (source: SourceHealth) => number | undefined): Sample[] =>
    sources.map((source) => [read(source), { source: source.name }]);
  define(
    'source_up',
    "0 while a source's last poll has failed",
    each(({ failure }) => Number(!failure)),
  );
  define(
    'source_last_success_timestamp_seconds',
    'When it was last read',
    each(({ succeededAt }) => seconds(succeededAt)),
  );
  define(
    'source_last_change_timestamp_seconds',
    'When it last brought a change',
    each(({ changedAt }) => seconds(changedAt)),
  );
  define(
    'source_held_withdrawals',
    'Objects that it has dropped, and whose revocation waits for approval',
    each(({ held }) => held?.gone ?? 0),
  );
}

function seconds(ms: number | null | undefined): number | undefined {
  return typeof ms === 'number' ? ms / 1000 : undefined;
}
