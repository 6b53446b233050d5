import { isJsonObject, type StixObject } from '../../stix/object.js';
import { parsePattern } from '../../stix/pattern/parse.js';
import type { Constant, ObjectPath, Pattern, Test } from '../../stix/pattern/syntax.js';
import { PatternError } from '../../stix/pattern/tokens.js';
import { isBenign } from '../../stix/validity.js';
import { type Mappings, pathKey } from '../tables/mappings.js';
import { type TypedValue, typedValue } from './value.js';

interface Term {
  readonly value: TypedValue;
  readonly path: ObjectPath;
  /** Whether the value still means something when it is only one of several conditions. */
  readonly decisive: boolean;
}

const PARTS_OF_HOST = [
  ['name', /^(?:domain-name|hostname|x-opencti-hostname):value$/],
  ['address', /^ipv[46]-addr:value$/],
  ['resolution', /^domain-name:resolves_to_refs\.[^.]+\.value$/],
  ['port', /^network-traffic:(?:(?:dst|src)_port|protocols\.[^.]+)$/],
] as const;
const WITH_PORT = /^(?:\[([\da-f:.]+)\]|([^:|]+))[:|]\d{1,5}$/i;

const COMMON_PROPERTY =
  /^(?:type|id|spec_version|defanged|object_marking_refs|granular_markings|extensions|created|modified|created_by_ref|labels|x_.*)$/;

/**
 * The values that a pushed indicator or a bare observable puts forward. A revoked or benign indicator gives
 * none, and nor does any other kind of object.
 */
export function valuesOfObject(mappings: Mappings, object: StixObject): TypedValue[] {
  if (object.revoked === true) return [];
  if (object.type !== 'indicator') return valuesOfObservable(mappings, object);
  return isBenign(object) ? [] : valuesOfIndicator(mappings, object);
}

/** The values of an indicator's pattern, whether or not it is revoked or benign. */
export function valuesOfIndicator(mappings: Mappings, indicator: StixObject): TypedValue[] {
  const pattern = patternOf(indicator);
  return pattern ? valuesOfPattern(mappings, pattern) : [];
}

/** Undefined for another pattern language. */
export function patternOf({ pattern, pattern_type }: StixObject): Pattern | undefined {
  if (typeof pattern !== 'string' || String(pattern_type).toLowerCase() !== 'stix') return undefined;
  try {
    return parsePattern(pattern);
  } catch (error) {
    if (error instanceof PatternError) return undefined;
    throw error;
  }
}

/**
 * The values of a pattern that mean something alone, each once. Consumers block what they are sent, so the
 * `svchost.exe` of "this name AND this hash" and the value of a `!=` must stay behind.
 */
export function valuesOfPattern(mappings: Mappings, pattern: Pattern): TypedValue[] {
  return distinct(findIn(mappings, pattern));
}

function findIn(mappings: Mappings, node: Pattern | Test): Term[] {
  switch (node.kind) {
    case 'observation':
      return findIn(mappings, node.test);
    case 'qualified': {
      const found = findIn(mappings, node.operand);
      const isRepeated = node.qualifiers.some(
        (qualifier) => qualifier.kind === 'repeats' && Number(qualifier.times) !== 1,
      );
      return isRepeated ? decisiveAmong(found) : found;
    }
    case 'or':
      return node.operands.flatMap((operand) => findIn(mappings, operand));
    case 'and':
    case 'followedby': {
      const conditions = [...node.operands].filter((operand) => !namesTypeOfReference(operand));
      const found = conditions.flatMap((operand) => findIn(mappings, operand));
      const isOne = node.kind === 'and' && (conditions.length === 1 || describesOneHost(conditions, found));
      return isOne ? found : decisiveAmong(found);
    }
    case 'in':
      return node.negated ? [] : node.values.flatMap((value) => findAt(mappings, node.path, value));
    case 'comparison': {
      const found = node.negated ? [] : findAt(mappings, node.path, node.value);
      // "Any address in this block" names the block, but beside other tests it only narrows them.
      if (node.operator === 'ISSUBSET') return found.map((term) => ({ ...term, decisive: false }));
      return node.operator === '=' ? found : [];
    }
    case 'exists':
      return [];
  }
}

/** `dst_ref.type = 'ipv4-addr'` only says how to read the value beside it, and narrows nothing. */
function namesTypeOfReference(node: Pattern | Test): boolean {
  if (node.kind !== 'comparison' || node.negated || node.operator !== '=') return false;
  return node.path.steps.length === 2 && /^(?:src|dst)_ref,type$/.test(node.path.steps.join());
}

/** Whether tests that are joined by AND only give a host's port or address, as MISP's `ip-dst|port` and `domain|ip` do. */
function describesOneHost(conditions: readonly (Pattern | Test)[], found: readonly Term[]): boolean {
  const kinds = conditions.map((node) => {
    if (node.kind !== 'in' && !(node.kind === 'comparison' && node.operator === '=')) return undefined;
    const path = `${node.path.objectType}:${node.path.steps.join('.')}`;
    return node.negated ? undefined : PARTS_OF_HOST.find(([, paths]) => paths.test(path))?.[0];
  });
  const count = (kind: string): number => kinds.filter((each) => each === kind).length;
  // Two names or two addresses may be the two ends of a connection, and a block only narrows a port.
  const isSingle = count('name') <= 1 && count('address') <= 1;
  return isSingle && !kinds.includes(undefined) && found.every(({ value }) => !value.value.includes('/'));
}

/** A test of both ends of a connection names a victim too, and does not say which end that is. */
function decisiveAmong(terms: readonly Term[]): Term[] {
  const isAt = (end: string, { path }: Term): boolean => path.steps[0] === end;
  const bothEnds = ['src_ref', 'dst_ref'].every((end) => terms.some((term) => isAt(end, term)));
  return terms.filter((term) => term.decisive && !(bothEnds && term.path.objectType === 'network-traffic'));
}

export function findAt(mappings: Mappings, path: ObjectPath, { kind, text }: Constant): Term[] {
  if (kind !== 'string' && kind !== 'hex') return [];
  for (const { type, decisive } of mappings.typesByPath.get(pathKey(path)) ?? []) {
    const value = typedValue(type, text);
    if (value) return [{ value, path, decisive }];
  }
  // Feeds write a port after an address, where STIX has no room for one.
  const [, inBrackets, host = inBrackets] = (path.steps.at(-1) === 'value' && WITH_PORT.exec(text)) || [];
  return host === undefined ? [] : findAt(mappings, path, { kind, text: host });
}

export function valuesOfObservable(mappings: Mappings, object: StixObject): TypedValue[] {
  return distinct(findInObservable(mappings, object));
}

/** An observable reads as the AND of its properties, except that a `value` is the whole of what it names. */
function findInObservable(mappings: Mappings, object: StixObject): Term[] {
  const at = (text: unknown, ...steps: string[]): Term[] =>
    typeof text === 'string'
      ? findAt(mappings, { objectType: object.type, steps }, { kind: 'string', text })
      : [];
  if ('value' in object) return at(object.value, 'value');
  const properties = Object.keys(object).filter(
    (name) => object[name] !== null && !COMMON_PROPERTY.test(name),
  );
  const hashes = isJsonObject(object.hashes) ? Object.entries(object.hashes) : [];
  const found = [
    ...hashes.flatMap(([algorithm, digest]) => at(digest, 'hashes', algorithm)),
    ...properties.flatMap((name) => at(object[name], name)),
  ];
  return properties.length === 1 ? found : decisiveAmong(found);
}

function distinct(terms: readonly Term[]): TypedValue[] {
  const byKey = new Map<string, TypedValue>();
  for (const { value } of terms) if (!byKey.has(value.key)) byKey.set(value.key, value);
  return [...byKey.values()];
}
