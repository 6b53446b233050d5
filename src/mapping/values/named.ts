import type { StixObject } from '../../stix/object.js';
import { isJsonObject, stringsOf } from '../../stix/object.js';
import type { Constant } from '../../stix/pattern/syntax.js';
import { termsIn } from '../../stix/pattern/terms.js';
import { isBenign } from '../../stix/validity.js';
import { valueKey } from '../../values/key.js';
import type { Role } from '../../values/standing.js';
import { ROLES } from '../../values/standing.js';
import { recognise } from '../../values/syntaxes.js';
import type { Mappings } from '../tables/mappings.js';
import { findAt, patternOf, valuesOfObservable, valuesOfPattern } from './stix-values.js';

const ENTITY_TYPES = [
  'attack-pattern',
  'campaign',
  'intrusion-set',
  'malware',
  'threat-actor',
  'tool',
  'vulnerability',
];
const BY_LOOKS = /^(?:ipv[46].*|domain|email|url|md5|sha\d+)$/;

export interface NamedValue {
  readonly key: string;
  readonly value: string;
  /** A row of the indicator type table, or an entity's STIX type. Null where neither says. */
  readonly type: string | null;
  readonly role: Role;
}

/**
 * Every value that an object names, each once, whether or not the object is revoked. What goes to the service is
 * the part of them that `valuesOfObject` gives.
 */
export function namedValues(mappings: Mappings, object: StixObject): NamedValue[] {
  const named = new Map<string, NamedValue>();
  for (const each of namedIn(mappings, object)) {
    const known = named.get(each.key);
    if (!known || ROLES.indexOf(each.role) < ROLES.indexOf(known.role)) named.set(each.key, each);
  }
  return [...named.values()];
}

function namedIn(mappings: Mappings, object: StixObject): NamedValue[] {
  if (object.type === 'indicator') return namedInPattern(mappings, object);
  if (!ENTITY_TYPES.includes(object.type))
    return valuesOfObservable(mappings, object).map((value) => ({ ...value, role: 'observed' }));
  const references = Array.isArray(object.external_references) ? object.external_references : [];
  const cves = references.map((each) => isJsonObject(each) && each.source_name === 'cve' && each.external_id);
  return stringsOf([object.name, ...(object.type === 'vulnerability' ? cves : [])]).map((value) => ({
    key: valueKey(value),
    value,
    type: object.type,
    role: 'entity',
  }));
}

function namedInPattern(mappings: Mappings, indicator: StixObject): NamedValue[] {
  const pattern = patternOf(indicator);
  if (!pattern) return [];
  const alone = valuesOfPattern(mappings, pattern);
  const role = isBenign(indicator) ? 'benign' : 'indicated';
  const named = alone.map((value): NamedValue => ({ ...value, role }));
  const terms = termsIn(pattern);
  for (const { path, constant, negated } of terms.length > alone.length ? terms : []) {
    const value = findAt(mappings, path, constant)[0]?.value ?? byLooks(constant);
    // Safelisting svchost.exe must not take the hash that a pattern names beside it.
    const isAside = negated || (alone.length > 0 && path.objectType === 'file' && path.steps[0] === 'name');
    if (value) named.push({ ...value, role: isAside ? 'context' : 'combined' });
  }
  return named;
}

/** For a path that the table lacks, such as `resolves_to_refs[*].value`. */
function byLooks({ kind, text }: Constant): Omit<NamedValue, 'role'> | undefined {
  const { syntax, value } = recognise(text);
  return kind === 'string' && BY_LOOKS.test(syntax) ? { key: valueKey(value), value, type: null } : undefined;
}
