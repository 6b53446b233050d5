import { clip } from '../../formats/words.js';
import { markingOf } from '../../ledger/reader.js';
import type { Found } from '../../operations/search/found.js';
import { findVisible } from '../../operations/search/found.js';
import { typeOfId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import { groupBy } from '../../store/batch.js';
import type { Visit } from '../visit.js';
import { objectPath } from '../visit.js';
import type { Html } from './html.js';
import { html } from './html.js';
import type { Shown } from './objects.js';
import { confidenceOf, defangProse, isValue, listed, nameOf, stateBadge } from './objects.js';
import { labelChips, muted, table, tlpBadge, when } from './widgets.js';

const LABELS_IN_A_ROW = 4;

/** An object as a list shows it. */
export interface Named extends Found, Shown {
  /** Defanged. That of a relationship or a sighting names its ends. */
  readonly name: string;
}

/** Reads these for a list, and notes in the audit log that they were shown. */
export async function nameAll(visit: Visit, found: readonly Found[], page: string): Promise<Named[]> {
  const named = new Map<number, Named>();
  for (const [collection, here] of groupBy(found, (each) => each.collection)) {
    const objects = await listed(
      visit.db,
      here.map(({ version }) => version),
    );
    const ends = await findVisible(
      visit,
      collection,
      objects.flatMap(({ object }) => endsOf(object)),
    );
    const names = new Map(
      (
        await listed(
          visit.db,
          ends.map(({ version }) => version),
        )
      ).map(({ object }) => [object.id, nameOf(object)]),
    );
    for (const { version, object } of objects) {
      const [first, second] = endsOf(object).map((id) => clip(names.get(id) ?? `a ${typeOfId(id)}`, 60));
      const name = second
        ? `${first} ${nameOf(object)} ${second}`
        : first
          ? `Sighting of ${first}`
          : nameOf(object);
      named.set(version.dateAdded, { collection, version, object, name });
    }
    visit.audit('console-read', collection, {
      page,
      objectIds: [...new Set([...objects.map(({ object }) => object.id), ...names.keys()])],
    });
  }
  return found.flatMap(({ version }) => named.get(version.dateAdded) ?? []);
}

function endsOf({ type, source_ref, target_ref, sighting_of_ref }: StixObject): string[] {
  return stringsOf(
    type === 'relationship' ? [source_ref, target_ref] : type === 'sighting' ? [sighting_of_ref] : [],
  );
}

/** A name that may be a value is never a link, so its type is the link. */
export function typeLink({ href }: Visit, { collection, version }: Found): Html {
  return html`<a class="type" href="${href(objectPath(collection, version.id))}">${version.type}</a>`;
}

export function nameCell(visit: Visit, each: Named): Html {
  const { collection, object } = each;
  const name = clip(each.name, 140);
  const link = visit.href(objectPath(collection, object.id));
  const text = isValue(object)
    ? html`<code class="value">${name}</code>`
    : endsOf(object).length > 0
      ? html`<bdi class="wrap">${name}</bdi>`
      : html`<a href="${link}" class="name"><bdi>${name}</bdi></a>`;
  return html`${text} ${stateBadge(each, visit.now)}`;
}

export function objectTable(visit: Visit, objects: readonly Named[], { withCollection = false } = {}): Html {
  const rows = objects.map((each) => {
    const { collection, version, object } = each;
    const labels = stringsOf(object.labels).map((label) => defangProse(clip(label, 30)));
    return [
      typeLink(visit, each),
      nameCell(visit, each),
      ...(withCollection ? [html`<bdi>${collection.title}</bdi>`] : []),
      html`${labelChips(labels.slice(0, LABELS_IN_A_ROW))}${labels.length > LABELS_IN_A_ROW && muted(`+${labels.length - LABELS_IN_A_ROW}`)}`,
      confidenceOf(object),
      tlpBadge(markingOf(version, collection)),
      when(Math.floor(version.dateAdded / 1000), visit.now),
    ];
  });
  return table(
    [
      'Type',
      'Name or value',
      ...(withCollection ? ['Collection'] : []),
      'Labels',
      'Confidence',
      'Marking',
      '#Added',
    ],
    rows,
  );
}
