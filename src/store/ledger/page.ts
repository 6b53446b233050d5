import { type RawBuilder, type SqlBool, sql } from 'kysely';
import { isPostgres } from '../batch.js';
import type { Db } from '../store.js';
import { newestDate } from './dates.js';
import { type Candidate, matchesOf } from './matches.js';
import { type LedgerQuery, orderOf } from './query.js';

export interface PageBounds {
  /** Exclusive, in microseconds. */
  after: number;
  limit: number;
  /** A page always holds one version, however large. */
  maxBytes: number;
  /** The collection's `newestDate`, where the caller has just read it. */
  newest?: number;
  /** Asked between slices: true gives up a long scan that nobody is waiting for. */
  abandoned?: () => boolean;
  /** Awaited before a version is read that is larger than `maxBytes`. */
  makeRoom?: (bytes: number) => Promise<void>;
}

export interface Page<Content> {
  content: Content;
  count: number;
  /** The dates of the first and last version. */
  first: number;
  last: number;
  more: boolean;
}

export interface ManifestEntry {
  id: string;
  version: string;
  dateAdded: number;
  /** Bytes of its text. */
  size: number;
}

/** Some consecutive matches, and how much of `maxBytes` they take. */
type Part<Content> = Omit<Page<Content>, 'more'> & { bytes: number };

/** Reads the first `limit` of these rows, if any are left. `unbroken` ones are all wanted, and lie side by side. */
type Fetch<Content> = (
  rows: RawBuilder<SqlBool>,
  limit: number,
  unbroken?: boolean,
) => Promise<Part<Content> | undefined>;

const COMMA = Buffer.from(',');

/** The next versions' JSON with commas between, or undefined when there are none. */
export async function readObjectPage(
  db: Db,
  query: LedgerQuery,
  bounds: PageBounds,
): Promise<Page<Buffer> | undefined> {
  const page = await readPage(db, query, bounds, (isPostgres(db) ? joinedHere : joinedBySqlite)(db, query));
  if (!page) return undefined;
  const [only, ...others] = page.content;
  const content =
    only && others.length === 0
      ? only
      : Buffer.concat(page.content.flatMap((part) => [COMMA, part]).slice(1));
  return { ...page, content };
}

/** Making a string of each row would cost more than all the rest of a request. */
function joinedBySqlite(db: Db, query: LedgerQuery): Fetch<Buffer> {
  return async (rows, limit, unbroken) => {
    // Joining makes two more copies, which matters for a version that fills a page alone.
    const alone = sql<Omit<Part<Buffer>, 'bytes'>>`
      select cast(json as blob) as content, 1 as count, date_added as first, date_added as last from ledger
      where date_added = (select date_added from ledger where ${rows} order by ${orderOf(query)} limit 1)`;
    // The table is in order of date, and walking it takes half the time of looking each row up.
    const source = unbroken ? sql`ledger not indexed where ${rows}` : sql`(${textsOf(query, rows, limit)})`;
    const joined = sql<Omit<Part<Buffer>, 'bytes'>>`
      select cast(group_concat(json, ',') as blob) as content,
        count(*) as count, min(date_added) as first, max(date_added) as last
      from ${source}`;
    const part = (await (limit === 1 ? alone : joined).execute(db)).rows[0];
    return part?.count ? { ...part, bytes: part.content.length - (part.count - 1) } : undefined;
  };
}

/** PostgreSQL's driver copies one long value again and again as it arrives. */
function joinedHere(db: Db, query: LedgerQuery): Fetch<Buffer> {
  return async (rows, limit) => {
    const { rows: texts } = await textsOf(query, rows, limit).execute(db);
    const [first, last, count] = [texts[0]?.date_added, texts.at(-1)?.date_added, texts.length];
    if (!first || !last) return undefined;
    const content = Buffer.from(texts.map(({ json }) => json).join(','));
    return { content, count, first, last, bytes: content.length - (count - 1) };
  };
}

function textsOf(
  query: LedgerQuery,
  rows: RawBuilder<SqlBool>,
  limit: number,
): RawBuilder<{ date_added: number; json: string }> {
  return sql`select date_added, json from ledger where ${rows} order by ${orderOf(query)} limit ${limit}`;
}

/** The next versions without their content, or undefined when there are none. */
export async function readManifestPage(
  db: Db,
  query: LedgerQuery,
  bounds: Omit<PageBounds, 'maxBytes'>,
): Promise<Page<ManifestEntry[]> | undefined> {
  const page = await readPage(
    db,
    query,
    { ...bounds, maxBytes: Number.POSITIVE_INFINITY },
    async (rows, limit) => {
      const content = await db
        .selectFrom('ledger')
        .select(['id', 'version', 'date_added as dateAdded', 'size'])
        .where(rows)
        .orderBy(orderOf(query))
        .limit(limit)
        .execute();
      const [first, last] = [content[0], content.at(-1)];
      if (!first || !last) return undefined;
      return { content, count: content.length, first: first.dateAdded, last: last.dateAdded, bytes: 0 };
    },
  );
  return page && { ...page, content: page.content.flat() };
}

// No snapshot is needed. A version that starts being served gets a new date, so a row can only leave the part
// already scanned, and the scan stops at the newest date that was committed when it began.
async function readPage<Content>(
  db: Db,
  query: LedgerQuery,
  bounds: PageBounds,
  fetch: Fetch<Content>,
): Promise<Page<Content[]> | undefined> {
  const newest = bounds.newest ?? (await newestDate(db, query.collection));
  if (newest <= bounds.after) return undefined;
  const page: Page<Content[]> = { content: [], count: 0, first: 0, last: 0, more: false };
  let bytes = 0;

  function add(part: Part<Content> | undefined): void {
    if (!part) return;
    page.content.push(part.content);
    page.count += part.count;
    page.first ||= part.first;
    page.last = part.last;
    bytes += part.bytes;
  }

  for await (const { rows, extent, unbroken } of matchesOf(db, query, bounds, newest)) {
    const room = {
      count: bounds.limit - page.count,
      bytes: bounds.maxBytes - bytes,
      mustTake: page.count === 0,
    };
    if (extent && extent.count <= room.count && extent.bytes <= room.bytes) {
      add(await fetch(rows, extent.count, unbroken));
      continue;
    }
    const fit = await measure(db, query, rows, room);
    if (fit.bytes > bounds.maxBytes) await bounds.makeRoom?.(fit.bytes);
    const part =
      fit.count > 0 ? await fetch(sql`${rows} and ${orderOf(query)} <= ${fit.last}`, fit.count) : undefined;
    add(part);
    // Another writer may have loosened a marking between measuring and fetching. An older row is then visible too,
    // and has pushed the last measured one out of this page.
    const displaced = part?.count === fit.count && part.last < fit.last;
    // If every measured row was deleted or hidden before it was fetched, the page is read again.
    if (fit.more || displaced)
      return page.count > 0 ? { ...page, more: true } : readPage(db, query, bounds, fetch);
  }
  return page.count > 0 && !bounds.abandoned?.() ? page : undefined;
}

/** How many of these rows fit, a date that none of those is after, and whether any row is left over. */
async function measure(
  db: Db,
  query: LedgerQuery,
  rows: RawBuilder<SqlBool>,
  room: { count: number; bytes: number; mustTake: boolean },
): Promise<{ count: number; bytes: number; last: number; more: boolean }> {
  const next = sql<Candidate>`
    select date_added as date, size from ledger where ${rows} order by ${orderOf(query)} limit ${room.count + 1}`;
  const totals = await sql<{ count: number; bytes: number; last: number }>`
    select count(*) as count, sum(size) as bytes, max(date) as last from (${next}) as next`.execute(db);
  const all = totals.rows[0];
  if (!all?.count) return { count: 0, bytes: 0, last: 0, more: false };
  if (all.bytes <= room.bytes)
    return { ...all, count: Math.min(all.count, room.count), more: all.count > room.count };

  const fit = { count: 0, bytes: 0, last: 0, more: false };
  for (const { date, size } of (await next.execute(db)).rows) {
    const tooLarge = fit.bytes + size > room.bytes && !(room.mustTake && fit.count === 0);
    if (fit.count === room.count || tooLarge) return { ...fit, more: true };
    Object.assign(fit, { count: fit.count + 1, bytes: fit.bytes + size, last: date });
  }
  return fit;
}
