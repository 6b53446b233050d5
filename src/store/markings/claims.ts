import type { MarkingMeaning } from '../../stix/markings.js';
import { oneOf, upsertRows } from '../batch.js';
import type { Db } from '../store.js';

/** What an account has said, in one collection, that a marking means. */
export interface Claim {
  readonly marking: string;
  readonly collection: number;
  readonly account: string;
  readonly meaning: MarkingMeaning;
}

/** Everyone's claims about these markings, in every collection. */
export async function findClaims(db: Db, markings: readonly string[]): Promise<Claim[]> {
  const rows = await db
    .selectFrom('marking_claims')
    .selectAll()
    .where(oneOf(db, 'marking', markings))
    .execute();
  return rows.map((row) => ({ ...row, meaning: (row.meaning ?? undefined) as MarkingMeaning }));
}

export function saveClaims(tx: Db, claims: readonly Claim[]): Promise<void> {
  const rows = claims.map((claim) => ({ ...claim, meaning: claim.meaning ?? null }));
  return upsertRows(tx, 'marking_claims', ['marking', 'collection', 'account'], rows);
}
