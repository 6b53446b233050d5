import { parseDateAdded } from '../ledger/date-added.js';
import { type Cursor, decodeCursor } from './cursor.js';
import { TaxiiError } from './errors.js';

const DEFAULT_LIMIT = 1000;
const MAX_LIMIT = 10_000;

export interface Parameters {
  addedAfter: number | undefined;
  limit: number;
  cursor: Cursor | undefined;
  /** The `match` parameters as a query string, the same however the client ordered or escaped them. */
  filters: string;
}

export function readParameters(url: string): Parameters {
  const start = url.indexOf('?');
  const given = new Map<string, string>();
  const filters: [string, string][] = [];
  for (const [name, value] of new URLSearchParams(start < 0 ? '' : url.slice(start + 1))) {
    const isMatch = name.startsWith('match[') && name.endsWith(']');
    if (!isMatch && name !== 'added_after' && name !== 'limit' && name !== 'next') continue;
    if (given.has(name)) {
      const advice = isMatch ? 'Separate values with commas.' : 'It takes one value.';
      throw new TaxiiError(400, `"${name}" is given twice. ${advice}`);
    }
    given.set(name, value);
    if (isMatch) filters.push([name.slice('match['.length, -1), value.split(',').sort().join(',')]);
  }
  const next = given.get('next');
  return {
    addedAfter: readAddedAfter(given.get('added_after')),
    limit: readLimit(given.get('limit')),
    cursor: next ? decodeCursor(next) : undefined,
    filters: filters.length > 0 ? new URLSearchParams(filters.sort()).toString() : '',
  };
}

function readAddedAfter(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const date = parseDateAdded(text);
  if (date !== undefined) return date;
  throw new TaxiiError(400, '"added_after" must be one timestamp, such as 2026-01-31T12:00:00.000000Z.');
}

function readLimit(text: string | undefined): number {
  if (text === undefined) return DEFAULT_LIMIT;
  if (/^\d+$/.test(text) && Number(text) > 0) return Math.min(Number(text), MAX_LIMIT);
  throw new TaxiiError(400, '"limit" must be a whole number above 0.');
}
