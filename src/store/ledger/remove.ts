import { sql } from 'kysely';
import { insertRows, isPostgres, oneOf } from '../batch.js';
import type { CoreTables, LedgerRow } from '../schema/core.js';
import type { Db } from '../store.js';
import { bySize, spendAllowance } from './allowance.js';
import { regate } from './append.js';
import { noteChanges } from './changes.js';
import { takeDates } from './dates.js';
import { findVersions, type VersionHead } from './lookup.js';
import { termsOf } from './terms.js';
import { deleteValueRows } from './values.js';

/** Deletes the versions added at these dates. One that thereby becomes its object's newest is announced anew. */
export async function removeVersions(
  tx: Db,
  collection: number,
  dates: readonly number[],
  now: number,
): Promise<void> {
  const lostNewest: string[] = [];
  for await (const rows of takeRows(tx, dates)) {
    for (const row of rows) if (row.superseded_at === null) lostNewest.push(row.id);
  }
  if (lostNewest.length === 0) return;

  const left = [...(await findVersions(tx, collection, lostNewest)).values()];
  const nowNewest = left.flatMap((versions) => versions.at(-1)?.dateAdded ?? []);
  await regate(
    tx,
    left.map((versions) => ({ versions, rank: versions.at(-1)?.tlpRank ?? null })),
  );
  await tx
    .updateTable('ledger')
    .set({ superseded_at: null })
    .where(oneOf(tx, 'date_added', nowNewest))
    .execute();
  await noteChanges(tx, collection, lostNewest, now);
  await redate(tx, nowNewest, now);
}

/** Stops serving every version of these objects, and keeps them. */
export async function withholdObjects(
  tx: Db,
  collection: number,
  ids: readonly string[],
  now: number,
): Promise<void> {
  const served = (await versionsOf(tx, collection, ids)).filter((version) => !version.withheld);
  await setWithheld(tx, served, true);
  await noteChanges(tx, collection, [...new Set(served.map((version) => version.id))], now);
}

/** Serves withheld objects again, under new dates, since pollers have passed the old ones. */
export async function releaseObjects(
  tx: Db,
  collection: number,
  ids: readonly string[],
  now: number,
): Promise<void> {
  const withheld = (await versionsOf(tx, collection, ids)).filter((version) => version.withheld);
  await setWithheld(tx, withheld, false);
  await redate(
    tx,
    withheld.map((version) => version.dateAdded),
    now,
  );
}

/** Deletes up to `limit` versions that were superseded before `before`, and says how many. */
export async function pruneVersions(tx: Db, before: number, limit: number): Promise<number> {
  const rows = await tx
    .selectFrom('ledger')
    .select('date_added')
    .where('superseded_at', '<', before)
    .limit(limit)
    .execute();
  const dates = rows.map((row) => row.date_added);
  let count = 0;
  for await (const taken of takeRows(tx, dates)) count += taken.length;
  return count;
}

async function versionsOf(tx: Db, collection: number, ids: readonly string[]): Promise<VersionHead[]> {
  return [...(await findVersions(tx, collection, ids)).values()].flat();
}

async function setWithheld(tx: Db, versions: readonly VersionHead[], withheld: boolean): Promise<void> {
  const dates = versions.map((version) => version.dateAdded);
  await tx
    .updateTable('ledger')
    .set({ withheld: Number(withheld) })
    .where(oneOf(tx, 'date_added', dates))
    .execute();
}

/** Gives versions new dates, so that pollers get them again. */
export async function redate(
  tx: Db,
  dates: readonly number[],
  now: number,
  textOf = (row: LedgerRow): string => row.json,
): Promise<void> {
  if (dates.length === 0) return;
  const dateAt = await takeDates(tx, dates.length, now);
  let index = 0;
  for await (const taken of takeRows(tx, dates)) {
    const rows = taken.map((row) => {
      const json = textOf(row);
      return { ...row, json, size: Buffer.byteLength(json), date_added: dateAt(index++) };
    });
    await insertRows(tx, 'ledger', rows);
    await insertRows(tx, 'ledger_terms', rows.flatMap(termRows));
  }
}

/** Deletes rows with their terms, and hands them over in order of date, as many at a time as fit in memory. */
async function* takeRows(tx: Db, dates: readonly number[]): AsyncGenerator<LedgerRow[]> {
  if (dates.length === 0) return;
  const doomed = oneOf(tx, 'date_added', dates);
  await spendAllowance(tx, doomed);
  const sizes = await tx
    .selectFrom('ledger')
    .select(['date_added', 'size'])
    .where(doomed)
    .orderBy('date_added')
    .execute();
  for (const batch of bySize(sizes)) {
    const rows = await tx
      .deleteFrom('ledger')
      .where(
        oneOf(
          tx,
          'date_added',
          batch.map((row) => row.date_added),
        ),
      )
      .returningAll()
      .execute();
    await deleteTerms(tx, rows.flatMap(termRows));
    await deleteValueRows(
      tx,
      rows.map((row) => row.date_added),
    );
    yield rows.sort((a, b) => a.date_added - b.date_added);
  }
}

/** One statement, since one object can have a million labels. */
async function deleteTerms(tx: Db, terms: readonly CoreTables['ledger_terms'][]): Promise<void> {
  const keys = JSON.stringify(terms.map((row) => [row.collection, row.term, row.date_added]));
  await sql`delete from ledger_terms where (collection, term, date_added) in (
    select cast(value ->> 0 as bigint), value ->> 1, cast(value ->> 2 as bigint)
    from ${sql.raw(isPostgres(tx) ? 'json_array_elements' : 'json_each')}(${keys})
  )`.execute(tx);
}

function termRows({ collection, date_added, json, tlp_rank }: LedgerRow): CoreTables['ledger_terms'][] {
  return [...termsOf(JSON.parse(json), tlp_rank)].map((term) => ({ collection, term, date_added }));
}
