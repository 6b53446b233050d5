import { sql } from 'kysely';
import type { Db } from '../store.js';
import { between } from './slices.js';

/** Dates after `start`, up to and including `end`, in one collection. */
export interface Span {
  readonly collection: number;
  readonly start: number;
  readonly end: number;
}

/** Served objects that are alike in all of these ways. */
export interface TallyRow {
  /** Hours since the epoch at which their newest versions were added. */
  readonly hour: number;
  readonly gate: number;
  readonly kind: 'indicator' | 'report' | 'other';
  readonly confidence: number | null;
  readonly revoked: number;
  readonly count: number;
}

const SERVED = sql`superseded_at is null and withheld = 0`;

/** The date at which a span holds `rows` versions; undefined when it holds fewer. */
export async function dateAfterRows(db: Db, span: Span, rows: number): Promise<number | undefined> {
  const result = await sql<{ date: number }>`
    select date_added as date from ledger where ${between(span.collection, span.start, span.end)}
    order by date_added limit 1 offset ${rows - 1}`.execute(db);
  return result.rows[0]?.date;
}

/** Reads the index alone, so it is many times quicker than a tally. */
export async function countServed(db: Db, { collection, start, end }: Span): Promise<number> {
  const { rows } = await sql<{ count: number }>`
    select count(*) as count from ledger where ${between(collection, start, end)} and ${SERVED}`.execute(db);
  return rows[0]?.count ?? 0;
}

export async function tallyServed(db: Db, { collection, start, end }: Span): Promise<TallyRow[]> {
  const { rows } = await sql<TallyRow>`
    select date_added / 3600000000 as "hour", gate,
      case when type in ('indicator', 'report') then type else 'other' end as kind,
      confidence, revoked, count(*) as count
    from ledger where ${between(collection, start, end)} and ${SERVED}
    group by 1, 2, 3, 4, 5`.execute(db);
  return rows;
}
