import { insertRows, oneOf, storable } from '../batch.js';
import type { HeldRow } from '../schema/review.js';
import type { Db } from '../store.js';

export type HeldHead = Omit<HeldRow, 'json'>;

const HEAD = [
  'digest',
  'item',
  'position',
  'collection',
  'account',
  'id',
  'version',
  'tlp_rank',
  'least_rank',
  'why',
  'value_keys',
  'rejection',
  'changed_at',
  'size',
] as const;

/** Waiting or rejected, by digest. */
export async function findHeld(db: Db, digests: readonly string[]): Promise<Map<string, HeldHead>> {
  const rows = await db
    .selectFrom('held')
    .select(HEAD)
    .where(oneOf(db, 'digest', digests))
    .execute();
  return new Map(rows.map((row) => [row.digest, row]));
}

export function addHeld(tx: Db, rows: readonly HeldRow[]): Promise<void> {
  return insertRows(tx, 'held', rows);
}

export async function isAnyHeld(db: Db): Promise<boolean> {
  return (
    (await db.selectFrom('held').select('id').where('rejection', 'is', null).limit(1).executeTakeFirst()) !==
    undefined
  );
}

/** What waits in these items, or under these ids, or from these accounts, in the order in which it was sent. */
export function waitingBy(
  db: Db,
  column: 'item' | 'id' | 'account',
  wanted: readonly string[],
): Promise<HeldHead[]> {
  return db
    .selectFrom('held')
    .select(HEAD)
    .where(oneOf(db, column, wanted.map(storable)))
    .where('rejection', 'is', null)
    .orderBy('changed_at')
    .orderBy('position')
    .execute();
}

/** Those of these that still wait, with their texts. */
export function readHeld(db: Db, digests: readonly string[]): Promise<HeldRow[]> {
  return db
    .selectFrom('held')
    .selectAll()
    .where(oneOf(db, 'digest', digests))
    .where('rejection', 'is', null)
    .orderBy('position')
    .execute();
}

/** Some of the objects, waiting or rejected, that put the value with this key forward. It scans them. */
export async function heldNaming(db: Db, key: string, limit: number): Promise<HeldHead[]> {
  const rows = await db
    .selectFrom('held')
    .select(HEAD)
    .where('value_keys', 'like', `%${JSON.stringify(key).replace(/[%\\]/g, '_')}%`)
    .limit(limit)
    .execute();
  return rows.filter((row) => JSON.parse(row.value_keys).includes(key));
}

export async function raiseHeld(tx: Db, digests: readonly string[], rank: number): Promise<void> {
  await tx
    .updateTable('held')
    .set({ least_rank: rank, tlp_rank: rank })
    .where(oneOf(tx, 'digest', digests))
    .execute();
}

/** Takes these out of their items, and closes the items that this empties. */
export async function endHolding(
  tx: Db,
  rows: readonly HeldHead[],
  rejection: { reason: string; at: number } | undefined,
): Promise<void> {
  const these = oneOf(
    tx,
    'digest',
    rows.map(({ digest }) => digest),
  );
  if (rejection)
    await tx
      .updateTable('held')
      .set({ rejection: storable(rejection.reason), changed_at: rejection.at, json: '' })
      .where(these)
      .execute();
  else await tx.deleteFrom('held').where(these).execute();
  await tx
    .deleteFrom('review_items')
    .where(oneOf(tx, 'id', [...new Set(rows.map(({ item }) => item))]))
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('held')
            .select('position')
            .whereRef('item', '=', 'review_items.id')
            .where('rejection', 'is', null),
        ),
      ),
    )
    .execute();
}

/** Forgets up to `limit` rejections from before a time, and says how many. */
export async function pruneRejections(tx: Db, before: number, limit: number): Promise<number> {
  const old = tx
    .selectFrom('held')
    .select('digest')
    .where('rejection', 'is not', null)
    .where('changed_at', '<', before)
    .limit(limit);
  return Number((await tx.deleteFrom('held').where('digest', 'in', old).executeTakeFirst()).numDeletedRows);
}
