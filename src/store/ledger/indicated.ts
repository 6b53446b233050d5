import { sql } from 'kysely';
import { isPostgres } from '../batch.js';
import type { Db } from '../store.js';
import type { MarkingRank } from './gate.js';

/** What a served, newest, unrevoked indicator says of one value. */
export interface Indicated {
  readonly dateAdded: number;
  readonly id: string;
  readonly owner: string | null;
  readonly tlpRank: MarkingRank;
  readonly gate: number;
  readonly confidence: number | null;
  readonly key: string;
  readonly value: string;
  readonly type: string | null;
  readonly from: number;
  readonly until: number;
  /** False where no repeat, sighting or URL has a bearing on it, which spares looking for them. */
  readonly hasMore: boolean;
}

/** The first test of each pair is made once, and spares the second while a table is empty. */
const HAS_MORE = [
  ['repeats', 'id = ledger.id'],
  ['feedback', 'key = named.key'],
  ['url_hosts', 'key = named.key'],
]
  .map(
    ([table, match]) =>
      `(exists (select 1 from ${table}) and exists (select 1 from ${table} where ${table}.${match}))`,
  )
  .join(' or ');

type Packed = [
  number,
  string,
  string | null,
  MarkingRank,
  number,
  number | null,
  string,
  string | null,
  string | null,
  number | null,
  number | null,
  number,
];

/** Of the indexed versions in a range of dates. As one JSON text, since making each row an object would take twice as long. */
export async function readIndicated(
  db: Db,
  collection: number,
  after: number,
  upTo: number,
): Promise<Indicated[]> {
  const [all, one] = isPostgres(db) ? ['json_agg', 'json_build_array'] : ['json_group_array', 'json_array'];
  const { rows } = await sql<{ packed: string | null }>`
    select cast(${sql.raw(all)}(${sql.raw(one)}(
      ledger.date_added, id, owner, tlp_rank, gate, confidence, key, value, named.type, valid_from, valid_until,
      case when ${sql.raw(HAS_MORE)} then 1 else 0 end
    )) as text) as packed
    from ledger cross join ledger_values as named
    where collection = ${collection} and ledger.date_added > ${after} and ledger.date_added <= ${upTo}
      and superseded_at is null and withheld = 0 and revoked = 0 and named.date_added = ledger.date_added
      ${isPostgres(db) ? sql`and named.date_added > ${after} and named.date_added <= ${upTo}` : sql``}
      and role = 'indicated'`.execute(db);
  const packed: Packed[] = JSON.parse(rows[0]?.packed ?? '[]');
  return packed.map((row) => ({
    dateAdded: row[0],
    id: row[1],
    owner: row[2],
    tlpRank: row[3],
    gate: row[4],
    confidence: row[5],
    key: row[6],
    value: row[7] ?? row[6],
    type: row[8],
    from: row[9] ?? Number.NEGATIVE_INFINITY,
    until: row[10] ?? Number.POSITIVE_INFINITY,
    hasMore: row[11] === 1,
  }));
}

/** The date of the version that comes `count` after a date in a collection, if there are so many. */
export async function dateAfter(
  db: Db,
  collection: number,
  after: number,
  count: number,
): Promise<number | undefined> {
  const later = db
    .selectFrom('ledger')
    .select('date_added')
    .where('collection', '=', collection)
    .where('date_added', '>', after);
  return (
    await later
      .orderBy('date_added')
      .limit(1)
      .offset(count - 1)
      .executeTakeFirst()
  )?.date_added;
}
