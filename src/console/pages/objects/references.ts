import { maySee } from '../../access/clearance.js';
import { number } from '../../formats/words.js';
import { isIdentifier, typeOfId } from '../../stix/identifier.js';
import { type StixObject, stringsOf } from '../../stix/object.js';
import type { Collection } from '../../store/collections.js';
import { findVersions } from '../../store/ledger/lookup.js';
import { MOST_NODES, referenceGraph } from '../view/graph.js';
import { type Content, html } from '../view/html.js';
import { listed, nameOf, objectTable, type Shown } from '../view/objects.js';
import { card, emptyState } from '../view/widgets.js';
import { objectPath, type Visit } from '../visit.js';

const PAGE_SIZE = 100;

/** The graph and the table of what an object refers to, and the ids that they disclose. */
export async function referenceCards(
  visit: Visit,
  collection: Collection,
  { object, version }: Shown,
): Promise<{ cards: Content; ids: string[] }> {
  const { href, field } = visit;
  const roles = rolesOf(object);
  // The few that give context come before the many indicators.
  const all = [...roles.keys()].sort(
    (a, b) => Number(a.startsWith('indicator--')) - Number(b.startsWith('indicator--')),
  );
  const members = all.filter((id) => roles.get(id) === 'object');
  const from = /^\d{1,9}$/.test(field('from')) ? Number(field('from')) : 0;
  const drawn = all.slice(0, all.length > MOST_NODES ? MOST_NODES - 1 : MOST_NODES);
  const onPage = members.slice(from, from + PAGE_SIZE);
  const found = await findVisible(visit, collection, [...drawn, ...onPage]);

  const nodes = drawn.map((id) => {
    const [target, role, type] = [found.get(id), roles.get(id), typeOfId(id)];
    return {
      type,
      role: role === 'object' ? type : `${role}: ${type}`,
      label: target ? nameOf(target.object) : 'Not available',
      href: target && href(objectPath(collection, id)),
    };
  });
  const rest = all.length - drawn.length;
  if (rest > 0) nodes.push({ type: '', role: '', label: `and ${number(rest)} more`, href: undefined });
  const graph =
    all.some((id) => roles.get(id) !== 'created by') &&
    card('References', referenceGraph(object.type, nodes));

  const rows = onPage.flatMap((id) => found.get(id) ?? []);
  const pageAt = (start: number): string =>
    href(objectPath(collection, object.id), { version: version.version, from: start });
  const absent = onPage.length - rows.length;
  const pager = html`<footer class="pager"><span>${absent > 0 && `Not in this collection, or above your ceiling: ${number(absent)}.`}</span>
    ${from > 0 && html`<a class="button" href="${pageAt(Math.max(0, from - PAGE_SIZE))}">Previous</a>`}
    ${from + PAGE_SIZE < members.length && html`<a class="button" href="${pageAt(from + PAGE_SIZE)}">Next</a>`}</footer>`;
  const list =
    Array.isArray(object.object_refs) &&
    card(
      'Indicators and other objects',
      html`${rows.length > 0 ? objectTable(visit, collection, rows) : emptyState('None to show', 'It holds no value that is served.')}
        ${(absent > 0 || members.length > PAGE_SIZE) && pager}`,
      html`<span class="muted">${number(members.length)}</span>`,
    );
  return { cards: [graph, list], ids: [...found.keys()] };
}

/** Each id that the object refers to, markings aside, with the property that names it. */
function rolesOf(object: StixObject): Map<string, string> {
  const roles = new Map<string, string>();
  for (const [property, value] of Object.entries(object)) {
    if (!/_refs?$/.test(property) || property === 'object_marking_refs') continue;
    const role = property.replace(/_refs?$/, '').replaceAll('_', ' ');
    for (const id of stringsOf([value].flat())) if (isIdentifier(id) && !roles.has(id)) roles.set(id, role);
  }
  return roles;
}

async function findVisible(
  { db, caller }: Visit,
  collection: Collection,
  ids: readonly string[],
): Promise<Map<string, Shown>> {
  const newest = [...(await findVersions(db, collection.key, ids)).values()].flatMap(
    (all) => all.at(-1) ?? [],
  );
  const visible = await listed(
    db,
    newest.filter((each) => maySee(caller, collection, each)),
  );
  return new Map(visible.map((each) => [each.version.id, each]));
}
