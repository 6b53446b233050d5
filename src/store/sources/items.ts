import { setImmediate } from 'node:timers/promises';
import { type SqlBool, sql } from 'kysely';
import { isPostgres, oneOf, upsertRows } from '../batch.js';
import type { SourceItemRow } from '../schema/polled.js';
import type { Db } from '../store.js';

const ROWS_AT_ONCE = 10_000;

export type LiveItem = [subject: string, digest: string, at: number | null];

export async function findSourceItems(
  db: Db,
  collection: number,
  subjects: readonly string[],
): Promise<Map<string, SourceItemRow>> {
  const named = isPostgres(db)
    ? sql<SqlBool>`(collection, subject) in (select ${collection}::bigint, unnest(${subjects}::text[]))`
    : sql<SqlBool>`collection = ${collection} and ${oneOf(db, 'subject', subjects)}`;
  const rows = await db.selectFrom('source_items').selectAll().where(named).execute();
  return new Map(rows.map((row) => [row.subject, row]));
}

export function saveSourceItems(tx: Db, rows: readonly SourceItemRow[]): Promise<void> {
  return upsertRows(tx, 'source_items', ['collection', 'subject'], rows);
}

/** The live items whose subjects begin with a prefix, a slice at a time. As JSON, since a list has a million. */
export async function* liveItems(db: Db, collection: number, prefix = ''): AsyncGenerator<LiveItem[]> {
  const [all, one] = isPostgres(db) ? ['json_agg', 'json_build_array'] : ['json_group_array', 'json_array'];
  for (let after: string | null = prefix; after !== null; await setImmediate()) {
    const { rows }: { rows: { packed: string | null; last: string | null }[] } = await sql<{
      packed: string | null;
      last: string | null;
    }>`
      select cast(${sql.raw(all)}(${sql.raw(one)}(subject, digest, at)) as text) as packed, max(subject) as last from (
        select subject, digest, at from source_items
        where collection = ${collection} and subject > ${after} and subject < ${`${prefix}\u{10FFFF}`} and digest is not null
        order by subject limit ${ROWS_AT_ONCE}
      ) as items`.execute(db);
    const items: LiveItem[] = JSON.parse(rows[0]?.packed ?? '[]');
    yield items;
    after = items.length === ROWS_AT_ONCE ? (rows[0]?.last ?? null) : null;
  }
}

export async function countLiveItems(db: Db, collection: number): Promise<number> {
  const { rows } = await sql<{ count: number }>`
    select count(*) as count from source_items where collection = ${collection} and digest is not null`.execute(
    db,
  );
  return rows[0]?.count ?? 0;
}

/** The ids of an owner's objects in a collection that are not revoked, a slice at a time. */
export async function* liveIdsOf(db: Db, collection: number, owner: string): AsyncGenerator<string[]> {
  for (let after: string | undefined = ''; after !== undefined; await setImmediate()) {
    const rows: { id: string }[] = await db
      .selectFrom('ledger')
      .select('id')
      .where('collection', '=', collection)
      .where('id', '>', after)
      .where(sql<SqlBool>`superseded_at is null and revoked = 0 and owner = ${owner}`)
      .orderBy('id')
      .limit(ROWS_AT_ONCE)
      .execute();
    yield rows.map(({ id }) => id);
    after = rows[ROWS_AT_ONCE - 1]?.id;
  }
}

/** The objects of a TAXII server that are served under another id than their own. */
export function renamedItems(db: Db, collection: number): Promise<SourceItemRow[]> {
  return db
    .selectFrom('source_items')
    .selectAll()
    .where('collection', '=', collection)
    .where('digest', '=', '')
    .where('generation', '>', 0)
    .execute();
}

/** Leaves only the generations, so that a source which is added again under the name reads everything. */
export async function closeSourceItems(tx: Db, collection: number): Promise<void> {
  await tx
    .updateTable('source_items')
    .set({ digest: null, at: null, seen: null })
    .where('collection', '=', collection)
    .where(sql<SqlBool>`(digest is not null or seen is not null)`)
    .execute();
}
