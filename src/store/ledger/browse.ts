import { setImmediate } from 'node:timers/promises';
import { type RawBuilder, sql } from 'kysely';
import type { TlpLevel } from '../../stix/tlp.js';
import { isPostgres, oneOf } from '../batch.js';
import type { Db } from '../store.js';
import { barredBits } from './gate.js';
import { readVersions, type StoredVersion } from './lookup.js';
import { term } from './terms.js';

const ROWS_IN_A_SLICE = 1000;
const BYTES_IN_A_SLICE = 2 ** 20;
const VERSIONS_READ_AT_ONCE = 10;

export interface BrowseQuery {
  collection: number;
  ceiling: TlpLevel;
  defaultTlp: TlpLevel;
  /** Exclusive, in microseconds. */
  before: number;
  type?: string | undefined;
  state?: 'live' | 'revoked' | 'withheld' | undefined;
  minConfidence?: number | undefined;
  /** Text that every match holds, in any case. It only narrows: the caller decides what matches. */
  text?: string | undefined;
}

interface Row {
  date: number;
  size: number;
}

/**
 * The newest versions of a collection's objects, latest first, a few at a time. Each step is bounded and says
 * how far back it has looked, so that a caller can stop a long search and take it up again.
 */
export async function* browse(
  db: Db,
  query: BrowseQuery,
): AsyncGenerator<{ versions: StoredVersion[]; reached: number }> {
  for (let before = query.before; ; ) {
    const slice = await nextSlice(db, query, before);
    const last = slice.at(-1);
    if (!last) return;
    const { rows } = await sql<{ date: number }>`
      select date_added as date from ledger
      where ${oneOf(
        db,
        'date_added',
        slice.map(({ date }) => date),
      )} and ${conditionOf(db, query)}
      order by date_added desc`.execute(db);
    for (let start = 0; start < rows.length; start += VERSIONS_READ_AT_ONCE) {
      const dates = rows.slice(start, start + VERSIONS_READ_AT_ONCE).map(({ date }) => date);
      const barred = barredBits(query.ceiling, query.defaultTlp);
      // A stricter version may have arrived since the dates were chosen.
      const versions = (await readVersions(db, dates)).filter(({ gate }) => (gate & barred) === 0);
      yield { versions: versions.reverse(), reached: Math.min(...dates) };
      await setImmediate();
    }
    before = last.date;
    yield { versions: [], reached: before };
    await setImmediate();
  }
}

async function nextSlice(db: Db, { collection, type, state }: BrowseQuery, before: number): Promise<Row[]> {
  const lead = state === 'revoked' ? term.revoked : type && term.type(type);
  const latest = sql`collection = ${collection} and date_added < ${before}
    order by date_added desc limit ${sql.lit(ROWS_IN_A_SLICE)}`;
  const { rows } = await (lead
    ? sql<Row>`select date_added as date, size from ledger
        where date_added in (select date_added from ledger_terms where term = ${lead} and ${latest})
        order by date_added desc`
    : sql<Row>`select date_added as date, size from ledger where ${latest}`
  ).execute(db);
  const slice: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    if (bytes >= BYTES_IN_A_SLICE) break;
    slice.push(row);
    bytes += row.size;
  }
  return slice;
}

function conditionOf(db: Db, query: BrowseQuery): RawBuilder<unknown> {
  const { type, state, minConfidence, text = '' } = query;
  const conditions = [
    sql`superseded_at is null`,
    sql`(gate & ${barredBits(query.ceiling, query.defaultTlp)}) = 0`,
  ];
  if (type) conditions.push(sql`type = ${type}`);
  if (state)
    conditions.push(
      { live: sql`revoked = 0 and withheld = 0`, revoked: sql`revoked = 1`, withheld: sql`withheld = 1` }[
        state
      ],
    );
  if (minConfidence !== undefined) conditions.push(sql`confidence >= ${minConfidence}`);
  // The longest run that JSON writers leave unescaped, that LIKE takes literally, and whose case both databases fold.
  const [run] = (text.match(/[a-z\d .:@-]+/gi) ?? []).sort((a, b) => b.length - a.length);
  if (run) conditions.push(sql`json ${sql.raw(isPostgres(db) ? 'ilike' : 'like')} ${`%${run}%`}`);
  return sql.join(conditions, sql` and `);
}
