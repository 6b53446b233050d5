import { setImmediate } from 'node:timers/promises';
import type { SqlBool } from 'kysely';
import { sql } from 'kysely';
import type { Mention } from '../../values/standing.js';
import { type Suppressions, searchFor } from '../../values/suppressions.js';
import { insertRows, oneOf, slices } from '../batch.js';
import type { LedgerRow } from '../schema/core.js';
import type { ValueRow } from '../schema/value-index.js';
import { LOOKS_LIKE_BLOCK } from '../schema/value-index.js';
import type { Db } from '../store.js';
import type { MarkingRank } from './gate.js';

const SCAN_ROWS = 2000;

/** What an object's newest version says of a value, with all that decides who may see it. */
export interface IndexedMention extends Mention {
  readonly key: string;
  readonly value: string;
  readonly type: string | null;
  readonly collection: number;
  readonly id: string;
  readonly dateAdded: number;
  readonly withheld: boolean;
  readonly tlpRank: MarkingRank;
  readonly gate: number;
  readonly owner: string | null;
}

type JoinedRow = ValueRow &
  Pick<
    LedgerRow,
    'collection' | 'id' | 'withheld' | 'tlp_rank' | 'gate' | 'owner' | 'revoked' | 'confidence'
  >;

export function insertValueRows(tx: Db, rows: readonly ValueRow[]): Promise<void> {
  return insertRows(tx, 'ledger_values', rows);
}

export async function deleteValueRows(tx: Db, dates: readonly number[]): Promise<void> {
  await tx
    .deleteFrom('ledger_values')
    .where(oneOf(tx, 'date_added', dates))
    .execute();
}

/** Of the newest version of each object, in every collection, withheld or not. */
export async function findMentions(db: Db, keys: readonly string[]): Promise<IndexedMention[]> {
  if (keys.length === 0) return [];
  const { rows } = await sql<JoinedRow>`
    select named.*, collection, id, withheld, tlp_rank, gate, owner, revoked, confidence
    from ledger_values as named cross join ledger
    where ${oneOf(db, 'key', keys)} and ledger.date_added = named.date_added and superseded_at is null`.execute(
    db,
  );
  return rows.map((row) => ({
    key: row.key,
    value: row.value ?? row.key,
    type: row.type,
    role: row.role,
    from: row.valid_from ?? Number.NEGATIVE_INFINITY,
    until: row.valid_until ?? Number.POSITIVE_INFINITY,
    revoked: row.revoked === 1,
    confidence: row.confidence,
    collection: row.collection,
    id: row.id,
    dateAdded: row.date_added,
    withheld: row.withheld === 1,
    tlpRank: row.tlp_rank,
    gate: row.gate,
    owner: row.owner,
  }));
}

/** The keys that versions added after `after`, and up to `upTo`, name. */
export async function keysBetween(db: Db, after: number, upTo: number, limit: number): Promise<string[]> {
  const rows = await db
    .selectFrom('ledger_values')
    .select('key')
    .where('date_added', '>', after)
    .where('date_added', '<=', upTo)
    .limit(limit)
    .execute();
  return rows.map(({ key }) => key);
}

/** The lengths of the CIDR blocks that the index holds, longest first. Each costs one seek. */
export async function blockLengths(db: Db): Promise<number[]> {
  const lengths: number[] = [];
  for (;;) {
    const next = await db
      .selectFrom('ledger_values')
      .select('prefix')
      .where('prefix', '<', lengths.at(-1) ?? 129)
      .orderBy('prefix', 'desc')
      .limit(1)
      .executeTakeFirst();
    if (next?.prefix == null) return lengths;
    lengths.push(next.prefix);
  }
}

/** The keys of a table that these entries cover, a slice at a time, and each entry's own whether or not it is there. */
export async function* keysCoveredBy(
  db: Db,
  table: 'ledger_values' | 'pulled_values',
  suppressions: Suppressions,
): AsyncGenerator<readonly string[]> {
  yield* slices(suppressions.entries.map(({ entry }) => entry));
  const { keyPrefixes, blocks } = searchFor(suppressions);
  const covered = (rows: { key: string }[]): string[] =>
    rows.map(({ key }) => key).filter((key) => suppressions.covering(key));
  const keys = db.selectFrom(table).select('key');
  if (blocks) {
    const isBlock = sql.raw<SqlBool>(table === 'ledger_values' ? 'prefix is not null' : LOOKS_LIKE_BLOCK);
    yield* slices([...new Set(covered(await keys.where(isBlock).execute()))]);
  }
  for (const prefix of keyPrefixes) yield* keysWhere(db, table, prefix, (key) => suppressions.covering(key));
}

/** The keys of a table that begin with a prefix and pass a test, a slice at a time. */
export async function* keysWhere(
  db: Db,
  table: 'ledger_values' | 'pulled_values',
  prefix: string,
  test: (key: string) => unknown,
): AsyncGenerator<string[]> {
  for (let after: string | undefined = prefix; after !== undefined; await setImmediate()) {
    const next = db
      .selectFrom(table)
      .select('key')
      .where('key', '>', after)
      .where('key', '<', `${prefix}\u{10FFFF}`);
    const rows: { key: string }[] = await next.orderBy('key').limit(SCAN_ROWS).execute();
    yield rows.map(({ key }) => key).filter(test);
    after = rows[SCAN_ROWS - 1]?.key;
  }
}

/** The titles of the reports and groupings that were added at these dates. */
export async function findTitles(db: Db, dates: readonly number[]): Promise<Map<number, string>> {
  if (dates.length === 0) return new Map();
  const rows = await db
    .selectFrom('ledger_values')
    .select(['date_added', 'value'])
    .where(oneOf(db, 'date_added', dates))
    .where(sql<SqlBool>`role = 'title' and value is not null`)
    .execute();
  return new Map(rows.map((row) => [row.date_added, row.value ?? '']));
}
