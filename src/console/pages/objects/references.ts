import { number } from '../../../formats/words.js';
import type { Found } from '../../../operations/search/found.js';
import { findReferrers, findVisible } from '../../../operations/search/found.js';
import { isIdentifier, typeOfId } from '../../../stix/identifier.js';
import type { StixObject } from '../../../stix/object.js';
import { stringsOf } from '../../../stix/object.js';
import { MOST_NODES, referenceGraph } from '../../view/graph.js';
import type { Content } from '../../view/html.js';
import { html } from '../../view/html.js';
import { nameAll, objectTable } from '../../view/object-table.js';
import type { Shown } from '../../view/objects.js';
import { card, emptyState, linkButton, muted, pager } from '../../view/widgets.js';
import type { Visit } from '../../visit.js';
import { numberField, objectPath } from '../../visit.js';

const PAGE_SIZE = 100;
const REFERRERS_SHOWN = 50;

/** The graph and the table of what an object refers to. */
export async function referenceCards(
  visit: Visit,
  { collection, object, version }: Shown & Found,
): Promise<Content> {
  const { href } = visit;
  const roles = rolesOf(object);
  // The few that give context come before the many indicators.
  const all = [...roles.keys()].sort(
    (a, b) => Number(a.startsWith('indicator--')) - Number(b.startsWith('indicator--')),
  );
  const members = all.filter((id) => roles.get(id) === 'object');
  const from = numberField(visit, 'from') ?? 0;
  const drawn = all.slice(0, all.length > MOST_NODES ? MOST_NODES - 1 : MOST_NODES);
  const onPage = members.slice(from, from + PAGE_SIZE);
  const found = new Map(
    (await nameAll(visit, await findVisible(visit, collection, [...drawn, ...onPage]), 'references')).map(
      (each) => [each.version.id, each],
    ),
  );

  const nodes = drawn.map((id) => {
    const [target, role, type] = [found.get(id), roles.get(id), typeOfId(id)];
    return {
      type,
      role: role === 'object' ? type : `${role}: ${type}`,
      label: target?.name ?? 'Not available',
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
  const footer = pager(
    absent > 0 && `Not in this collection, or not served to you: ${number(absent)}.`,
    from > 0 && linkButton(pageAt(Math.max(0, from - PAGE_SIZE)), 'Previous'),
    from + PAGE_SIZE < members.length && linkButton(pageAt(from + PAGE_SIZE), 'Next'),
  );
  const list =
    Array.isArray(object.object_refs) &&
    card(
      'Indicators and other objects',
      html`${rows.length > 0 ? objectTable(visit, rows) : emptyState('None to show', 'It holds no value that is served.')}
        ${footer}`,
      html`<span class="muted">${number(members.length)}</span>`,
    );
  // On a phone the graph would be cut off, and the list says the same.
  return list ? [graph && html`<div class="wide-only">${graph}</div>`, list] : graph;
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

export async function referrersCard(visit: Visit, { collection, version }: Found): Promise<Content> {
  const all = await findReferrers(visit, collection, [version.id]);
  const referrers = await nameAll(visit, all.slice(0, REFERRERS_SHOWN), 'references');
  return (
    all.length > 0 &&
    card(
      'Referred to by',
      objectTable(visit, referrers),
      all.length > referrers.length && muted(`The latest ${referrers.length}`),
    )
  );
}
