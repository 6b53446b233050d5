import { type RawBuilder, type SqlBool, sql } from 'kysely';
import { isPostgres, oneOf } from '../batch.js';
import type { Db } from '../store.js';
import { bySize, spendAllowance } from './allowance.js';
import type { MarkingRank } from './gate.js';
import { term } from './terms.js';

export interface VersionHead {
  dateAdded: number;
  id: string;
  type: string;
  version: string;
  /** `timestampKey(version)`. */
  versionKey: string;
  newest: boolean;
  withheld: boolean;
  tlpRank: MarkingRank;
  /** For `isWithinCeiling`. */
  gate: number;
  revoked: boolean;
  owner: string | null;
  /** Bytes of its text. */
  size: number;
}

export interface StoredVersion extends VersionHead {
  json: string;
}

const HEAD_COLUMNS = [
  'date_added as dateAdded',
  'id',
  'type',
  'version',
  'version_key as versionKey',
  'superseded_at as supersededAt',
  'withheld',
  'tlp_rank as tlpRank',
  'gate',
  'revoked',
  'owner',
  'size',
] as const;

interface HeadRow extends Omit<VersionHead, 'newest' | 'withheld' | 'revoked'> {
  supersededAt: number | null;
  withheld: number;
  revoked: number;
}

/** Told the collection outright, PostgreSQL reads all of one that was small when it last took statistics. */
export function ofObjects(db: Db, collection: number, ids: readonly string[]): RawBuilder<SqlBool> {
  return isPostgres(db)
    ? sql`(collection, id) in (select ${collection}::bigint, unnest(${ids}::text[]))`
    : sql`collection = ${collection} and ${oneOf(db, 'id', ids)}`;
}

/** Every stored version of these objects, withheld or not, without its content. An object's come oldest first. */
export async function findVersions(
  db: Db,
  collection: number,
  ids: readonly string[],
): Promise<Map<string, VersionHead[]>> {
  const rows = await db
    .selectFrom('ledger')
    .select(HEAD_COLUMNS)
    .where(ofObjects(db, collection, ids))
    .orderBy('id')
    .orderBy('version_key')
    .execute();
  const found = new Map<string, VersionHead[]>();
  for (const row of rows) {
    const versions = found.get(row.id);
    if (versions) versions.push(toHead(row));
    else found.set(row.id, [toHead(row)]);
  }
  return found;
}

/** The newest version of each of these objects, withheld or not. */
export async function findNewest(
  db: Db,
  collection: number,
  ids: readonly string[],
): Promise<Map<string, StoredVersion>> {
  if (ids.length === 0) return new Map();
  const newest = sql<SqlBool>`${ofObjects(db, collection, ids)} and superseded_at is null`;
  await spendAllowance(db, newest);
  const rows = await db
    .selectFrom('ledger')
    .select([...HEAD_COLUMNS, 'json'])
    .where(newest)
    // Without it SQLite may choose to walk the whole collection by date.
    .orderBy('id')
    .execute();
  return new Map(rows.map((row) => [row.id, toVersion(row)]));
}

/** The versions added at these dates, in that order of time. */
export async function readVersions(db: Db, dates: readonly number[]): Promise<StoredVersion[]> {
  if (dates.length === 0) return [];
  const added = oneOf(db, 'date_added', dates);
  await spendAllowance(db, added);
  const rows = await db
    .selectFrom('ledger')
    .select([...HEAD_COLUMNS, 'json'])
    .where(added)
    .orderBy('date_added')
    .execute();
  return rows.map(toVersion);
}

/** The same versions, in runs that each fit in memory. */
export async function* readInBatches(
  db: Db,
  heads: Iterable<Pick<VersionHead, 'dateAdded' | 'size'>>,
): AsyncGenerator<StoredVersion[]> {
  for (const batch of bySize(heads))
    yield readVersions(
      db,
      batch.map(({ dateAdded }) => dateAdded),
    );
}

// Spelled out: objects made by spreading a row are several times larger, and a POST can name 250,000.
function toHead(row: HeadRow): VersionHead {
  return {
    dateAdded: row.dateAdded,
    id: row.id,
    type: row.type,
    version: row.version,
    versionKey: row.versionKey,
    newest: row.supersededAt === null,
    withheld: row.withheld === 1,
    tlpRank: row.tlpRank,
    gate: row.gate,
    revoked: row.revoked === 1,
    owner: row.owner,
    size: row.size,
  };
}

function toVersion(row: HeadRow & { json: string }): StoredVersion {
  return Object.assign(toHead(row), { json: row.json });
}

/** Those of these versions that have one of the labels, in any letter case. */
export async function datesWithLabel(
  db: Db,
  collections: readonly number[],
  labels: readonly string[],
  dates: readonly number[],
): Promise<Set<number>> {
  const rows = await db
    .selectFrom('ledger_terms')
    .select('date_added')
    .where(oneOf(db, 'collection', collections))
    .where(oneOf(db, 'term', labels.map(term.label)))
    .where(oneOf(db, 'date_added', dates))
    .execute();
  return new Set(rows.map((row) => row.date_added));
}

/** The ids that follow one in a collection, in order. */
export async function idsAfter(db: Db, collection: number, after: string, limit: number): Promise<string[]> {
  const rows = await db
    .selectFrom('ledger')
    .select('id')
    .where('collection', '=', collection)
    .where('id', '>', after)
    .orderBy('id')
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

/** For `readInBatches`. */
export function sizesOf(
  db: Db,
  dates: readonly number[],
): Promise<Pick<VersionHead, 'dateAdded' | 'size'>[]> {
  return db
    .selectFrom('ledger')
    .select(['date_added as dateAdded', 'size'])
    .where(oneOf(db, 'date_added', dates))
    .execute();
}
