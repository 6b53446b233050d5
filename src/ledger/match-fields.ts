import { UserError } from '../errors/user-error.js';
import { isIdentifier } from '../stix/identifier.js';
import { isJsonObject, type StixObject } from '../stix/object.js';
import { compareTimestamps, isTimestamp } from '../stix/timestamp.js';
import { markingRefs, parseTlp, tlpOfMarking } from '../stix/tlp.js';
import { term } from '../store/ledger/terms.js';
import { valueKey } from '../values/key.js';

export interface Match {
  test: (object: StixObject) => boolean;
  /** Index terms, one of which every object that passes has. */
  terms?: string[];
  /** The same for keys of the value index. */
  keys?: string[];
}

type Field = (values: string[], field: string) => Match;

const words = (text: string): string[] => text.trim().split(/\s+/);

const TOP_LEVEL = words(`
  account_type context data_type encryption_algorithm identity_class opinion pattern pattern_type
  primary_motivation region relationship_type resource_level result sophistication subject
  aliases architecture_execution_envs capabilities extension_types implementation_languages indicator_types
  infrastructure_types malware_types personal_motivations report_types roles secondary_motivations sectors
  threat_actor_types tool_types`);

const NESTED = words(`
  address_family external_id integrity_level pe_type phase_name service_status service_type socket_type
  source_name start_type MD5 SHA-1 SHA-256 SHA-512 SHA3-256 SHA3-512 SSDEEP TLSH`);

const INTEGERS = ['confidence', 'number', 'src_port', 'dst_port'];
const CONFIDENCES = Array.from({ length: 101 }, (_, confidence) => confidence);

/** The additional match fields of the TAXII 2.1 interoperability tests. Text is compared without regard to case. */
export const MATCH_FIELDS: ReadonlyMap<string, Field> = new Map<string, Field>([
  ...TOP_LEVEL.map((name): [string, Field] => [name, topLevel]),
  ...NESTED.map((name): [string, Field] => [name, nested]),
  ...INTEGERS.flatMap((name): [string, Field][] => [
    [name, integer(name, (held, asked) => held === asked)],
    [`${name}-gte`, integer(name, (held, asked) => held >= asked)],
    [`${name}-lte`, integer(name, (held, asked) => held <= asked)],
  ]),
  ['modified-gte', timestamp('modified', 1)],
  ['modified-lte', timestamp('modified', -1)],
  ['valid_from-lte', timestamp('valid_from', -1)],
  ['valid_until-gte', validUntil],
  ['labels', (values, field) => ({ ...topLevel(values, field), terms: values.map(term.label) })],
  ['name', indexed],
  ['value', indexed],
  ['revoked', revoked],
  ['tlp', tlp],
  ['relationships-all', relationships],
]);

function topLevel(values: string[], field: string): Match {
  const holds = holdsOneOf(values);
  return { test: (object) => holds(object[field]) };
}

function indexed(values: string[], field: string): Match {
  return { ...topLevel(values, field), keys: [...values.map(titleKey), ANY_TITLE] };
}

function nested(values: string[], field: string): Match {
  const holds = holdsOneOf(values);
  return { test: (object) => someProperty(object, (name, value) => name === field && holds(value)) };
}

function relationships(values: string[], field: string): Match {
  const holds = holdsOneOf(readEach(values, field, 'STIX ids', (id) => (isIdentifier(id) ? id : undefined)));
  return { test: (object) => someProperty(object, (name, value) => /_refs?$/.test(name) && holds(value)) };
}

function integer(property: string, compare: (held: number, asked: number) => boolean): Field {
  return (values, field) => {
    const numbers = readEach(values, field, 'integers', (text) =>
      /^-?\d+$/.test(text) ? Number(text) : undefined,
    );
    const passes = (held: unknown): boolean =>
      typeof held === 'number' && numbers.some((asked) => compare(held, asked));
    const test: Match['test'] = (object) => passes(object[property]);
    return property === 'confidence'
      ? { test, terms: CONFIDENCES.filter(passes).map(term.confidence) }
      : { test };
  };
}

function timestamp(property: string, direction: 1 | -1): Field {
  return (values, field) => {
    const bounds = readEach(values, field, 'STIX timestamps', (text) =>
      isTimestamp(text) ? text : undefined,
    );
    return {
      test: ({ [property]: held }) =>
        isTimestamp(held) && bounds.some((bound) => compareTimestamps(String(held), bound) * direction >= 0),
    };
  };
}

/** An indicator without `valid_until` never expires. */
function validUntil(values: string[], field: string): Match {
  const { test } = timestamp('valid_until', 1)(values, field);
  return { test: (object) => test(object) || (object.type === 'indicator' && object.valid_until == null) };
}

function revoked(values: string[], field: string): Match {
  const states = readEach(values, field, 'true or false', (text) =>
    /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined,
  );
  const test: Match['test'] = (object) => states.includes(object.revoked === true);
  return states.includes(false) ? { test } : { test, terms: [term.revoked] };
}

function tlp(values: string[], field: string): Match {
  const levels = readEach(values, field, 'TLP levels', parseTlp);
  return {
    test: (object) => markingRefs(object).some((id) => levels.some((level) => level === tlpOfMarking(id))),
    terms: levels.map(term.tlp),
  };
}

function holdsOneOf(values: string[]): (held: unknown) => boolean {
  const wanted = new Set(values.map((value) => value.toLowerCase()));
  const equals = (held: unknown): boolean => typeof held === 'string' && wanted.has(held.toLowerCase());
  return (held) => (Array.isArray(held) ? held.some(equals) : equals(held));
}

function someProperty(value: unknown, test: (name: string, value: unknown) => boolean): boolean {
  if (Array.isArray(value)) return value.some((item) => someProperty(item, test));
  return (
    isJsonObject(value) &&
    Object.entries(value).some(([name, held]) => test(name, held) || someProperty(held, test))
  );
}

function readEach<Value>(
  values: string[],
  field: string,
  expected: string,
  read: (text: string) => Value | undefined,
): Value[] {
  return values.map((text) => {
    const value = read(text);
    if (value !== undefined) return value;
    throw new UserError(`"match[${field}]" takes ${expected}, not ${JSON.stringify(text)}.`, 'invalid');
  });
}

/** The key under which the value index has a `name` or a `value`. These filters compare without regard to case. */
export function titleKey(text: string): string {
  return valueKey(text.toLowerCase());
}

/** A custom object may have a list there, of any length. It is indexed under this key, which every search includes. */
export const ANY_TITLE = '*';
