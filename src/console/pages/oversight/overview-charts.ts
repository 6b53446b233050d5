import { maySee } from '../../../access/clearance.js';
import { DAY, HOUR } from '../../../clock/duration.js';
import { ago } from '../../../formats/words.js';
import type { Counts, Totals } from '../../../operations/status/census.js';
import { syncStateOf } from '../../../operations/status/problems.js';
import type { Bar } from '../../view/charts.js';
import { barChart } from '../../view/charts.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { SYNC_STATES } from '../../view/layout.js';
import { card, emptyState, switcher } from '../../view/widgets.js';
import type { Visit } from '../../visit.js';

const RANGES = [
  { name: '24h', step: HOUR, bars: 24, tickEvery: 4, format: { hour: '2-digit', minute: '2-digit' } },
  { name: '30d', step: DAY, bars: 30, tickEvery: 5, format: { day: 'numeric', month: 'short' } },
] as const;

/** The scale of STIX 2.1, Appendix A. */
const BANDS = [
  { tick: 'Unscored', name: 'Unscored', upTo: -1 },
  { tick: 'None', name: 'None (0)', upTo: 0 },
  { tick: 'Low', name: 'Low (1 to 29)', upTo: 29 },
  { tick: 'Medium', name: 'Medium (30 to 69)', upTo: 69 },
  { tick: 'High', name: 'High (70 to 100)', upTo: 100 },
];

/** Views are left out, since they repeat what their sources hold. */
function visibleRows<Part extends keyof Totals>(
  { caller, collections }: Visit,
  counts: Counts,
  part: Part,
): Totals[Part][number][] {
  return collections
    .filter(({ kind }) => kind !== 'view')
    .flatMap((collection) =>
      [...(counts.get(collection.key)?.[part] ?? [])].filter((row) => maySee(caller, collection, row)),
    );
}

export function addedChart(visit: Visit, counts: Counts): Html {
  const { now, status, href, field } = visit;
  const range = RANGES.find(({ name }) => name === field('range')) ?? RANGES[0];
  const start = (Math.floor(now / range.step) + 1 - range.bars) * range.step;
  const sums = Array.from({ length: range.bars }, () => ({ added: 0, revoked: 0 }));
  for (const { hour, revoked, count } of visibleRows(visit, counts, 'hours')) {
    const sum = sums[Math.min(Math.floor((hour * HOUR - start) / range.step), range.bars - 1)];
    if (sum) sum[revoked ? 'revoked' : 'added'] += count;
  }
  const names = new Intl.DateTimeFormat('en-GB', { timeZone: 'UTC', ...range.format });
  const bars = sums.map(({ added, revoked }, at): Bar => {
    const name = names.format(start + at * range.step);
    const parts = [
      { series: 'added', noun: 'added or changed', value: added },
      { series: 'revoked', noun: 'revoked', value: revoked },
    ];
    return { name, tick: (range.bars - 1 - at) % range.tickEvery === 0 ? name : '', parts };
  });
  const { listedAt } = status.sync;
  const blind = {
    from: ((listedAt ?? start) - start) / (range.bars * range.step),
    label: listedAt === null ? 'Never synced' : `No data: last synced ${ago(listedAt, now)}`,
  };
  const choices = RANGES.map(({ name }) => ({
    name,
    address: href('/', { range: name }),
    isCurrent: name === range.name,
  }));
  return card(
    'Objects added',
    html`${barChart('Objects added', bars, SYNC_STATES[syncStateOf(status)].tone === 'error' ? blind : undefined)}
      <p class="legend"><span class="key added"></span>Added or changed <span class="key revoked"></span>Revoked
      <span class="end">By latest version, UTC</span></p>`,
    switcher('Range', choices),
  );
}

export function confidenceChart(visit: Visit, counts: Counts): Html {
  const rows = visibleRows(visit, counts, 'kinds').filter(
    ({ kind, revoked }) => kind === 'indicator' && !revoked,
  );
  if (rows.length === 0)
    return card(
      'Confidence',
      emptyState('No indicators yet', 'Their scores show here once a report holds some.'),
    );
  const bars = BANDS.map((band, at): Bar => {
    const inBand = rows.filter(
      ({ confidence }) => BANDS.find(({ upTo }) => (confidence ?? -1) <= upTo) === band,
    );
    const value = inBand.reduce((sum, { count }) => sum + count, 0);
    return { ...band, parts: [{ series: `band-${at}`, noun: 'indicators', value }] };
  });
  return card(
    'Confidence',
    html`${barChart('Indicators by confidence', bars)}<p class="legend">Indicators that are not revoked</p>`,
  );
}
