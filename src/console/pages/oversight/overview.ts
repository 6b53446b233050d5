import { mayRead, maySeeUnmarked } from '../../access/clearance.js';
import { ago, counted, number, span } from '../../formats/words.js';
import type { Counts } from '../../operations/status/census.js';
import { syncStateOf } from '../../operations/status/problems.js';
import { type CollectionStatus, type Status, sizeOf } from '../../operations/status/status.js';
import { listWarnings } from '../../store/sync/warnings.js';
import { gauge } from '../view/charts.js';
import { type Content, type Html, html } from '../view/html.js';
import { SYNC_STATES } from '../view/layout.js';
import { defangProse } from '../view/objects.js';
import { badge, card, emptyState, HIDDEN_TEXT, heading, table, when } from '../view/widgets.js';
import { collectionPath, type Page, type Visit } from '../visit.js';
import { addedChart, confidenceChart } from './overview-charts.js';

const CENSUS_PATIENCE_MS = 500;
const WARNINGS_SHOWN = 10;

export async function overviewPage(visit: Visit): Promise<Page> {
  const { status } = visit;
  const counts = await visit.census.read(CENSUS_PATIENCE_MS);
  const body = html`${heading('Overview')}
    <div class="tiles">${syncTile(status)}${sizeTile(visit, counts)}${quotaTile(status)}${outboxTile(status)}</div>
    ${counts && html`<div class="split wide-first">${addedChart(visit, counts)}${confidenceChart(visit, counts)}</div>`}
    ${collectionsCard(visit, counts)}
    ${await warningsCard(visit)}`;
  return { title: 'Overview', section: '/', body, live: true };
}

function tile(name: string, figure: Content, detail: Content, tone = ''): Html {
  return html`<section class="card tile"><h2>${name}</h2><p class="figure ${tone}">${figure}</p>${detail}</section>`;
}

function syncTile(status: Status): Html {
  const { now, sync } = status;
  const { label, tone } = SYNC_STATES[syncStateOf(status)];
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
    html`<p>and ${counted(total('report'), 'report')}</p><p>in ${counted(sizes.length, 'enclave')}</p>`,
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

function collectionsCard(visit: Visit, counts: Counts | undefined): Html {
  const { status, caller, href, now } = visit;
  if (status.collections.length === 0) {
    const advice = html`Each enclave that the bridge's user may read becomes one. If none appears, run <code>enclave-bridge doctor</code>.`;
    return card('Collections', emptyState('No collections yet', advice));
  }
  const rows = status.collections.map((each) => {
    const { collection } = each;
    const size = counts && sizeOf(counts.get(collection.key), collection, caller.maxTlp);
    const title = html`<bdi>${collection.title}</bdi>`;
    return [
      html`${mayRead(caller, collection) ? html`<a class="name" href="${href(collectionPath(collection))}">${title}</a>` : title}
        ${collection.kind === 'view' && badge('view')}`,
      freshness(status, each),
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

function freshness(status: Status, { standing, backfilling }: CollectionStatus): Html {
  if (standing === 'lost') return badge('Access lost', 'error');
  if (standing !== 'synced') return badge(standing === 'hidden' ? 'Not exposed' : 'Write only');
  const { backfill, listedAt } = status.sync;
  const { label, tone } = SYNC_STATES[syncStateOf(status)];
  if (tone === 'error')
    return badge(listedAt === null ? 'Never synced' : `Stale for ${span(status.now - listedAt)}`, tone);
  if (!backfilling || !backfill) return badge(label, tone);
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
