import { hash } from 'node:crypto';
import { bridgeId, typeOfId } from '../stix/identifier.js';
import { type StixObject, stringsOf } from '../stix/object.js';

/**
 * What an object is a copy of. Indicators with one pattern share a subject: a firewall goes by the value, and
 * must not drop one that a second enclave still holds. The ids of copies derive from it, so it can never change.
 */
export function subjectOf(object: StixObject): string {
  if (object.type !== 'indicator') return object.id;
  const benign = stringsOf(object.indicator_types).includes('benign');
  return hash('sha256', JSON.stringify([object.pattern_type, object.pattern, benign])).slice(0, 32);
}

/** The subject of an object whose id another source holds with other content. It can never change either. */
export function subjectApart(subject: string, sourceId: string): string {
  return bridgeId(typeOfId(subject), subject, sourceId);
}

const TIERS = new Map([
  ['relationship', 1],
  ['sighting', 1],
  ['note', 2],
  ['opinion', 2],
  ['grouping', 2],
  ['report', 2],
]);

/** Lower tiers are published first, so that what is referred to comes before what refers to it. */
export function tierOf(subject: string): number {
  return TIERS.get(typeOfId(subject)) ?? 0;
}
