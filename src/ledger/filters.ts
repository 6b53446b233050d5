import { UserError } from '../errors/user-error.js';
import { isIdentifier } from '../stix/identifier.js';
import { isTimestamp, timestampKey } from '../stix/timestamp.js';
import type { LedgerQuery } from '../store/ledger/query.js';
import type { VersionSelector } from '../store/ledger/selector.js';
import { MATCH_FIELDS, type Match } from './match-fields.js';

export type Filters = Pick<LedgerQuery, 'ids' | 'types' | 'terms' | 'keys' | 'test'> & {
  versions?: VersionSelector;
};

/** Reads the `match` parameters. Those that `only` leaves out, and unknown ones, are ignored. */
export function readFilters(query: string, only?: readonly string[]): Filters {
  const filters: Filters = {};
  const matches: Match[] = [];
  let wantsStored = true;
  for (const [field, text] of query === '' ? [] : new URLSearchParams(query)) {
    if (only && !only.includes(field)) continue;
    const values = (): string[] => valuesOf(field, text);
    if (field === 'id') filters.ids = values().map(checkId);
    else if (field === 'type') filters.types = values();
    else if (field === 'version') filters.versions = checkVersions(values());
    // STIX 2.0 is lifted on its way in, so everything stored is 2.1.
    else if (field === 'spec_version') wantsStored = values().includes('2.1');
    else {
      const match = MATCH_FIELDS.get(field)?.(values(), field);
      if (match) matches.push(match);
    }
  }
  if (!wantsStored) filters.types = [];
  if (matches.length > 0) {
    filters.test = (object) => matches.every(({ test }) => test(object));
    filters.keys = matches.find(({ keys }) => keys)?.keys;
    filters.terms = matches.flatMap(({ terms }) => (terms ? [terms] : []));
  }
  return filters;
}

const MAX_VALUES = 1000;

function valuesOf(field: string, text: string): string[] {
  const values = text.split(',').map((value) => value.trim());
  if (values.includes('') || text.includes('\0')) {
    throw new UserError(`"match[${field}]" has an empty or malformed value.`, 'invalid');
  }
  if (values.length > MAX_VALUES)
    throw new UserError(`"match[${field}]" has over ${MAX_VALUES} values.`, 'invalid');
  return values;
}

function checkId(value: string): string {
  if (isIdentifier(value)) return value;
  throw new UserError(`"match[id]" takes STIX ids, and ${JSON.stringify(value)} is not one.`, 'invalid');
}

function checkVersions(values: string[]): VersionSelector {
  const distinct = new Set<string>();
  for (const value of values) {
    if (isTimestamp(value)) distinct.add(timestampKey(value));
    else if (['all', 'first', 'last'].includes(value)) distinct.add(value);
    else throw new UserError('"match[version]" takes "all", "first", "last" and STIX timestamps.', 'invalid');
  }
  if (distinct.size < values.length)
    throw new UserError('"match[version]" names a version twice.', 'invalid');
  if (values.length > 1 && distinct.has('all')) {
    throw new UserError('"match[version]" takes "all" only on its own.', 'invalid');
  }
  return values;
}

/** The filters of a poll as the audit log keeps them. Undefined for very long ones, which it cuts short. */
export function readLoggedFilters(query: string): Filters | undefined {
  try {
    return readFilters(query);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
