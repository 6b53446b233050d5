import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { z } from 'zod';
import type { Db } from '../store.js';

const ROWS_SCANNED = 20_000;

const purge = z.object({
  /** The date up to which the ledger is rid of its objects. Null once all of it is. */
  after: z.number().nullable(),
  done: z.boolean(),
  /** By the collection's key: how many objects went, and the earliest date at which one had been served. */
  taken: z.record(z.string(), z.object({ objects: z.number(), since: z.number().nullable() })),
});
export type Purge = z.infer<typeof purge>;

/** By account id. */
export async function listPurges(db: Db): Promise<Map<string, Purge>> {
  const rows = await db
    .selectFrom('former_accounts')
    .select(['id', 'purge'])
    .where('purge', 'is not', null)
    .execute();
  return new Map(rows.map((row) => [row.id, purge.parse(JSON.parse(row.purge ?? ''))]));
}

export async function savePurge(tx: Db, account: string, progress: Purge): Promise<void> {
  await tx
    .updateTable('former_accounts')
    .set({ purge: JSON.stringify(progress) })
    .where('id', '=', account)
    .execute();
}

/** Up to `limit` of an account's versions after a date, and how far that has looked: null at the ledger's end. */
export async function ownedAfter(
  db: Db,
  account: string,
  after: number,
  limit: number,
): Promise<{ versions: { collection: number; id: string }[]; reached: number | null }> {
  const later = db.selectFrom('ledger').where('date_added', '>', after).orderBy('date_added');
  const end = (await later.select('date_added').limit(1).offset(ROWS_SCANNED).executeTakeFirst())?.date_added;
  const versions = await later
    .select(['collection', 'id', 'date_added'])
    .where('date_added', '<=', end ?? Number.MAX_SAFE_INTEGER)
    .where('owner', '=', account)
    .limit(limit)
    .execute();
  return { versions, reached: versions[limit - 1]?.date_added ?? end ?? null };
}

/**
 * What an account gave that has no object of its own in the ledger: what it deleted from a collection alone, and its
 * copies of others' objects.
 */
export async function remnantsOf(
  db: Db,
  account: string,
  limit: number,
): Promise<{ collection: number; id: string }[]> {
  const { rows } = await sql<{ collection: number; id: string }>`
    select collection, object_id as id from push_values where account = ${account}
    union all select collection, id from repeats where account = ${account}
    union all select collection, subject from outbox where owner = ${account} and kind = 'report' and erase = 0 and subject <> ''
    limit ${limit}`.execute(db);
  return rows;
}

/** How many objects an account owns in each collection. */
export async function countOwned(db: Db, account: string): Promise<Map<number, number>> {
  const counts = new Map<number, number>();
  for (let after: number | undefined = 0; after !== undefined; await setImmediate()) {
    const start: number = after;
    const later = db.selectFrom('ledger').where('date_added', '>', start);
    const end = await later
      .select('date_added')
      .orderBy('date_added')
      .limit(1)
      .offset(ROWS_SCANNED)
      .executeTakeFirst();
    const rows = await later
      .select(['collection', sql<number>`count(*)`.as('count')])
      .where('date_added', '<=', end?.date_added ?? Number.MAX_SAFE_INTEGER)
      .where(sql<boolean>`owner = ${account} and superseded_at + 0 is null`)
      .groupBy(sql`1`)
      .execute();
    for (const { collection, count } of rows) counts.set(collection, (counts.get(collection) ?? 0) + count);
    after = end?.date_added;
  }
  return counts;
}
