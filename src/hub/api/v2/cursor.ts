import { z } from 'zod';
import { DAY } from '../../../clock/duration.js';
import type { Position } from '../../db/walk.js';
import { badRequest } from '../../errors.js';
import { tagName } from '../../tag-names.js';
import { type Bounds, searchTerm, timeWindow, YEAR } from '../parameters.js';
import { fillReply } from '../reply.js';

const size = z.coerce.number().int().min(1).max(999);

/** The interface puts `pageSize` in the body, and clients put it in the query. Both work. */
export const searchQuery = z.object({ pageSize: size.optional() });

/** A list that the client may also send as null. */
export function optionalList<Item extends z.ZodType>(
  item: Item,
  most = 1000,
): z.ZodPipe<z.ZodOptional<z.ZodNullable<z.ZodArray<Item>>>, z.ZodTransform<z.output<Item>[]>> {
  return z
    .array(item)
    .max(most)
    .nullish()
    .transform((items) => items ?? []);
}

export const searchBody = z.object({
  pageSize: size.nullish(),
  queryTerm: searchTerm.nullish(),
  from: z.int().nullish(),
  to: z.int().nullish(),
  enclaveGuids: optionalList(z.string()),
  includedTags: optionalList(tagName),
  excludedTags: optionalList(tagName),
  cursor: z.string().max(500).nullish(),
});

export function cursorPage<Item extends z.ZodType>(
  item: Item,
): z.ZodType<Page<z.output<Item>>, Page<z.input<Item>>> {
  const responseMetadata = z.object({ nextCursor: z.string(), totalItems: z.int() });
  return z.object({ items: z.array(item), responseMetadata });
}

interface Page<Item> {
  items: Item[];
  responseMetadata: { nextCursor: string; totalItems: number };
}

/** A position and not an offset, so that a change to earlier results shifts nothing. It grants no access. */
const cursorContent = z.object({
  order: z.string(),
  from: z.int(),
  to: z.int(),
  total: z.int(),
  after: z.tuple([z.int(), z.int()]),
});

interface Search<Row> {
  /** Names the search and its sort order. A cursor fits only the same. */
  readonly order: string;
  readonly pageSize: number;
  readonly cursor: string | null | undefined;
  readonly bounds: Bounds;
  readonly now: number;
  find(window: { from: number; to: number }, slice: { limit: number; after?: Position }): Promise<Row[]>;
  count(window: { from: number; to: number }): Promise<number>;
  position(row: Row): Position;
}

export async function searchPage<Row, Item>(
  search: Search<Row>,
  present: (row: Row) => Item | undefined,
): Promise<Page<Item>> {
  const { order, pageSize, bounds, now } = search;
  const resumed = search.cursor ? readCursor(search.cursor, order) : undefined;
  // A leap year is a year too.
  if (bounds.from != null && !resumed && (bounds.to ?? now) - bounds.from > YEAR + DAY) {
    throw badRequest('The time window can be at most one year long.');
  }
  const { from, to } = resumed ?? timeWindow(bounds, now, YEAR, YEAR + DAY);
  const found = await search.find({ from, to }, { limit: pageSize + 1, after: resumed?.after });
  const rows = found.slice(0, pageSize);
  const { items, cutAfter } = await fillReply(rows, present);
  const last = cutAfter ?? (found.length > pageSize ? rows.at(-1) : undefined);
  const total = resumed?.total ?? (last ? await search.count({ from, to }) : items.length);
  const next = last && JSON.stringify({ order, from, to, total, after: search.position(last) });
  return {
    items,
    responseMetadata: { nextCursor: next ? Buffer.from(next).toString('base64url') : '', totalItems: total },
  };
}

function readCursor(cursor: string, order: string): z.output<typeof cursorContent> {
  try {
    const content = cursorContent.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
    if (content.order === order) return content;
  } catch {
    // Refused below, in the same words as a cursor of another search.
  }
  throw badRequest('The cursor does not come from this search.');
}
