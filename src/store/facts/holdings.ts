import { type RawBuilder, sql } from 'kysely';
import { insertRows, isPostgres, oneOf } from '../batch.js';
import type { Db } from '../store.js';

/** A holder's claim on a subject, or all the claims at the subject's loosest marking taken together. */
export interface Holding {
  readonly subject: string;
  readonly tlpRank: number;
  readonly firstSeen: number;
  readonly lastSeen: number;
  /** In the service's spelling, as is `value`. */
  readonly type: string;
  readonly value: string;
  readonly grade: number;
  readonly inUrl: boolean;
}

/** Forgets all that these holders hold, and returns it. */
export async function takeHoldings(
  tx: Db,
  collection: number,
  holders: readonly string[],
): Promise<{ holder: string; subject: string }[]> {
  if (holders.length === 0) return [];
  return tx
    .deleteFrom('sightings')
    .where('collection', '=', collection)
    .where(oneOf(tx, 'holder', holders))
    .returning(['holder', 'subject'])
    .execute();
}

export function addHoldings(
  tx: Db,
  collection: number,
  held: ReadonlyMap<string, readonly Holding[]>,
): Promise<void> {
  const rows = [...held].flatMap(([holder, sightings]) =>
    sightings.map(({ subject, tlpRank, firstSeen, lastSeen, type, value, grade, inUrl }) => ({
      collection,
      holder,
      subject,
      tlp_rank: tlpRank,
      first_seen: firstSeen,
      last_seen: lastSeen,
      type,
      value,
      grade,
      in_url: Number(inUrl),
    })),
  );
  return insertRows(tx, 'sightings', rows);
}

/** For each subject that is held: its loosest marking, and its dates and grade from the holders at that marking alone. */
export async function loosestHoldings(
  db: Db,
  collection: number,
  subjects: readonly string[],
): Promise<Map<string, Holding>> {
  if (subjects.length === 0) return new Map();
  const alike = sql`sightings other
    where other.collection = held.collection and other.subject = held.subject and other.tlp_rank = held.tlp_rank`;
  const { rows } = await sql<Omit<Holding, 'inUrl'> & { lastEdited: number | null; inUrl: number }>`
    select held.subject, held.tlp_rank as "tlpRank", held.first_seen as "firstSeen", held.type, held.value,
      (select max(other.first_seen) from ${alike}) as "lastSeen",
      (select max(other.last_seen) from ${alike} and other.last_seen > other.first_seen) as "lastEdited",
      (select other.in_url from ${alike} order by other.in_url limit 1) as "inUrl",
      (select other.grade from ${alike} order by other.in_url, other.grade desc limit 1) as grade
    from ${asTable(db, subjects)} cross join sightings held
    where held.collection = ${collection} and held.subject = wanted.value and held.holder = (
      select earliest.holder from sightings earliest
      where earliest.collection = ${collection} and earliest.subject = wanted.value
      order by earliest.tlp_rank, earliest.first_seen, earliest.holder limit 1
    )`.execute(db);
  return new Map(
    rows.map(({ lastEdited, ...row }) => [
      row.subject,
      { ...row, inUrl: row.inUrl === 1, lastSeen: Math.max(row.lastSeen, lastEdited ?? 0) },
    ]),
  );
}

/** For each subject that is held, the strictest marking among its holders. */
export async function strictestHoldings(
  db: Db,
  collection: number,
  subjects: readonly string[],
): Promise<Map<string, number>> {
  if (subjects.length === 0) return new Map();
  const { rows } = await sql<{ subject: string; rank: number | null }>`
    select wanted.value as subject, (
      select max(tlp_rank) from sightings where collection = ${collection} and subject = wanted.value
    ) as rank from ${asTable(db, subjects)}`.execute(db);
  return new Map(rows.flatMap(({ subject, rank }) => (rank === null ? [] : [[subject, rank]])));
}

function asTable(db: Db, subjects: readonly string[]): RawBuilder<unknown> {
  return isPostgres(db)
    ? sql`unnest(${subjects}::text[]) as wanted (value)`
    : sql`json_each(${JSON.stringify(subjects)}) as wanted`;
}

export async function holdersOf(
  db: Db,
  collection: number,
  subjects: readonly string[],
): Promise<Set<string>> {
  if (subjects.length === 0) return new Set();
  const rows = await db
    .selectFrom('sightings')
    .select('holder')
    .where('collection', '=', collection)
    .where(oneOf(db, 'subject', subjects))
    .execute();
  return new Set(rows.map((row) => row.holder));
}
