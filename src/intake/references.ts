import { isIdentifier } from '../stix/identifier.js';
import { type StixObject, stringsOf } from '../stix/object.js';

/** The ids in an object's own `*_ref` and `*_refs` properties. */
export function referencesOf(object: StixObject): string[] {
  const references: string[] = [];
  for (const name in object) {
    const value = object[name];
    if (name.endsWith('_refs')) for (const id of stringsOf(value)) references.push(id);
    else if (name.endsWith('_ref') && typeof value === 'string') references.push(value);
  }
  // A custom property may hold any text, even one that no index of the database can.
  return references.filter(isIdentifier);
}

/**
 * The same items, with what is referred to ahead of what refers to it, and otherwise in the order given. Some
 * pollers link a report only to objects that they have already seen. A cycle is cut where it is met.
 */
export function inReferenceOrder<Item extends { readonly object: StixObject }>(
  items: readonly Item[],
): Item[] {
  const unvisited = new Map<string, Item[]>();
  for (const item of items) {
    const versions = unvisited.get(item.object.id);
    if (versions) versions.push(item);
    else unvisited.set(item.object.id, [item]);
  }
  const ordered: Item[] = [];
  // An explicit stack: a chain of references can be as long as the request.
  const stack: (string | Item[])[] = items.map(({ object }) => object.id).reverse();
  for (let top = stack.pop(); top !== undefined; top = stack.pop()) {
    if (typeof top !== 'string') {
      for (const item of top) ordered.push(item);
      continue;
    }
    const versions = unvisited.get(top);
    if (!versions) continue;
    unvisited.delete(top);
    stack.push(versions);
    for (const { object } of versions) {
      for (const id of referencesOf(object).reverse()) if (unvisited.has(id)) stack.push(id);
    }
  }
  return ordered;
}

/**
 * Cuts items that are in reference order into runs of at least `size`. No cut parts an object from one that lists it,
 * since a report's values go upstream with the report.
 */
export function partsOfRequest<Item extends { readonly object: StixObject }>(
  items: readonly Item[],
  size: number,
): (readonly Item[])[] {
  if (items.length < 2 * size) return [items];
  const lastListing = new Map<string, number>();
  for (const [at, { object }] of items.entries())
    for (const id of stringsOf(object.object_refs)) lastListing.set(id, at);
  const parts: Item[][] = [];
  let [start, reach] = [0, 0];
  for (const [at, { object }] of items.entries()) {
    reach = Math.max(reach, lastListing.get(object.id) ?? 0);
    if (at < items.length - 1 && (at + 1 - start < size || reach > at)) continue;
    parts.push(items.slice(start, at + 1));
    start = at + 1;
  }
  return parts;
}
