import { insertRows, oneOf } from '../batch.js';
import type { ClaimRow } from '../schema/sources.js';
import type { Db } from '../store.js';

/** What a structured submission claims of each of its values, by the value's key. */
export interface SubmittedClaims {
  readonly tlpRank: number;
  readonly claims: ReadonlyMap<string, ReadonlySet<string>>;
}

/** By the report's subject. One that is no longer published has none. */
export async function replaceClaims(
  tx: Db,
  collection: number,
  reports: ReadonlyMap<string, SubmittedClaims | undefined>,
): Promise<void> {
  if (reports.size === 0) return;
  await tx
    .deleteFrom('submitted_claims')
    .where('collection', '=', collection)
    .where(oneOf(tx, 'holder', [...reports.keys()]))
    .execute();
  const rows: ClaimRow[] = [];
  for (const [holder, report] of reports) {
    for (const [key, claims] of report?.claims ?? [])
      rows.push({
        collection,
        holder,
        key,
        tlp_rank: report?.tlpRank ?? 0,
        claims: JSON.stringify([...claims]),
      });
  }
  await insertRows(tx, 'submitted_claims', rows);
}

/** For each of these values, the loosest marking under which each claim is made. */
export async function findClaims(
  db: Db,
  collection: number,
  keys: readonly string[],
): Promise<Map<string, Map<string, number>>> {
  const found = new Map<string, Map<string, number>>();
  if (keys.length === 0) return found;
  const rows = await db
    .selectFrom('submitted_claims')
    .select(['collection', 'key', 'tlp_rank', 'claims'])
    .distinct()
    .where(oneOf(db, 'key', keys))
    .execute();
  for (const { key, tlp_rank, claims } of rows.filter((row) => row.collection === collection)) {
    const ranks = found.get(key) ?? new Map<string, number>();
    for (const claim of JSON.parse(claims))
      ranks.set(claim, Math.min(tlp_rank, ranks.get(claim) ?? tlp_rank));
    found.set(key, ranks);
  }
  return found;
}
