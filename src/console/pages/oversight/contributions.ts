import { setTimeout } from 'node:timers/promises';
import { DAY, MINUTE, SECOND } from '../../../clock/duration.js';
import { UserError } from '../../../errors/user-error.js';
import { csvLine } from '../../../formats/csv.js';
import { clip, number } from '../../../formats/words.js';
import type { Contribution } from '../../../operations/contributions.js';
import {
  contributionTable,
  reportContributions,
  requireOversight,
} from '../../../operations/contributions.js';
import type { Store } from '../../../store/store.js';
import type { Bar } from '../../view/charts.js';
import { rankChart } from '../../view/charts.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { card, emptyState, heading, linkButton, switcher, table, when } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { numberField } from '../../visit.js';

const PERIODS = [7, 30, 90, 365];
const PATIENCE_MS = 120;
const REUSED_FOR_MS = 5 * MINUTE;
const BARS = 12;

interface Reckoning {
  readonly days: number;
  readonly at: number;
  readonly work: Promise<unknown>;
  rows?: Contribution[];
  error?: unknown;
  /** A time of `performance.now()`. Infinite while it runs. */
  reusedUntil: number;
}

/** By database. A large ledger takes many seconds, so one is worked out at a time, and outlives the request for it. */
const reckonings = new WeakMap<Store, Reckoning[]>();

async function reckon(visit: Visit): Promise<Reckoning | undefined> {
  requireOversight(visit.operator);
  const { store, operator, clock, now } = visit;
  const days = PERIODS.find((each) => each === numberField(visit, 'days')) ?? 30;
  const known = (reckonings.get(store) ?? []).filter(({ reusedUntil }) => reusedUntil > performance.now());
  let own = known.find((each) => each.days === days);
  if (!own && known.every(({ rows, error }) => rows || error)) {
    const began = performance.now();
    const work = reportContributions({ store, operator, clock }, now - days * DAY, now + SECOND).then(
      (rows) =>
        Object.assign(fresh, {
          rows,
          reusedUntil: performance.now() - began > PATIENCE_MS ? performance.now() + REUSED_FOR_MS : 0,
        }),
      (error: unknown) => Object.assign(fresh, { error, reusedUntil: performance.now() + 5 * SECOND }),
    );
    const fresh: Reckoning = { days, at: now, work, reusedUntil: Number.POSITIVE_INFINITY };
    reckonings.set(store, [...known, fresh]);
    own = fresh;
  }
  await Promise.race([own?.work, setTimeout(PATIENCE_MS)]);
  if (own?.error) throw own.error;
  return own;
}

export async function contributionsPage(visit: Visit): Promise<Page> {
  const { href, now } = visit;
  const { rows, at, days = numberField(visit, 'days') ?? 30 } = (await reckon(visit)) ?? {};
  const periods = switcher(
    'Period',
    PERIODS.map((each) => ({
      name: `${each} days`,
      address: href('/contributions', { days: each }),
      isCurrent: each === days,
    })),
  );
  const top = heading(
    'Contributions',
    html`What each organisation gave and fetched${rows && html`, as counted ${when(at, now)}`}.`,
    periods,
  );
  const page = { title: 'Contributions', section: '/contributions' };
  if (!rows) {
    const waiting = emptyState(
      'Counting…',
      html`A large ledger takes a while. <a href="${href('/contributions', { days })}">Look again</a>.`,
    );
    return { ...page, live: 2, body: html`${top}<section class="card">${waiting}</section>` };
  }
  const chart = (title: string, bars: Omit<Bar, 'tick'>[], legend: Content): Html => {
    const filled = bars.filter(({ parts }) => parts.some(({ value }) => value > 0)).slice(0, BARS);
    return card(
      title,
      filled.length > 0
        ? html`${rankChart(filled)}<p class="legend">${legend}</p>`
        : emptyState('None in this period'),
    );
  };
  const given = rows.map(({ organisation, contributed, unique }) => ({
    name: organisation,
    parts: [
      { series: 'added', noun: 'unique', value: unique },
      { series: 'band-2', noun: 'also given by others', value: contributed - unique },
    ],
  }));
  const fetched = rows
    .toSorted((a, b) => b.fetched - a.fetched)
    .map((row) => ({
      name: row.organisation,
      parts: [{ series: 'added', noun: 'objects', value: row.fetched }],
    }));
  const cells = rows.map((row) => [
    html`<bdi class="name">${row.organisation}</bdi><div class="hint wrap">${clip(row.accounts.join(', '), 200)}</div>`,
    ...[
      row.contributed,
      row.unique,
      row.sighted,
      row.falsePositives,
      row.guarded,
      row.sightingsGiven,
      row.falsePositivesGiven,
      row.fetched,
      row.lookedUp,
    ].map(number),
  ]);
  const headings = [
    'Organisation',
    '#Values',
    '#Unique',
    '#Seen',
    '#False',
    '#Guarded',
    '#Sightings given',
    '#False given',
    '#Fetched',
    '#Looked up',
  ];
  const body = html`${top}<div class="split">
      ${chart('Values contributed', given, html`<span class="key added"></span>Unique <span class="key band-2"></span>Also given by others`)}
      ${chart('Objects fetched', fetched, 'By polls over TAXII')}</div>
    ${card('By organisation', table(headings, cells), linkButton(href('/contributions/download', { days }), 'CSV'))}`;
  return { ...page, body };
}

export async function downloadContributions(visit: Visit): Promise<Reply> {
  const own = await reckon(visit);
  await own?.work;
  if (!own?.rows) throw new UserError('It is still being counted. Try again shortly.', 'unavailable');
  return { download: 'contributions.csv', pieces: [contributionTable(own.rows).map(csvLine).join('')] };
}
