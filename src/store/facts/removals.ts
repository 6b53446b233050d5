import { sql } from 'kysely';
import { oneOf, upsertRows } from '../batch.js';
import { markDirty } from '../publications/dirty.js';
import type { PullTables } from '../schema/pull.js';
import type { Db } from '../store.js';
import { subjectOf } from './facts.js';
import { saveValues, toValue } from './values.js';

export type RemovalTally = PullTables['removal_tallies'];

/** Revocations that wait for the operator because they would take most of a collection. */
export interface HeldRevocations {
  readonly collectionId: string;
  readonly alias: string;
  readonly title: string;
  readonly since: number;
  /** Reports and the values in them, and standalone values. A value counts once for each report. */
  readonly objects: number;
  readonly total: number;
}

const IS_MISSING = sql<boolean>`missing_since is not null`;
const ROWS_PER_REMOVAL = 1000;

/** The collections in which removals are confirmed and not yet applied. */
export async function collectionsWithRemovals(db: Db): Promise<number[]> {
  const { rows } = await sql<{ collection: number }>`
    select collection from enclaves where
      exists (select 1 from pulled_reports r where r.missing_since is not null and r.gone = 1 and r.collection = enclaves.collection)
      or exists (select 1 from pulled_values v where v.missing_since is not null and v.gone = 1 and v.collection = enclaves.collection)
  `.execute(db);
  return rows.map((row) => row.collection);
}

/** What went missing after `after`, confirmed or not: how many reports and standalone values, and their objects. */
export async function weighMissing(
  db: Db,
  collection: number,
  after: number,
): Promise<{ records: number; objects: number }> {
  const missing = sql`collection = ${collection} and missing_since > ${after} and gone in (0, 1)`;
  const { rows } = await sql<{ records: number; objects: number | null }>`
    select count(*) as records, cast(sum(size) as bigint) as objects from (
      select size from pulled_reports where ${missing} and size > 0
      union all select 1 from pulled_values where ${missing}
    ) missing`.execute(db);
  return { records: rows[0]?.records ?? 0, objects: rows[0]?.objects ?? 0 };
}

export async function weighCollection(db: Db, collection: number): Promise<number> {
  const { rows } = await sql<{ objects: number }>`
    select (select cast(coalesce(sum(size), 0) as bigint) from pulled_reports where collection = ${collection})
      + (select count(*) from pulled_values where collection = ${collection} and standalone = 1) as objects
  `.execute(db);
  return rows[0]?.objects ?? 0;
}

/** Applies some of the confirmed removals that went missing by `upTo`. Returns how many, and their objects. */
export async function applyRemovals(
  tx: Db,
  collection: number,
  upTo: number,
): Promise<{ records: number; objects: number }> {
  const confirmed = sql<boolean>`${IS_MISSING} and gone = 1 and collection = ${collection} and missing_since <= ${upTo}`;
  const reports = await tx
    .selectFrom('pulled_reports')
    .select(['id', 'size'])
    .where(confirmed)
    .limit(ROWS_PER_REMOVAL)
    .execute();
  const ids = reports.map((report) => report.id);
  await tx
    .deleteFrom('pulled_reports')
    .where(oneOf(tx, 'id', ids))
    .where('collection', '=', collection)
    .execute();

  const rows = await tx
    .selectFrom('pulled_values')
    .selectAll()
    .where(confirmed)
    .limit(ROWS_PER_REMOVAL)
    .execute();
  const values = rows.map(toValue).map(({ facts, ...value }) => ({
    ...value,
    missingSince: null,
    gone: false,
    facts: { ...facts, standalone: undefined },
  }));
  await saveValues(tx, values);

  const subjects = [
    ...ids.map((id) => subjectOf('report', id)),
    ...values.map(({ key }) => subjectOf('indicator', key)),
  ];
  await markDirty(
    tx,
    subjects.map((subject) => ({ collection, subject })),
    'upstream',
  );
  return { records: subjects.length, objects: reports.reduce((sum, { size }) => sum + size, values.length) };
}

export function listTallies(db: Db): Promise<RemovalTally[]> {
  return db.selectFrom('removal_tallies').selectAll().execute();
}

export function saveTally(tx: Db, tally: RemovalTally): Promise<void> {
  return upsertRows(tx, 'removal_tallies', ['collection'], [tally]);
}

export function listHeldRevocations(db: Db): Promise<HeldRevocations[]> {
  return db
    .selectFrom('removal_tallies')
    .innerJoin('collections', 'collections.key', 'removal_tallies.collection')
    .select(['id as collectionId', 'alias', 'title', 'held_since as since', 'held as objects', 'total'])
    .where('held_since', 'is not', null)
    .$narrowType<{ since: number }>()
    .orderBy('alias')
    .execute();
}

/** Lets the engine revoke all that has gone missing so far. Returns whether anything was held. */
export async function approveHeldRevocations(tx: Db, collection: number, now: number): Promise<boolean> {
  const { numUpdatedRows } = await tx
    .updateTable('removal_tallies')
    .set({ approved_at: now, held_since: null, held: 0, removed: 0, records: 0, since: now })
    .where('collection', '=', collection)
    .where('held_since', 'is not', null)
    .executeTakeFirst();
  return numUpdatedRows > 0n;
}
