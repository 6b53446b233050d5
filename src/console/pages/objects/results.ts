import { mayRead } from '../../../access/clearance.js';
import { UserError } from '../../../errors/user-error.js';
import { clip, counted, number } from '../../../formats/words.js';
import type { DownloadFormat } from '../../../operations/search/download.js';
import { allMatches, checkSize, DOWNLOAD_FORMATS, writeFound } from '../../../operations/search/download.js';
import type { Found } from '../../../operations/search/found.js';
import { readableCollections } from '../../../operations/search/found.js';
import type { Search } from '../../../operations/search/search.js';
import { SEARCH_STATES, searchObjects } from '../../../operations/search/search.js';
import { groupBy } from '../../../store/batch.js';
import type { Collection } from '../../../store/collections.js';
import { isRemovedView } from '../../../store/collections.js';
import type { Choices } from '../../view/forms.js';
import { hidden, options } from '../../view/forms.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { nameAll, objectTable } from '../../view/object-table.js';
import { emptyState, linkButton, muted, pager } from '../../view/widgets.js';
import type { Download, Reply, Visit } from '../../visit.js';
import { collectionPath, numberField, readableCollection } from '../../visit.js';

const PAGE_SIZE = 50;
const TYPES = [
  'report',
  'indicator',
  'malware',
  'threat-actor',
  'vulnerability',
  'attack-pattern',
  'relationship',
  'sighting',
  'grouping',
  'identity',
  'opinion',
];
const FORMAT_NAMES: Record<DownloadFormat, string> = { csv: 'CSV', list: 'Plain list', bundle: 'Bundle' };
const EXTENSIONS: Record<DownloadFormat, string> = { csv: 'csv', list: 'txt', bundle: 'json' };

function filtersOf({ field }: Visit): Record<'q' | 'type' | 'state' | 'confidence' | 'collection', string> {
  return {
    q: field('q').slice(0, 2000),
    type: field('type'),
    state: field('state'),
    confidence: field('confidence'),
    collection: field('collection'),
  };
}

async function searchOf(visit: Visit): Promise<Search> {
  const { q, type, state, confidence, collection } = filtersOf(visit);
  // A filter that was ignored would give a file with more in it than was meant.
  if (state && !SEARCH_STATES.some((known) => known === state))
    throw new UserError(`The states are ${SEARCH_STATES.join(', ')}.`, 'invalid');
  if (!/^\d{0,3}$/.test(confidence))
    throw new UserError('A confidence is a number from 0 to 100.', 'invalid');
  return {
    collections: collection ? [readableCollection(visit)] : await readableCollections(visit),
    text: q,
    type,
    state: SEARCH_STATES.find((known) => known === state),
    minConfidence: confidence ? Number(confidence) : undefined,
  };
}

/** The objects that match the query's filters. `home` is the collection whose own page this is. */
export async function resultsCard(visit: Visit, home?: Collection): Promise<Html> {
  const { href, field } = visit;
  const path = home ? collectionPath(home) : '/lookup';
  const filters = filtersOf(visit);
  const own = { ...filters, ...(home && { collection: undefined }) };
  const before = numberField(visit, 'before');
  const from = before === undefined ? undefined : { before, described: field('among') === 'described' };
  const { found, count, isCountWhole, next } = await searchObjects(visit, await searchOf(visit), {
    from,
    size: PAGE_SIZE,
    isLate: visit.isLate,
  });
  const passed = numberField(visit, 'passed') ?? 0;
  const total = passed + count;
  const isPaused = next !== undefined && found.length < PAGE_SIZE;
  const onward =
    next &&
    href(path, {
      ...own,
      before: next.before,
      among: next.described ? 'described' : undefined,
      passed: passed + found.length,
    });
  const tally = isCountWhole
    ? counted(total, 'object')
    : isPaused
      ? `${number(total)} so far`
      : `At least ${counted(total, 'object')}`;
  const list =
    found.length > 0
      ? objectTable(visit, await nameAll(visit, found, 'browse'), { withCollection: !home })
      : nothingFound(visit, isPaused, passed);
  return html`<section class="card">${filterForm(visit, path, home)}<div id="results">
    <div class="bar"><strong role="status" data-tally>${tally}</strong>${(total > 0 || isPaused) && downloadLinks(visit, '/download', filters)}</div>
    ${list}
    ${pager(
      isPaused && 'There is more to search.',
      from && linkButton(href(path, own), 'Newest'),
      onward &&
        html`<a class="button" rel="next" href="${onward}"${isPaused && html` data-paused`}>${isPaused ? 'Keep searching' : 'Older'}</a>`,
    )}</div></section>`;
}

function filterForm(visit: Visit, path: string, home: Collection | undefined): Html {
  const { caller, collections, href } = visit;
  const { q, type, state, confidence, collection } = filtersOf(visit);
  const named = (names: readonly string[]): Choices =>
    [...new Set(names)].filter(Boolean).map((name) => [name, name]);
  const levels: Choices = [...new Set(['1', '30', '70', confidence])]
    .filter(Boolean)
    .map((level) => [level, `${level} or more`]);
  const homes: Choices = collections
    .filter((each) => mayRead(caller, each) && !isRemovedView(each))
    .map(({ alias, title }) => [alias, title]);
  const states = SEARCH_STATES.filter((each) => caller.operator || each !== 'withheld');
  return html`<form class="filters" action="${href(path)}">
    ${
      home
        ? html`<input type="search" name="q" value="${q}" aria-label="Search this collection" placeholder="Search names, values, text and labels">`
        : html`${hidden('q', q)}${hidden('as', 'words')}<select name="collection" aria-label="Collection">${options([['', 'Any collection'], ...homes], collection)}</select>`
    }
    <select name="type" aria-label="Type">${options([['', 'Any type'], ...named([...TYPES, clip(type, 60)])], type)}</select>
    <select name="state" aria-label="State">${options([['', 'Any state'], ...named(states)], state)}</select>
    <select name="confidence" aria-label="Confidence">${options([['', 'Any confidence'], ...levels], confidence)}</select>
    <button${home && html` class="primary"`}>${home ? 'Search' : 'Filter'}</button></form>`;
}

function nothingFound(visit: Visit, isPaused: boolean, passed: number): Html {
  if (isPaused)
    return emptyState('No match in this part', 'There is a lot to search, so it is done a part at a time.');
  if (passed > 0) return emptyState('There are no more');
  const { q, type, state, confidence } = filtersOf(visit);
  const ceiling = visit.caller.maxTlp !== 'red' && ' What is above your TLP ceiling is not shown.';
  if (!(q || type || state || confidence))
    return emptyState('Nothing to show', html`Objects appear when a report or a push brings some.${ceiling}`);
  return emptyState('Nothing matches', html`Try fewer words or filters.${ceiling}`);
}

export function downloadLinks(
  { href }: Visit,
  path: string,
  query: Record<string, string | undefined>,
  label = 'Download',
): Html {
  const links = DOWNLOAD_FORMATS.map((format) =>
    linkButton(href(path, { ...query, format }), FORMAT_NAMES[format]),
  );
  return html`<span class="row downloads">${muted(label)}${links}</span>`;
}

export function downloadFormat({ field }: Visit): DownloadFormat {
  const format = DOWNLOAD_FORMATS.find((each) => each === field('format'));
  if (format) return format;
  throw new UserError(`The formats are ${DOWNLOAD_FORMATS.join(', ')}.`, 'invalid');
}

export function fileName(name: string, format: DownloadFormat): string {
  return `${name}.${EXTENSIONS[format]}`;
}

/** Whole before its first byte is sent, so that a failure never leaves a short file. */
export async function downloadOf(visit: Visit, name: string, found: readonly Found[]): Promise<Download> {
  const format = downloadFormat(visit);
  await visit.makeRoom(checkSize(found));
  const pieces: Buffer[] = [];
  let text = '';
  for await (const piece of writeFound(visit, found, format)) {
    text += piece;
    if (text.length < 2 ** 16) continue;
    pieces.push(Buffer.from(text));
    text = '';
  }
  for (const [collection, here] of groupBy(found, (each) => each.collection))
    visit.audit('console-read', collection, {
      page: 'download',
      format,
      count: here.length,
      objectIds: here.slice(0, 1000).map(({ version }) => version.id),
    });
  return { download: fileName(name, format), pieces: [...pieces, text] };
}

export async function downloadResults(visit: Visit): Promise<Reply> {
  downloadFormat(visit);
  const search = await searchOf(visit);
  const name = visit.field('collection') ? search.collections[0]?.alias : undefined;
  return downloadOf(visit, name ?? 'results', await allMatches(visit, search, visit.abandoned));
}
