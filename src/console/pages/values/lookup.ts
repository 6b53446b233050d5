import pLimit from 'p-limit';
import { UserError } from '../../../errors/user-error.js';
import { csvLine } from '../../../formats/csv.js';
import { clip, counted, number } from '../../../formats/words.js';
import type { LookupResult } from '../../../operations/lookup.js';
import { askerOf, lookUp } from '../../../operations/lookup.js';
import { findNaming, readableCollections } from '../../../operations/search/found.js';
import { valuesInLog } from '../../../operations/search/log.js';
import { valueKey } from '../../../values/key.js';
import { readTyped } from '../../../values/typed.js';
import { postForm } from '../../view/forms.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { confidenceOf, defangProse } from '../../view/objects.js';
import {
  card,
  emptyState,
  heading,
  labelChips,
  linkButton,
  muted,
  pager,
  table,
} from '../../view/widgets.js';
import type { Reply, Visit } from '../../visit.js';
import { numberField, objectPath, valueHref } from '../../visit.js';
import { downloadFormat, downloadLinks, downloadOf, fileName, resultsCard } from '../objects/results.js';
import { standingBadge, valueCode } from './standing.js';

const PAGE_SIZE = 200;
/** A longer text is a log, and goes in no URL. */
const LONGEST_QUERY = 500;
const COLUMNS = [
  'value',
  'status',
  'confidence',
  'valid_until',
  'contributors',
  'collections',
  'reports',
  'covered_by',
];

/** An answer may take a hundred times the memory of its question. */
const fewAtATime = pLimit(2);

function isLog(text: string): boolean {
  return text.length > LONGEST_QUERY || /[\r\n]/.test(text);
}

export async function sendLookUp(visit: Visit): Promise<Reply> {
  const text = visit.field('q');
  if (!isLog(text)) return { redirect: visit.href('/lookup', { q: text }) };
  return {
    redirect: visit.href('/lookup', {
      paste: await visit.receipts.keep({ values: await valuesInLog(text) }),
    }),
  };
}

/** The values that were asked about, and whether there were words beside them. */
async function askedFor({ field, receipts }: Visit): Promise<{ values: string[]; hasWords: boolean }> {
  if (field('paste')) {
    const { values } = ((await receipts.recall(field('paste'))) ?? {}) as { values?: string[] };
    if (!values) throw new UserError('What was pasted is no longer kept. Paste it again.', 'not-found');
    return { values, hasWords: false };
  }
  const text = field('q');
  if (isLog(text)) return { values: await valuesInLog(text), hasWords: false };
  const readings = readTyped(text);
  const values = [...new Set(readings.flatMap(({ value }) => value ?? []))];
  const hasWords = readings.some(({ value }) => value === null);
  return { values: hasWords ? await valuesInLog(text) : values, hasWords };
}

async function resultsFor(visit: Visit, values: readonly string[]): Promise<LookupResult[]> {
  const results = await fewAtATime(() => lookUp(visit, askerOf(visit.operator), values));
  const weight = ({ standing, found, coveredBy }: LookupResult): number =>
    standing?.state === 'active' ? 3 : found ? 2 : coveredBy ? 1 : 0;
  return results.sort((a, b) => weight(b) - weight(a));
}

export async function lookUpPage(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const asWords = field('as') === 'words' || field('before') !== '' || field('type') !== '';
  const { values, hasWords } = asWords ? { values: [], hasWords: true } : await askedFor(visit);
  if (values[0] && values.length === 1 && !hasWords && !field('paste'))
    return { redirect: valueHref(visit, values[0]) };
  const isAsked = asWords || field('q') !== '' || field('paste') !== '';
  const form = html`<textarea name="q" rows="${isAsked ? 1 : 8}" aria-label="Look up" data-shortcut data-one-line required${!isAsked && html` autofocus`}
    placeholder="A value, defanged or not; a log with thousands; an object's id; or some words">${field('q')}</textarea><button class="primary">Look up</button>`;
  const parts = [
    (values.length > 0 || (isAsked && !hasWords)) && (await valuesCard(visit, values)),
    hasWords && (await resultsCard(visit)),
  ];
  const body = html`${heading('Look up', 'In every collection that you may read.')}
    <section class="card" role="search">${postForm(visit, '/lookup', form, 'filters')}</section>${parts}`;
  return { title: 'Look up', section: '/lookup', body };
}

async function valuesCard(visit: Visit, values: readonly string[]): Promise<Html> {
  const { href, field } = visit;
  if (values.length === 0)
    return card(
      'Values',
      emptyState(
        'No value in it',
        'It has no address, domain, URL, hash or CVE. To search for words, give them on one line.',
      ),
    );
  const results = await resultsFor(visit, values);
  const known = results.filter(({ found }) => found).length;
  const from = numberField(visit, 'from') ?? 0;
  if (from === 0) visit.audit('lookup', undefined, { count: results.length, found: known });
  const rows = results
    .slice(from, from + PAGE_SIZE)
    .map(({ input, value, standing, collections, reports, coveredBy }) => [
      valueCode(value ?? input, 120),
      html`${standingBadge(standing?.state ?? 'unknown')} ${coveredBy && html`${muted('within')} ${valueCode(coveredBy.value)} ${standingBadge(coveredBy.state)}`}`,
      confidenceOf({ confidence: standing?.confidence }),
      labelChips(collections.map(({ title }) => title)),
      reports[0] &&
        html`<a href="${href(objectPath({ alias: reports[0].collection }, reports[0].id))}"><bdi>${defangProse(clip(reports[0].title, 60))}</bdi></a>`,
      value && html`<a href="${valueHref(visit, value)}">Open</a>`,
    ]);
  const query = { q: field('q'), paste: field('paste') };
  const active = results.filter(({ standing }) => standing?.state === 'active').length;
  return html`<section class="card"><div class="bar"><strong>${counted(results.length, 'value')}: ${number(known)} known, ${number(active)} to be blocked</strong>
      ${downloadLinks(visit, '/lookup/download', query)}</div>
    ${table(['Value', 'Standing', 'Confidence', 'Collections', 'Latest report', ''], rows)}
    ${pager(
      query.q && html`<a href="${href('/lookup', { q: query.q, as: 'words' })}">Search for this as words</a>`,
      from > 0 && linkButton(href('/lookup', { ...query, from: Math.max(0, from - PAGE_SIZE) }), 'Previous'),
      from + PAGE_SIZE < results.length &&
        linkButton(href('/lookup', { ...query, from: from + PAGE_SIZE }), 'Next'),
    )}</section>`;
}

/** CSV has every value that was asked about, a list those that are to be blocked, and a bundle the objects that name them. */
export async function downloadLookUp(visit: Visit): Promise<Reply> {
  const format = downloadFormat(visit);
  const { values } = await askedFor(visit);
  const results = await resultsFor(
    visit,
    values.length > 0 || !visit.field('q') ? values : [visit.field('q')],
  );
  if (format === 'bundle') {
    const keys = results.flatMap(({ value, found }) => (value && found ? valueKey(value) : []));
    return downloadOf(visit, 'lookup', await findNaming(visit, await readableCollections(visit), keys));
  }
  visit.audit('console-read', undefined, { page: 'download', format, count: results.length });
  const rows = results.map(({ input, value, standing, collections, reports, coveredBy }) =>
    format === 'list'
      ? standing?.state === 'active'
        ? `${value}\n`
        : ''
      : csvLine([
          ...[
            value ?? input,
            standing?.state ?? 'unknown',
            standing?.confidence,
            standing?.validUntil,
            standing?.contributors,
          ],
          ...[
            collections.map(({ alias }) => alias).join('|'),
            reports.map(({ title }) => title).join('|'),
            coveredBy?.value,
          ],
        ]),
  );
  return {
    download: fileName('lookup', format),
    pieces: [format === 'csv' ? csvLine(COLUMNS) : '', rows.join('')],
  };
}
