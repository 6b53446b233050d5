import { z } from 'zod';
import { DAY } from '../../clock/duration.js';
import { badRequest, quote } from '../errors.js';
import { type EntityType, typesNamed } from '../extraction/entity.js';
import { SEARCH_CAP } from '../indicators/filter.js';
import { LONGEST_SEARCH_TERM } from '../reports/indexer.js';

export const YEAR = 365 * DAY;

/** A query parameter that may be repeated. Commas are left in its values. */
export const repeated = z.preprocess(
  (value) => (typeof value === 'string' ? [value] : value),
  z.array(z.string()),
);

const splitAtCommas = (value: string): string[] =>
  value
    .split(',')
    .map((part) => part.trim())
    .filter((part) => part !== '');

/** A query parameter that may be repeated, separated by commas, or both. */
export const list = listOfAtMost(1000);
export const tagList = list.transform(lowerCased);
/** Tags that must all be there. Each is looked for in every row that the search examines. */
export const requiredTags = listOfAtMost(100).transform(lowerCased);

function listOfAtMost(most: number): z.ZodType<string[]> {
  return repeated
    .default([])
    .transform((values) => values.flatMap(splitAtCommas))
    .refine((values) => values.length <= most, `can hold at most ${most} items`);
}

function lowerCased(names: string[]): string[] {
  return names.map((name) => name.toLowerCase());
}

/** One of some upper-case words, written in any case. */
export function word<const Words extends readonly string[]>(words: Words): z.ZodType<Words[number]> {
  return z.preprocess((value) => (typeof value === 'string' ? value.toUpperCase() : value), z.enum(words));
}

export const flag = z.stringbool();
export const time = z.coerce.number().int();
export const idType = word(['INTERNAL', 'EXTERNAL']).default('INTERNAL');
export const pageNumber = z.coerce.number().int().min(0).max(1_000_000).default(0);

export function pageSize(usual: number, most: number): z.ZodType<number> {
  return z.coerce.number().int().min(1).max(most).default(usual);
}

export const searchTerm = z
  .string()
  .trim()
  .max(LONGEST_SEARCH_TERM, { abort: true })
  .refine((term) => term === '' || [...term].length >= 3, 'must be empty or have at least 3 characters');

export interface Bounds {
  readonly from?: number | null;
  readonly to?: number | null;
}

/** Both bounds are inclusive. A window longer than `longest` is cut at its older end, as the service cuts it. */
export function timeWindow(
  bounds: Bounds,
  now: number,
  usual: number,
  longest: number,
): { from: number; to: number } {
  const to = bounds.to ?? now;
  if (bounds.from != null && bounds.to != null && bounds.from > bounds.to)
    throw badRequest('"from" is after "to".');
  return { from: Math.max(bounds.from ?? to - usual, to - longest), to };
}

export function namedTypes(
  names: readonly string[],
  otherwise: readonly EntityType[],
): readonly EntityType[] {
  if (names.length === 0) return otherwise;
  return [...new Set(names)].flatMap((name) => {
    const types = typesNamed(name);
    if (types.length === 0) throw badRequest(`${quote(name)} is not a supported indicator type.`);
    return types;
  });
}

interface PageRequest {
  readonly pageNumber: number;
  readonly pageSize: number;
}

/** One row more than the page holds, which tells whether there is a next page. */
export function sliceOf({ pageNumber, pageSize }: PageRequest): { limit: number; offset: number } {
  return { limit: pageSize + 1, offset: pageNumber * pageSize };
}

export function cappedSliceOf(request: PageRequest): { limit: number; offset: number } {
  const { limit, offset } = sliceOf(request);
  if (offset >= SEARCH_CAP)
    throw badRequest(`A search reaches ${SEARCH_CAP} results at most. Narrow its time window.`);
  return { limit: Math.min(limit, SEARCH_CAP - offset), offset };
}

export function pageOf<Row, Item>(
  rows: readonly Row[],
  { pageNumber, pageSize }: PageRequest,
  present: (row: Row) => Item,
): PageRequest & { items: Item[]; hasNext: boolean } {
  return {
    items: rows.slice(0, pageSize).map(present),
    hasNext: rows.length > pageSize,
    pageSize,
    pageNumber,
  };
}

export function page<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; hasNext: z.ZodBoolean; pageSize: z.ZodInt; pageNumber: z.ZodInt }> {
  return z.object({ items: z.array(item), hasNext: z.boolean(), pageSize: z.int(), pageNumber: z.int() });
}
