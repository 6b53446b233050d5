import type { Db } from '../store.js';

export interface Claim {
  /** The subject of a report, or of an indicator that points at an entity. */
  readonly holder: string;
  readonly tlpRank: number;
  readonly lastSeen: number;
}

/** Some of what holds a subject at this marking or a looser one: the loosest first, then the latest. */
export async function claimsOn(
  db: Db,
  { collection, subject, maxRank }: { collection: number; subject: string; maxRank: number },
  limit: number,
): Promise<Claim[]> {
  const claims: Claim[] = [];
  // A query for each marking, so that the index gives the order however many reports there are.
  for (let rank = 0; rank <= maxRank && claims.length < limit; rank++) {
    const rows = await db
      .selectFrom('sightings')
      .select(['holder', 'tlp_rank as tlpRank', 'last_seen as lastSeen'])
      .where('collection', '=', collection)
      .where('subject', '=', subject)
      .where('tlp_rank', '=', rank)
      .orderBy('last_seen', 'desc')
      .limit(limit - claims.length)
      .execute();
    claims.push(...rows);
  }
  return claims;
}
