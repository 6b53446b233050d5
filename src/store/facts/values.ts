import { sql } from 'kysely';
import { oneOf, upsertRows } from '../batch.js';
import type { PulledValueRow } from '../schema/pull.js';
import type { Db } from '../store.js';
import { subjectOf, type ValueFacts, type WorkLane } from './facts.js';

/** One value in one enclave. The columns are described in schema.ts. */
export interface PulledValue {
  readonly key: string;
  readonly collection: number;
  readonly dueAt: number | null;
  readonly lane: WorkLane;
  readonly missingSince: number | null;
  readonly gone: boolean;
  readonly searchedAt: number | null;
  readonly facts: ValueFacts;
}

/** A value that nothing holds any longer keeps its row, and is not asked about. */
const IS_HELD = sql<boolean>`(standalone = 1 or searched_at is not null or exists (
  select 1 from sightings
  where sightings.collection = pulled_values.collection and sightings.subject = 'indicator:' || pulled_values.key))`;

/** These values, in every enclave that has them. */
export async function findValues(db: Db, keys: readonly string[]): Promise<PulledValue[]> {
  const rows = await db
    .selectFrom('pulled_values')
    .selectAll()
    .where(oneOf(db, 'key', keys))
    .execute();
  return rows.map(toValue);
}

/** What one enclave knows of these values, by key. */
export async function findValueFacts(
  db: Db,
  collection: number,
  keys: readonly string[],
): Promise<Map<string, ValueFacts>> {
  const query = db
    .selectFrom('pulled_values')
    .select(['key', 'facts'])
    .where(oneOf(db, 'key', keys));
  const rows = await query.where('collection', '=', collection).execute();
  return new Map(rows.map((row) => [row.key, JSON.parse(row.facts)]));
}

/** The bytes that one enclave's facts of these values are stored in, by the subject of the value's indicator. */
export async function valueBytes(
  db: Db,
  collection: number,
  keys: readonly string[],
): Promise<Map<string, number>> {
  const query = db
    .selectFrom('pulled_values')
    .select(['key', sql<number>`octet_length(facts)`.as('bytes')])
    .where(oneOf(db, 'key', keys));
  const rows = await query.where('collection', '=', collection).execute();
  return new Map(rows.map(({ key, bytes }) => [subjectOf('indicator', key), bytes]));
}

/** Whether any value's facts have a source by this name, key or enclave id. If none has, it reads them all. */
export async function isSourceKnown(db: Db, name: string): Promise<boolean> {
  const query = db.selectFrom('pulled_values').select('key');
  const has = (field: string): string => `%${`"${field}":${JSON.stringify(name)}`.replace(/[!%_]/g, '!$&')}%`;
  const tests = ['name', 'source', 'enclaveId'].map(
    (field) => sql`lower(facts) like lower(${has(field)}) escape '!'`,
  );
  return (
    (
      await query
        .where(sql<boolean>`${sql.join(tests, sql` or `)}`)
        .limit(1)
        .execute()
    ).length > 0
  );
}

export async function findHeldValues(db: Db, keys: readonly string[]): Promise<PulledValue[]> {
  const query = db
    .selectFrom('pulled_values')
    .selectAll()
    .where(oneOf(db, 'key', keys));
  return (await query.where(IS_HELD).execute()).map(toValue);
}

export async function saveValues(tx: Db, values: readonly PulledValue[]): Promise<void> {
  const rows = values.map((value) => ({
    key: value.key,
    collection: value.collection,
    due_at: value.dueAt,
    lane: value.lane,
    standalone: Number(value.facts.standalone !== undefined),
    missing_since: value.missingSince,
    gone: Number(value.gone),
    searched_at: value.searchedAt,
    facts: JSON.stringify(value.facts),
  }));
  await upsertRows(tx, 'pulled_values', ['key', 'collection'], rows);
}

/** The values that wait to be asked about, soonest first. */
export async function queuedValues(
  db: Db,
  lane: WorkLane,
  collections: readonly number[],
  limit: number,
): Promise<PulledValue[]> {
  const rows = await db
    .selectFrom('pulled_values')
    .selectAll()
    .where('lane', '=', lane)
    .where('due_at', 'is not', null)
    .where(oneOf(db, 'collection', collections))
    .orderBy('due_at')
    .limit(limit)
    .execute();
  return rows.map(toValue);
}

/** The next held values in key order, for a pass over all of them. */
export async function heldValuesAfter(
  db: Db,
  collections: readonly number[],
  after: { key: string; collection: number },
  limit: number,
): Promise<PulledValue[]> {
  const rows = await db
    .selectFrom('pulled_values')
    .selectAll()
    .where(sql<boolean>`(key, collection) > (${after.key}, ${after.collection})`)
    .where(oneOf(db, 'collection', collections))
    .where(IS_HELD)
    .orderBy('key')
    .orderBy('collection')
    .limit(limit)
    .execute();
  return rows.map(toValue);
}

/** Values that the indicator search last listed before `before`. */
export async function valuesUnsearchedSince(
  db: Db,
  collections: readonly number[],
  before: number,
  limit: number,
): Promise<PulledValue[]> {
  const query = db.selectFrom('pulled_values').selectAll().where('searched_at', '<', before).limit(limit);
  return (await query.where(oneOf(db, 'collection', collections)).execute()).map(toValue);
}

export function toValue(row: PulledValueRow): PulledValue {
  return {
    key: row.key,
    collection: row.collection,
    dueAt: row.due_at,
    lane: row.lane,
    missingSince: row.missing_since,
    gone: row.gone === 1,
    searchedAt: row.searched_at,
    facts: JSON.parse(row.facts),
  };
}
