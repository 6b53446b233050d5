import { cosmeticFlaws } from './flaws.js';
import { isStix20, liftObject } from './lift.js';
import { isJsonObject, type StixObject } from './object.js';
import { ruleFault } from './rules.js';
import { excerpt, propertyPath, shapeFault } from './shape.js';

/** How deep lists and objects may nest, counting the object itself. */
const MAX_OBJECT_DEPTH = 64;
const MAX_WARNINGS = 5;

export type Verdict =
  | { readonly ok: true; readonly object: StixObject; readonly warnings: readonly string[] }
  | { readonly ok: false; readonly reason: string };

/**
 * Judges parsed JSON as one STIX object. It fails when a required property, an id, a timestamp, a range or
 * the pattern is wrong; lesser flaws pass as warnings, and so do custom types and properties.
 * STIX 2.0 comes back lifted to 2.1. Anything else comes back as the very object that was passed.
 */
export function checkObject(input: unknown): Verdict {
  if (nestsDeeperThan(MAX_OBJECT_DEPTH, input))
    return refuse(`the object is nested deeper than the limit of ${MAX_OBJECT_DEPTH}`);
  if (!isJsonObject(input))
    return refuse(`a STIX object must be a JSON object, but this is ${excerpt(input)}`);
  if (!hasTypeAndId(input))
    return refuse(`${typeof input.type === 'string' ? 'id' : 'type'} is required, as a string`);
  if (input.type === 'bundle') return refuse('a bundle is not an object: send its objects');

  const object = isStix20(input) ? liftObject(input) : input;
  let warnings = object === input ? [] : ['lifted from STIX 2.0 to 2.1'];
  let judged = object;
  let fault = shapeFault(judged);
  if (fault !== undefined || Object.values(object).includes(null)) {
    // Producers write null and [] for "absent", and consumers read them so.
    const blanks: string[] = [];
    judged = withoutBlanks(object, [], blanks) as StixObject;
    fault = shapeFault(judged)?.replace(/^(\S+) is required$/, (missing, path) =>
      blanks.includes(path) ? `${path} must not be empty` : missing,
    );
    warnings = [...warnings, ...blanks.map((path) => `${path} is empty and should be left out`)];
  }
  fault ??= ruleFault(judged);
  if (fault !== undefined) return refuse(fault);
  return { ok: true, object, warnings: abridge(warnings, cosmeticFlaws(judged)) };
}

function refuse(reason: string): Verdict {
  return { ok: false, reason };
}

function hasTypeAndId(input: Record<string, unknown>): input is StixObject {
  return typeof input.type === 'string' && typeof input.id === 'string';
}

function nestsDeeperThan(limit: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (limit === 0) return true;
  return (Array.isArray(value) ? value : Object.values(value)).some((inner) =>
    nestsDeeperThan(limit - 1, inner),
  );
}

/** A copy without the properties that are null or an empty list. The first few paths go to `blanks`. */
export function withoutBlanks(value: unknown, path: readonly string[] = [], blanks: string[] = []): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const copy = (inner: unknown, step: string | number): unknown =>
    typeof inner === 'object' ? withoutBlanks(inner, [...path, String(step)], blanks) : inner;
  if (Array.isArray(value)) return value.map(copy);
  const kept: [string, unknown][] = [];
  for (const [name, inner] of Object.entries(value)) {
    if (inner !== null && !(Array.isArray(inner) && inner.length === 0)) kept.push([name, copy(inner, name)]);
    else if (blanks.length <= MAX_WARNINGS) blanks.push(propertyPath([...path, name]));
  }
  return Object.fromEntries(kept);
}

function abridge(...sources: Iterable<string>[]): string[] {
  const warnings: string[] = [];
  for (const source of sources) {
    for (const warning of source) {
      if (warnings.length === MAX_WARNINGS) return [...warnings, 'and more'];
      warnings.push(warning);
    }
  }
  return warnings;
}
