// A revocation says one thing, and a flaw elsewhere in it must not keep that from being heard.

import { isIdentifier } from './identifier.js';
import { isJsonObject, type StixObject, stringsOf } from './object.js';
import { compareTimestamps, formatTimestamp, isTimestamp, timestampMillis } from './timestamp.js';

const ZONED_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)$/i;

/** All that a revocation has to say. */
export interface Revocation {
  readonly id: string;
  readonly modified: string;
  /** Each marking reference and label, well-formed or not. */
  readonly markings: readonly string[];
}

/** What parsed JSON revokes and as of when, if that much is plain. It need not be valid STIX. */
export function revocationIn(input: unknown): Revocation | undefined {
  if (!isJsonObject(input) || ![true, 'true'].some((yes) => yes === input.revoked)) return undefined;
  const { id, modified } = input;
  if (typeof id !== 'string' || !isIdentifier(id) || typeof modified !== 'string') return undefined;
  const granular = [input.granular_markings].flat().map((each) => isJsonObject(each) && each.marking_ref);
  const markings = stringsOf([input.object_marking_refs, granular, input.labels].flat());
  if (isTimestamp(modified)) return { id, modified, markings };
  const instant = ZONED_TIME.test(modified) ? Date.parse(modified) : Number.NaN;
  return Number.isNaN(instant) ? undefined : { id, modified: formatTimestamp(instant), markings };
}

/**
 * A revoked indicator whose validity ends after it begins, as strict consumers demand. The beginning moves, since
 * some consumers know of a revocation only by the end.
 */
export function withOrderedValidity(input: unknown): unknown {
  if (!isJsonObject(input) || input.revoked !== true) return input;
  const [from, until] = [String(input.valid_from), String(input.valid_until)];
  if (!isTimestamp(from) || !isTimestamp(until) || compareTimestamps(from, until) < 0) return input;
  return { ...input, valid_from: formatTimestamp(timestampMillis(until) - 1000) };
}

/** The version that revokes a valid object. */
export function revokedAsOf(object: StixObject, modified: string): StixObject {
  return { ...object, modified, revoked: true };
}
