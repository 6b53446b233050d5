import { randomUUID } from 'node:crypto';
import type { Selectable } from 'kysely';
import { sql } from 'kysely';
import { insertRows, oneOf, storable } from '../batch.js';
import type { ItemRow } from '../schema/review.js';
import type { Db } from '../store.js';
import { moveFalsePositives, openReports } from './feedback.js';

export type Item = Selectable<ItemRow>;

/** The oldest first. */
export function listItems(
  db: Db,
  { after = 0, ids }: { after?: number; ids?: readonly string[] } = {},
): Promise<Item[]> {
  const all = db.selectFrom('review_items').selectAll().where('key', '>', after).orderBy('key');
  return (ids ? all.where(oneOf(db, 'id', ids.map(storable))) : all).execute();
}

export async function openSubmission(
  tx: Db,
  collection: number,
  pusher: string,
  now: number,
): Promise<string> {
  const id = randomUUID();
  await insertRows(tx, 'review_items', [{ id, kind: 'submission', opened_at: now, collection, pusher }]);
  return id;
}

/** One item for each value, however many report it. One that is withdrawn already needs none. */
export async function openFalsePositives(tx: Db, given: readonly string[], now: number): Promise<void> {
  if (given.length === 0) return;
  const keys = new Set(given);
  const withdrawn = await tx
    .selectFrom('withdrawals')
    .select('key')
    .where(oneOf(tx, 'key', [...keys]))
    .where('state', '<>', 'restoring')
    .execute();
  for (const { key } of withdrawn) keys.delete(key);
  await closeFalsePositives(
    tx,
    withdrawn.map(({ key }) => key),
    'approved',
  );
  await moveFalsePositives(tx, [...keys], ['dormant'], 'open');
  await insertRows(
    tx,
    'review_items',
    [...keys].map((key) => ({
      id: randomUUID(),
      kind: 'false-positive' as const,
      opened_at: now,
      value_key: key,
    })),
    'on conflict (value_key) do nothing',
  );
}

export async function closeFalsePositives(
  tx: Db,
  keys: readonly string[],
  decision: 'approved' | 'rejected',
): Promise<void> {
  if (keys.length === 0) return;
  await moveFalsePositives(tx, keys, ['open', 'dormant'], decision);
  await tx
    .deleteFrom('review_items')
    .where(oneOf(tx, 'value_key', keys))
    .execute();
}

/** Closes the items of those of these values that no report is open for. */
export async function closeUnasked(tx: Db, keys: readonly string[]): Promise<void> {
  if (keys.length === 0) return;
  const asked = new Set((await openReports(tx, keys)).map(({ key }) => key));
  await tx
    .deleteFrom('review_items')
    .where(
      oneOf(
        tx,
        'value_key',
        keys.filter((key) => !asked.has(key)),
      ),
    )
    .execute();
}

export interface Waiting {
  readonly submissions: number;
  readonly objects: number;
  readonly falsePositives: number;
  readonly oldestAt: number | null;
}

export async function countWaiting(db: Db): Promise<Waiting> {
  const count = sql<number>`count(*)`.as('count');
  const kinds = await db
    .selectFrom('review_items')
    .select(({ fn }) => ['kind', count, fn.min('opened_at').as('oldest')])
    .groupBy('kind')
    .execute();
  const held = await db.selectFrom('held').select(count).where('rejection', 'is', null).executeTakeFirst();
  return {
    submissions: kinds.find(({ kind }) => kind === 'submission')?.count ?? 0,
    objects: held?.count ?? 0,
    falsePositives: kinds.find(({ kind }) => kind === 'false-positive')?.count ?? 0,
    oldestAt: kinds.length > 0 ? Math.min(...kinds.map(({ oldest }) => oldest)) : null,
  };
}
