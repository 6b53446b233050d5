import { isDeepStrictEqual } from 'node:util';
import { maySeeUnmarked } from '../../../access/clearance.js';
import { UserError } from '../../../errors/user-error.js';
import { clip, isoTime, number } from '../../../formats/words.js';
import { markingOf } from '../../../ledger/reader.js';
import { withReferences } from '../../../operations/search/download.js';
import { senderOf, visibleAmong } from '../../../operations/search/found.js';
import { isIdentifier } from '../../../stix/identifier.js';
import type { MarkingMeaning } from '../../../stix/markings.js';
import { causeOfRed, customMarkingRefs, meaningOfDefinition } from '../../../stix/markings.js';
import type { StixObject } from '../../../stix/object.js';
import { stringsOf } from '../../../stix/object.js';
import { loadContributors } from '../../../store/accounts/contributors.js';
import type { Collection } from '../../../store/collections.js';
import { publishedReport } from '../../../store/facts/reports.js';
import type { StoredVersion, VersionHead } from '../../../store/ledger/lookup.js';
import { findVersions, readInBatches, readVersions } from '../../../store/ledger/lookup.js';
import { inTurn } from '../../../store/ledger/turns.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { nameAll } from '../../view/object-table.js';
import type { Shown } from '../../view/objects.js';
import {
  confidenceOf,
  defangedJson,
  defangPattern,
  defangProse,
  isValue,
  LARGEST_LISTED,
  nameOf,
  shown,
  soleValue,
  stateBadge,
} from '../../view/objects.js';
import {
  badge,
  card,
  emptyState,
  facts,
  heading,
  labelChips,
  linkButton,
  moment,
  table,
  tlpBadge,
  when,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { collectionPath, objectPath, readableCollection, valueHref } from '../../visit.js';
import { mayEdit } from '../reports/report.js';
import { referenceCards, referrersCard } from './references.js';
import { downloadLinks, downloadOf } from './results.js';

const LONGEST_TEXT = 100_000;
const VERSIONS_SHOWN = 20;

interface Opened extends Shown {
  readonly collection: Collection;
  /** Those that the caller may see, oldest first. */
  readonly versions: readonly VersionHead[];
}

async function open(visit: Visit): Promise<Omit<Opened, keyof Shown> & { stored: StoredVersion }> {
  const { db, field } = visit;
  const collection = readableCollection(visit);
  const id = field('object');
  const stored = isIdentifier(id) ? (await findVersions(db, collection.key, [id])).get(id) : undefined;
  const versions = await visibleAmong(visit, collection, stored ?? []);
  const head = field('version')
    ? versions.find(({ version }) => version === field('version'))
    : versions.at(-1);
  await visit.makeRoom(head?.size ?? 0);
  const [version] = head ? await readVersions(db, [head.dateAdded]) : [];
  if (!version) throw new UserError('There is no such object, or it is above your TLP ceiling.', 'not-found');
  return { collection, versions, stored: version };
}

export async function downloadObject(visit: Visit): Promise<Reply> {
  const { collection, stored: version } = await open(visit);
  if (visit.field('format'))
    return downloadOf(visit, version.id, await withReferences(visit, { collection, version }));
  visit.audit('console-read', collection, {
    page: 'download',
    objectIds: [version.id],
    version: version.version,
  });
  return { download: `${version.id}.json`, pieces: [version.json] };
}

export async function objectPage(visit: Visit): Promise<Page> {
  const { href, now } = visit;
  const { stored, ...place } = await open(visit);
  const opened = { ...place, ...shown(stored) };
  const { collection, object, version } = opened;
  const [{ name } = { name: '' }] =
    object.type === 'relationship' || object.type === 'sighting'
      ? await nameAll(visit, [opened], 'object')
      : [{ name: nameOf(object) }];
  const references = [await referenceCards(visit, opened), await referrersCard(visit, opened)];
  visit.audit('console-read', collection, {
    page: 'object',
    objectIds: [object.id],
    version: version.version,
  });

  const value =
    soleValue(object) ??
    (['malware', 'threat-actor', 'vulnerability'].includes(object.type) && String(object.name));
  const download = `${objectPath(collection, object.id)}/download`;
  const actions = html`${mayEdit(visit, opened) && linkButton(href(`${objectPath(collection, object.id)}/edit`), 'Edit')}${value && linkButton(valueHref(visit, value), 'About this value')}
    ${Array.isArray(object.object_refs) ? downloadLinks(visit, download, { version: version.version }, 'With its members') : linkButton(href(download, { version: version.version }), 'Download STIX')}`;
  const about = html`${object.type} in <a href="${href(collectionPath(collection))}"><bdi>${collection.title}</bdi></a>
    ${tlpBadge(markingOf(version, collection))} ${stateBadge(opened, now)} ${!version.newest && badge('an older version', 'warning')}`;
  const [text] = stringsOf([object.description, object.content, object.explanation]);
  const details = card('Details', await detailsOf(visit, opened));
  const prose =
    text &&
    card(
      'Text',
      html`<div class="prose" tabindex="0" dir="auto">${defangProse(clip(text, LONGEST_TEXT))}</div>`,
    );
  const stix = card('STIX', jsonBlock(object), html`<span class="muted">Shown defanged</span>`);

  const body = html`${heading(isValue(object) ? html`<code class="value">${name}</code>` : html`<bdi>${name}</bdi>`, about, actions)}
    ${prose ? html`<div class="split wide-first">${prose}${details}</div>` : details}
    ${references}
    ${await versionsCard(visit, opened)}
    ${object.type === 'report' && visit.caller.operator ? html`<div class="split">${await upstreamCard(visit, opened)}${stix}</div>` : stix}`;
  return { title: name, section: collectionPath(collection), body };
}

/** By the definitions that the collection held when the version came. */
async function whyRed({ db }: Visit, { collection, object, version }: Opened): Promise<string | undefined> {
  if (markingOf(version, collection) !== 'red') return undefined;
  const stored = await findVersions(db, collection.key, customMarkingRefs(object));
  const earlier = [...stored.values()].flat().filter(({ dateAdded }) => dateAdded < version.dateAdded);
  const meanings = new Map<string, MarkingMeaning>();
  for await (const definitions of readInBatches(db, earlier)) {
    for (const { id, json } of definitions) meanings.set(id, meaningOfDefinition(JSON.parse(json)));
  }
  return causeOfRed(object, (id) => meanings.get(id));
}

async function detailsOf(visit: Visit, opened: Opened): Promise<Html> {
  const { db, now } = visit;
  const { object, version } = opened;
  const cause = await whyRed(visit, opened);
  const kinds = stringsOf(object[`${object.type.replaceAll('-', '_')}_types`]).join(', ');
  const owner =
    version.owner &&
    (senderOf(visit, await loadContributors(db), opened.collection, version.owner) ?? 'a partner');
  const labels = stringsOf(object.labels)
    .slice(0, 100)
    .map((label) => defangProse(clip(label, 200)));
  return facts([
    [
      'Pattern',
      typeof object.pattern === 'string' &&
        html`<code class="value">${defangPattern(clip(object.pattern, 5000))}</code>`,
    ],
    ['Kind', clip(kinds, 300)],
    ['Also called', defangProse(clip(stringsOf(object.aliases).join(', '), 1000))],
    ['Confidence', confidenceOf(object)],
    ['Labels', labelChips(labels)],
    ['Marking', cause && `It counts as TLP:RED, because ${defangProse(cause)}.`],
    ['Published', moment(object.published)],
    ['Valid from', moment(object.valid_from)],
    ['Valid until', moment(object.valid_until)],
    ['Created', moment(object.created)],
    ['Added', when(Math.floor(version.dateAdded / 1000), now)],
    ['Origin', owner ? `Pushed by ${owner}` : 'Published by the bridge'],
    ['Id', html`<code>${object.id}</code>`],
  ]);
}

function jsonBlock(data: unknown): Html {
  return html`<pre tabindex="0">${defangedJson(data, LONGEST_TEXT)}</pre>`;
}

async function upstreamCard(visit: Visit, { collection, version }: Opened): Promise<Html> {
  const none = (title: string, why: string): Html => card('Upstream record', emptyState(title, why));
  if (version.owner) return none('An account sent this report', 'It is served as it was sent.');
  if (collection.kind === 'view')
    return none('This is a view', "Open the report in its enclave's collection.");
  const record = await publishedReport(visit.db, collection.key, version.id);
  if (!record)
    return none(
      'The bridge keeps none',
      'The report was deleted, moved or marked more strictly in the service.',
    );
  if (collection.settings.redact && !maySeeUnmarked(visit.caller, collection))
    return none('This collection redacts', 'The original is shown only under the ceiling TLP:RED.');
  const { reportId: id, title, created, updated, timeBegan, trackingId, url, tags, body, values } = record;
  const data = {
    ...{
      id,
      title,
      created: isoTime(created),
      updated: isoTime(updated),
      timeBegan: isoTime(timeBegan) ?? undefined,
    },
    ...{ externalTrackingId: trackingId, externalUrl: url, tags, reportBody: body },
    indicators: values.map(({ type, value }) => ({ type, value })),
  };
  return card(
    'Upstream record',
    jsonBlock(data),
    html`<span class="muted">As last read${record.redacted && ', before redaction'}</span>`,
  );
}

async function versionsCard(
  { db, href, now }: Visit,
  { collection, versions, version: current }: Opened,
): Promise<Html> {
  const rows: Content[][] = [];
  let before: StixObject | undefined;
  for (const head of versions.slice(-VERSIONS_SHOWN - 1)) {
    const [object] =
      head.size > LARGEST_LISTED
        ? []
        : await inTurn(async () =>
            (await readVersions(db, [head.dateAdded])).map((stored) => shown(stored).object),
          );
    const link = href(objectPath(collection, head.id), { version: head.newest ? undefined : head.version });
    rows.unshift([
      head.dateAdded === current.dateAdded
        ? html`<code>${head.version}</code> ${badge('shown')}`
        : html`<a href="${link}"><code>${head.version}</code></a>`,
      before && object
        ? labelChips(changedProperties(before, object))
        : html`<span class="muted">${head === versions[0] ? 'The earliest that is kept' : 'Too large to compare'}</span>`,
      tlpBadge(markingOf(head, collection)),
      when(Math.floor(head.dateAdded / 1000), now),
    ]);
    before = object;
  }
  const count =
    versions.length > VERSIONS_SHOWN &&
    html`<span class="muted">The latest ${VERSIONS_SHOWN} of ${number(versions.length)}</span>`;
  return card(
    'Versions',
    table(['Version', 'What changed', 'Marking', '#Added'], rows.slice(0, VERSIONS_SHOWN)),
    count,
  );
}

function changedProperties(before: StixObject, after: StixObject): string[] {
  const names = Object.keys({ ...before, ...after });
  return names
    .filter((name) => name !== 'modified' && !isDeepStrictEqual(before[name], after[name]))
    .slice(0, 20);
}
