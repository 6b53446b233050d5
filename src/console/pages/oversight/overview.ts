import { mayRead, maySeeUnmarked } from '../../../access/clearance.js';
import { ago, counted, number, span } from '../../../formats/words.js';
import type { Counts } from '../../../operations/status/census.js';
import { syncStateOf } from '../../../operations/status/problems.js';
import type { CollectionStatus, Status } from '../../../operations/status/status.js';
import { sizeOf } from '../../../operations/status/status.js';
import type { Collection } from '../../../store/collections.js';
import { isRemovedView } from '../../../store/collections.js';
import { isLoading } from '../../../store/facts/backlog.js';
import { listWarnings } from '../../../store/sync/warnings.js';
import { gauge } from '../../view/charts.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { overallState, SYNC_STATES } from '../../view/layout.js';
import { defangProse } from '../../view/objects.js';
import {
  badge,
  capitalised,
  card,
  emptyState,
  HIDDEN_TEXT,
  heading,
  table,
  tile,
  when,
} from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { CENSUS_PATIENCE_MS, collectionPath } from '../../visit.js';
import { homePage } from './home.js';
import { addedChart, confidenceChart } from './overview-charts.js';

const WARNINGS_SHOWN = 10;

export async function overviewPage(visit: Visit): Promise<Page> {
  if (!visit.caller.operator) return homePage(visit);
  const { status } = visit;
  const counts = await visit.census.read(CENSUS_PATIENCE_MS);
  const body = html`${heading('Overview')}
    <div class="tiles">${syncTile(status)}${sizeTile(visit, counts)}${quotaTile(status)}${outboxTile(status)}</div>
    ${counts && html`<div class="split wide-first">${addedChart(visit, counts)}${confidenceChart(visit, counts)}</div>`}
    ${await collectionsCard(visit, counts)}
    ${await warningsCard(visit)}`;
  return { title: 'Overview', section: '/', body, live: 15 };
}

function syncTile(status: Status): Html {
  const { now, sync } = status;
  const { label, tone } = overallState(status);
  const detail = html`<p>${sync.listedAt === null ? 'Not checked yet' : html`Checked ${when(sync.listedAt, now)}`}${sync.plan && `, every ${span(sync.plan.syncInterval)}`}</p>
    <p>${sync.reconciledAt === null ? 'Not reconciled yet' : html`Reconciled ${when(sync.reconciledAt, now)}`}</p>`;
  return tile('Sync', label, detail, tone);
}

function sizeTile({ collections, caller }: Visit, counts: Counts | undefined): Html {
  if (!counts)
    return tile('Indicators', 'Counting…', html`<p>The first count of a large ledger takes a while.</p>`);
  const sizes = collections
    .filter(({ kind }) => kind !== 'view')
    .map((each) => sizeOf(counts.get(each.key), each, caller.maxTlp));
  const total = (kind: 'indicator' | 'report'): number => sizes.reduce((sum, size) => sum + size[kind], 0);
  return tile(
    'Indicators',
    number(total('indicator')),
    html`<p>and ${counted(total('report'), 'report')}</p><p>in ${counted(sizes.length, 'collection')}${caller.maxTlp !== 'red' && ', within your ceiling'}</p>`,
  );
}

function quotaTile({ quotas, sync, now }: Status): Html {
  const [quota] = quotas.toSorted((a, b) => b.window - a.window);
  if (!quota)
    return tile(
      'Quota',
      sync.plan ? 'No limit' : 'Unknown',
      html`<p>${sync.plan ? 'The service states no quota.' : 'The service has not answered yet.'}</p>`,
    );
  const { used, max, forecast, resetAt } = quota;
  const tone = used >= max ? 'error' : (forecast ?? 0) > max ? 'warning' : '';
  let outlook = forecast === null ? 'Too early for a forecast' : `On course for ${number(forecast)}`;
  if (tone === 'warning') outlook = 'On course to run out, so sync slows';
  if (tone === 'error') outlook = 'Used up';
  return tile(
    'Quota',
    html`${number(used)} <small>of ${number(max)} calls</small>`,
    html`${gauge(`${used} of ${max} calls used`, used / max, (forecast ?? 0) / max, tone)}<p>${outlook}</p><p>Resets ${ago(resetAt, now)}</p>`,
  );
}

function outboxTile({ outbox: { depth, oldestQueuedAt, failures }, now }: Status): Html {
  return tile(
    'Outbox',
    html`${number(depth)} <small>waiting</small>`,
    html`<p>${oldestQueuedAt === null ? 'Nothing waits for the service' : `The oldest has waited ${span(now - oldestQueuedAt)}`}</p>
      <p>${failures === 0 ? 'None' : number(failures)} refused</p>`,
  );
}

async function collectionsCard(visit: Visit, counts: Counts | undefined): Promise<Html> {
  const { status, caller, href, now } = visit;
  if (status.collections.length === 0) {
    const advice = html`Each enclave that the bridge's user may read becomes one. If none appears, run <code>enclave-bridge doctor</code>.`;
    return card('Collections', emptyState('No collections yet', advice));
  }
  const loading = new Set<number>();
  for (const { key, kind } of visit.collections)
    if (kind === 'enclave' && (await isLoading(visit.db, key))) loading.add(key);
  const rows = status.collections
    .filter(({ collection }) => !isRemovedView(collection))
    .map((each) => {
      const { collection } = each;
      const size = counts && sizeOf(counts.get(collection.key), collection, caller.maxTlp);
      const title = html`<bdi>${collection.title}</bdi>`;
      return [
        html`${mayRead(caller, collection) ? html`<a class="name" href="${href(collectionPath(collection))}">${title}</a>` : title}`,
        html`${freshness(status, each, loading.has(collection.key))} ${size?.indicator === 0 && hidesIndicators(visit, counts, collection) && badge('Above your ceiling', 'warning')}`,
        ...(['indicator', 'report', 'other', 'revoked'] as const).map((kind) =>
          size ? number(size[kind]) : '…',
        ),
        when(each.changedAt, now),
      ];
    });
  return card(
    'Collections',
    table(['Collection', 'State', '#Indicators', '#Reports', '#Other', '#Revoked', '#Last change'], rows),
  );
}

function hidesIndicators({ caller }: Visit, counts: Counts | undefined, collection: Collection): boolean {
  return caller.maxTlp !== 'red' && sizeOf(counts?.get(collection.key), collection, 'red').indicator > 0;
}

function freshness(
  status: Status,
  { collection, standing, backfilling }: CollectionStatus,
  isUnderWay: boolean,
): Html {
  if (standing === 'lost') return badge('Access lost', 'error');
  if (standing !== 'synced') return badge(standing === 'hidden' ? 'Not exposed' : 'Write only');
  // The service's state says nothing of these.
  if (collection.kind !== 'enclave') return badge(capitalised(collection.kind));
  const { backfill, listedAt } = status.sync;
  const { label, tone } = SYNC_STATES[syncStateOf(status)];
  if (tone === 'error')
    return badge(listedAt === null ? 'Never synced' : `Stale for ${span(status.now - listedAt)}`, tone);
  if (!backfilling || !backfill) return isUnderWay ? badge('Loading') : badge(label, tone);
  const left = backfill.remainingMs !== null && `, about ${span(backfill.remainingMs)} left`;
  return html`<div class="backfill">Backfill ${Math.floor(backfill.done * 100)}%${left}${gauge('Backfill', backfill.done)}</div>`;
}

async function warningsCard({ db, caller, now }: Visit): Promise<Content> {
  const warnings = await listWarnings(db, WARNINGS_SHOWN);
  const rows = warnings.map(({ code, message, count, lastAt }) => [
    badge(code, 'warning'),
    maySeeUnmarked(caller) ? defangProse(message) : HIDDEN_TEXT,
    number(count),
    when(lastAt, now),
  ]);
  return rows.length > 0 && card('Notes from sync', table(['Kind', 'Message', '#Times', '#Last'], rows));
}
