import { setImmediate } from 'node:timers/promises';
import { type SqlBool, sql } from 'kysely';
import { oneOf } from '../batch.js';
import type { Db } from '../store.js';
import { readVersions } from './lookup.js';
import { conditionOf, type LedgerQuery, orderOf } from './query.js';
import { type Slice, slicesOf } from './slices.js';

const BYTES_TESTED_AT_ONCE = 256 * 1024;

export interface Candidate {
  date: number;
  size: number;
}

/** Slices that, one after another, select every match and nothing else. Other requests get a turn between them. */
export async function* matchesOf(
  db: Db,
  query: LedgerQuery,
  bounds: { after: number; limit: number; abandoned?: () => boolean },
  newest: number,
): AsyncGenerator<Omit<Slice, 'end'>> {
  const condition = conditionOf(db, query);
  const { test } = query;
  const { abandoned } = bounds;
  for await (const slice of slicesOf(db, query, bounds, newest)) {
    const rows = sql<SqlBool>`${slice.rows} and ${condition}`;
    if (!test) yield { ...slice, rows };
    else {
      const candidates = await sql<Candidate>`
        select date_added as date, size from ledger where ${rows} order by ${orderOf(query)}`.execute(db);
      for (const batch of batchesOf(candidates.rows)) {
        const passed = (await readVersions(db, batch)).filter(({ json }) => test(JSON.parse(json)));
        const dates = passed.map(({ dateAdded }) => dateAdded);
        if (dates.length > 0) yield { rows: sql`${oneOf(db, 'date_added', dates)} and ${condition}` };
        await setImmediate();
        if (abandoned?.()) return;
      }
    }
    if (abandoned?.()) return;
  }
}

function* batchesOf(rows: readonly Candidate[]): Generator<number[]> {
  let batch: number[] = [];
  let bytes = 0;
  for (const { date, size } of rows) {
    batch.push(date);
    bytes += size;
    if (bytes < BYTES_TESTED_AT_ONCE) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  if (batch.length > 0) yield batch;
}
