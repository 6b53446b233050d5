import { maySee } from '../../access/clearance.js';
import { clip, isoTime } from '../../formats/words.js';
import { isIdentifier } from '../../stix/identifier.js';
import { type StixObject, stringsOf } from '../../stix/object.js';
import type { Collection } from '../../store/collections.js';
import { subjectOf } from '../../store/facts/facts.js';
import { type BrowseQuery, browse } from '../../store/ledger/browse.js';
import { findNewest } from '../../store/ledger/lookup.js';
import { findPublications } from '../../store/publications/publications.js';
import { refang } from '../../values/fang.js';
import { valueKey } from '../../values/key.js';
import { type Content, type Html, html } from '../view/html.js';
import { LARGEST_LISTED, objectTable, type Shown, shown, unread } from '../view/objects.js';
import { emptyState, heading, options, tlpBadge } from '../view/widgets.js';
import { collectionPath, type Page, readableCollection, type Visit } from '../visit.js';

const PAGE_SIZE = 50;
const SEARCH_MS = 2000;
const SEARCHED = ['name', 'description', 'pattern', 'value', 'content', 'abstract', 'explanation', 'id'];
const TYPES = [
  'report',
  'indicator',
  'malware',
  'threat-actor',
  'vulnerability',
  'attack-pattern',
  'relationship',
  'grouping',
  'identity',
  'opinion',
];
const STATES = ['live', 'revoked', 'withheld'] as const;

interface Results {
  readonly objects: readonly Shown[];
  /** Where to go on from; undefined when the whole collection has been searched. */
  readonly next?: number;
}

export async function collectionPage(visit: Visit): Promise<Page> {
  const { field, href, caller } = visit;
  const collection = readableCollection(visit);
  const path = collectionPath(collection);
  const filters = {
    q: field('q').slice(0, 2000),
    type: field('type'),
    state: field('state'),
    confidence: field('confidence'),
  };
  const before = /^\d{1,16}$/.test(field('before')) ? Number(field('before')) : undefined;
  const { objects, next } = await search(visit, collection, {
    collection: collection.key,
    ceiling: caller.maxTlp,
    defaultTlp: collection.settings.defaultTlp,
    before: before ?? Number.MAX_SAFE_INTEGER,
    text: refang(filters.q),
    type: filters.type,
    state: STATES.find((state) => state === filters.state),
    minConfidence: /^\d{1,3}$/.test(filters.confidence) ? Number(filters.confidence) : undefined,
  });
  visit.audit('console-read', collection, {
    page: 'browse',
    objectIds: objects.map(({ object }) => object.id),
  });

  const paused = next !== undefined && objects.length < PAGE_SIZE;
  const pager = html`<footer class="pager">
    <span>${paused && `Searched back to ${isoTime(next / 1000)}.`}</span>
    ${before && html`<a class="button" href="${href(path, filters)}">Newest</a>`}
    ${next && html`<a class="button" rel="next" href="${href(path, { ...filters, before: next })}">${paused ? 'Keep searching' : 'Older'}</a>`}</footer>`;
  const about = html`<code>${collection.alias}</code> · <code>${collection.id}</code> · unmarked objects are ${tlpBadge(collection.settings.defaultTlp)}`;
  const body = html`${heading(html`<bdi>${collection.title}</bdi>`, about)}
    <section class="card">${filterForm(href(path), filters)}
      ${objects.length > 0 ? objectTable(visit, collection, objects) : nothingFound(visit, filters, paused)}
      ${(before || next) && pager}</section>`;
  return { title: collection.title, section: path, body };
}

async function search(visit: Visit, collection: Collection, query: BrowseQuery): Promise<Results> {
  const deadline = performance.now() + SEARCH_MS;
  const wanted = query.text?.toLowerCase();
  const exact = await findExact(visit, collection, query);
  const objects = exact && query.before === Number.MAX_SAFE_INTEGER ? [exact] : [];
  for await (const { versions, reached } of browse(visit.db, query)) {
    for (const each of versions.map(shown)) {
      if (each.object.id === exact?.object.id || (wanted && !mentions(each.object, wanted))) continue;
      if (objects.length === PAGE_SIZE) return { objects, next: each.version.dateAdded + 1 };
      objects.push(each.version.size > LARGEST_LISTED ? unread(each.version) : each);
    }
    if (performance.now() > deadline || visit.abandoned()) return { objects, next: reached };
  }
  return { objects };
}

/** A whole value or an id is found at once, however far back it lies. */
async function findExact(
  { db, caller }: Visit,
  collection: Collection,
  query: BrowseQuery,
): Promise<Shown | undefined> {
  const { text, type, state, minConfidence } = query;
  if (!text || type || state || minConfidence !== undefined) return undefined;
  const subject = subjectOf('indicator', valueKey(text));
  const id = isIdentifier(text)
    ? text
    : (await findPublications(db, collection.key, [subject])).get(subject)?.id;
  const version = id && (await findNewest(db, collection.key, [id])).get(id);
  return version && maySee(caller, collection, version) ? shown(version) : undefined;
}

function mentions(object: StixObject, wanted: string): boolean {
  const hashes = Object.values(object.hashes ?? {});
  const texts = stringsOf([...SEARCHED.map((name) => object[name]), ...stringsOf(object.labels), ...hashes]);
  return texts.some((text) => text.toLowerCase().includes(wanted));
}

function filterForm(
  action: string,
  { q, type, state, confidence }: Record<'q' | 'type' | 'state' | 'confidence', string>,
): Html {
  const types = [...new Set([...TYPES, clip(type, 60)])].filter(Boolean);
  const named = (names: readonly string[]): [string, string][] => names.map((name) => [name, name]);
  const levels = ['1', '30', '70'].map((level): [string, string] => [level, `${level} or more`]);
  return html`<form class="filters" action="${action}">
    <input type="search" name="q" value="${q}" aria-label="Search this collection" placeholder="Search names, values, text and labels">
    <select name="type" aria-label="Type">${options([['', 'Any type'], ...named(types)], type)}</select>
    <select name="state" aria-label="State">${options([['', 'Any state'], ...named(STATES)], state)}</select>
    <select name="confidence" aria-label="Confidence">${options([['', 'Any confidence'], ...levels], confidence)}</select>
    <button class="primary">Search</button></form>`;
}

function nothingFound({ href, caller }: Visit, filters: Record<string, string>, paused: boolean): Content {
  if (paused)
    return emptyState('No match so far', 'This collection is large, so it is searched a part at a time.');
  const ceiling = caller.maxTlp !== 'red' && ' What is above your TLP ceiling is not shown.';
  if (!Object.values(filters).some(Boolean))
    return emptyState(
      'Nothing here yet',
      html`Objects appear when the enclave gets a report, or a partner pushes some.${ceiling}`,
    );
  const explain =
    filters.q &&
    html` If it is a value, <a href="${href('/explain', { value: filters.q })}">ask why it is not here</a>.`;
  return emptyState('Nothing matches', html`Try fewer filters.${explain}${ceiling}`);
}
