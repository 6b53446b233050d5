import { quoteString } from '../../stix/pattern/print.js';
import { valueKey } from '../../values/key.js';
import { canonicalValue } from '../../values/syntaxes.js';
import { type EntityType, type Mappings, type ObservableType, upstreamKey } from '../tables/mappings.js';

/** A value that an indicator can match. */
export interface TypedValue {
  /** The `name` of a row in the indicator type table, such as `ipv4` or `sha256`. */
  readonly type: string;
  /** In canonical form, and on one line. */
  readonly value: string;
  /** Its `valueKey`. */
  readonly key: string;
}

export type UpstreamValue =
  | ({ readonly kind: 'observable' } & TypedValue)
  | { readonly kind: 'entity'; readonly type: EntityType; readonly value: string; readonly key: string }
  | { readonly kind: 'unknown'; readonly reason: 'unknown-type' | 'malformed-value' };

/** Each stage between the service and the ledger reads a batch's values again. */
const recent = new Map<string, { mappings: Mappings; upstreamType: string; read: UpstreamValue }>();
const REMEMBERED = 8192;
const LONGEST_REMEMBERED = 300;

/** Reads an indicator, observable or attribute of the service, with its type in any API version's spelling. */
export function readUpstreamValue(mappings: Mappings, upstreamType: string, text: string): UpstreamValue {
  const known = recent.get(text);
  if (known?.mappings === mappings && known.upstreamType === upstreamType) return known.read;
  const read = readAnew(mappings, upstreamType, text);
  if (recent.size >= REMEMBERED) recent.clear();
  if (text.length <= LONGEST_REMEMBERED) recent.set(text, { mappings, upstreamType, read });
  return read;
}

function readAnew(mappings: Mappings, upstreamType: string, text: string): UpstreamValue {
  const spelling = upstreamKey(upstreamType);
  const types = mappings.typesByUpstream.get(spelling);
  for (const type of types ?? []) {
    const typed = typedValue(type, text);
    if (typed) return { kind: 'observable', ...typed };
  }
  const entity = mappings.indicatorTypes.entities.find(({ upstream }) =>
    upstream.some((name) => upstreamKey(name) === spelling),
  );
  const name = entity && canonicalValue('text', text);
  if (!entity || !name)
    return { kind: 'unknown', reason: types || entity ? 'malformed-value' : 'unknown-type' };
  const value = /^cve-\d{4}-\d+$/i.test(name) ? name.toUpperCase() : name;
  return { kind: 'entity', type: entity.stixType, value, key: valueKey(value) };
}

/** The pattern to publish for a value: one `=` comparison, which is all that most consumers read. */
export function patternOfValue(mappings: Mappings, { type, value }: Omit<TypedValue, 'key'>): string {
  const row = mappings.typesByName.get(type);
  if (!row) throw new RangeError(`the indicator type table has no type named "${type}"`);
  return `[${row.path} = ${quoteString(value)}]`;
}

export function typedValue(type: ObservableType, text: string): TypedValue | undefined {
  const value = canonicalValue(type.syntax, text);
  return value === undefined ? undefined : { type: type.name, value, key: valueKey(value) };
}
