import { setImmediate } from 'node:timers/promises';
import { type RawBuilder, type SqlBool, sql } from 'kysely';
import { isPostgres, oneOf, rawRows } from '../batch.js';
import type { Db } from '../store.js';
import { readPosition } from './followers.js';
import { ranksWithin } from './gate.js';
import { ofObjects } from './lookup.js';
import type { LedgerQuery } from './query.js';
import { term } from './terms.js';
import { inTurn } from './turns.js';

/** A bounded part of the ledger that holds every match from where the last slice ended, up to `end`. */
export interface Slice {
  rows: RawBuilder<SqlBool>;
  end: number;
  /** Known of a slice by date: the most that it holds, matching or not. Rows can leave it, and none can join. */
  extent?: { count: number; bytes: number };
  /** Whether no other collection has a row among these dates. Only SQLite is asked. */
  unbroken?: boolean;
}

const ROWS_IN_A_SLICE = 2048;
/** Enough to make up for a few old versions in a page, and to learn that there is more. */
const ROWS_TO_TOP_UP = 32;
/** Each term costs two queries. More than the 101 confidences make a slice a step of a scan. */
const FEW_TERMS = 128;

/**
 * Cuts the dates after `after`, up to `newest`, into slices that are each quick to read. Where the query names
 * index terms, the sparsest list leads, so a rare value costs the same in a collection of any size.
 */
export async function* slicesOf(
  db: Db,
  query: LedgerQuery,
  { after, limit }: { after: number; limit: number },
  newest: number,
): AsyncGenerator<Slice> {
  const { collection, ids } = query;
  if (ids) {
    // The addition keeps the planner on the index of ids.
    const rows = sql<SqlBool>`${ofObjects(db, collection, ids)} and date_added + 0 > ${after}`;
    yield { rows, end: newest };
    return;
  }
  if (query.keys) {
    const indexed = Math.min((await readPosition(db, 'value-index'))?.date ?? 0, newest);
    yield* slicesByKeys(db, query, after, indexed);
    after = Math.max(after, indexed);
  }
  const lists = termListsOf(query).map((terms) => new Set(terms));
  // Most queries fill their page from the next rows, and the index by date alone judges type and ceiling.
  const opening = query.terms?.length ? [] : [Math.min(limit, ROWS_IN_A_SLICE), ROWS_TO_TOP_UP];
  for (let start = after; start < newest; ) {
    const count = opening.shift();
    if (!count && start > after) await setImmediate();
    let best: Slice | undefined;
    for (const terms of count ? [] : lists) {
      const cut = (): Promise<Slice> => sliceByTerms(db, collection, terms, start, newest);
      const slice = await (terms.size > FEW_TERMS ? inTurn(cut) : cut());
      if (!best || slice.end > best.end) best = slice;
    }
    best ??= await sliceByDate(db, collection, start, newest, count ?? ROWS_IN_A_SLICE);
    yield best;
    start = best.end;
  }
}

/** The index spans every collection, so a slice may hold nothing of this one. */
async function* slicesByKeys(
  db: Db,
  { collection, keys = [] }: LedgerQuery,
  after: number,
  upTo: number,
): AsyncGenerator<Slice> {
  for (let start = after; start < upTo; ) {
    if (start > after) await setImmediate();
    const rows = await db
      .selectFrom('ledger_values')
      .select('date_added')
      .where(oneOf(db, 'key', keys))
      // The addition keeps the planner on the index of keys.
      .where(sql<SqlBool>`date_added + 0 > ${start} and date_added + 0 <= ${upTo}`)
      .orderBy(sql`date_added + 0`)
      .limit(ROWS_IN_A_SLICE)
      .execute();
    const dates = rows.map((row) => row.date_added);
    start = dates[ROWS_IN_A_SLICE - 1] ?? upTo;
    yield { rows: sql`${oneOf(db, 'date_added', dates)} and collection + 0 = ${collection}`, end: start };
  }
}

function termListsOf({ terms = [], types, ceiling, defaultTlp }: LedgerQuery): (readonly string[])[] {
  const lists = [...terms];
  if (types) lists.push(types.map(term.type));
  if (ceiling !== 'red') lists.push(ranksWithin(ceiling, defaultTlp).map(term.rank));
  return lists;
}

export function between(collection: number, start: number, end: number): RawBuilder<SqlBool> {
  return sql`collection = ${collection} and date_added > ${start} and date_added <= ${end}`;
}

const extentQuery = (columns: string): string => `
  with next as materialized (
    select coalesce((
      select date_added from ledger where collection = $1 and date_added > $2 and date_added <= $3
      order by date_added limit 1 offset $4
    ), $3) as last
  )
  select last, (
    select sum(size) from ledger where collection = $1 and date_added > $2 and date_added <= last
  ) as bytes ${columns} from next`;

const EXTENT = extentQuery('');
const EXTENT_AND_NEIGHBOURS = extentQuery(`, not exists (
  select 1 from collections cross join ledger
  where key <> $1 and collection = key and date_added > $2 and date_added <= last
) as unbroken`);

async function sliceByDate(
  db: Db,
  collection: number,
  start: number,
  newest: number,
  count: number,
): Promise<Slice> {
  const [next] = await rawRows<{ last: number; bytes: number | null; unbroken?: number }>(
    db,
    isPostgres(db) || count <= ROWS_TO_TOP_UP ? EXTENT : EXTENT_AND_NEIGHBOURS,
    [collection, start, newest, count - 1],
  );
  const end = next?.last ?? newest;
  return {
    rows: between(collection, start, end),
    end,
    extent: { count, bytes: next?.bytes ?? 0 },
    unbroken: next?.unbroken === 1,
  };
}

/** Takes the terms that have no more rows out of `terms`. */
async function sliceByTerms(
  db: Db,
  collection: number,
  terms: Set<string>,
  start: number,
  newest: number,
): Promise<Slice> {
  const ahead = (word: string, offset: number): RawBuilder<{ date: number }> => sql`
    select date_added as date from ledger_terms where term = ${word} and ${between(collection, start, newest)}
    order by date_added limit 1 offset ${offset}`;
  for (const word of terms) if ((await ahead(word, 0).execute(db)).rows.length === 0) terms.delete(word);

  let end = newest;
  for (const word of terms) {
    const { rows } = await ahead(word, Math.ceil(ROWS_IN_A_SLICE / terms.size)).execute(db);
    end = Math.min(end, rows[0]?.date ?? newest);
  }
  const rows = sql<SqlBool>`date_added in (
    select date_added from ledger_terms where ${oneOf(db, 'term', [...terms])} and ${between(collection, start, end)}
  )`;
  return { rows, end };
}
