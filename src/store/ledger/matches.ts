import { type SqlBool, sql } from 'kysely';
import { oneOf } from '../batch.js';
import type { Db } from '../store.js';
import { bySize } from './allowance.js';
import { withoutEnded } from './live.js';
import { readVersions } from './lookup.js';
import { conditionOf, type LedgerQuery, orderOf } from './query.js';
import { type Slice, slicesOf } from './slices.js';
import { inTurn } from './turns.js';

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
  const { collection, test, liveAt } = query;
  const { abandoned } = bounds;
  for await (const slice of slicesOf(db, query, bounds, newest)) {
    const rows = sql<SqlBool>`${slice.rows} and ${condition}`;
    if (!test && liveAt === undefined) yield { ...slice, rows };
    else {
      const candidates = await sql<Candidate>`
        select date_added as date, size from ledger where ${rows} order by ${orderOf(query)}`.execute(db);
      for (const batch of bySize(candidates.rows, BYTES_TESTED_AT_ONCE)) {
        const dates = await inTurn(async () => {
          const versions = await readVersions(
            db,
            batch.map(({ date }) => date),
          );
          const passed = test ? versions.filter(({ json }) => test(JSON.parse(json))) : versions;
          const served = liveAt === undefined ? passed : await withoutEnded(db, collection, passed, liveAt);
          return served.map(({ dateAdded }) => dateAdded);
        });
        if (dates.length > 0) yield { rows: sql`${oneOf(db, 'date_added', dates)} and ${condition}` };
        if (abandoned?.()) return;
      }
    }
    if (abandoned?.()) return;
  }
}
