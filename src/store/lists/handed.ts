import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { oneOf, upsertRows } from '../batch.js';
import { inTurn } from '../ledger/turns.js';
import type { ListTables, PartRow } from '../schema/lists.js';
import type { Db } from '../store.js';

const PARTS_AT_ONCE = 500;

export type HandedList = ListTables['handed_lists'];

export function findHandedList(db: Db, list: string): Promise<HandedList | undefined> {
  return db.selectFrom('handed_lists').selectAll().where('list', '=', list).executeTakeFirst();
}

export async function countHandedLists(db: Db, account: string): Promise<number> {
  return (await db.selectFrom('handed_lists').select('list').where('account', '=', account).execute()).length;
}

export function saveHandedList(tx: Db, row: HandedList): Promise<void> {
  return upsertRows(tx, 'handed_lists', ['list'], [row]);
}

/** Some columns of every part of a list, in order of name. */
export async function readPartColumns<Column extends keyof PartRow>(
  db: Db,
  list: string,
  columns: readonly Column[],
): Promise<Pick<PartRow, Column | 'part'>[]> {
  const all: Pick<PartRow, Column | 'part'>[] = [];
  for (let after: string | undefined = ''; after !== undefined; ) {
    const next = db
      .selectFrom('handed_parts')
      .where('list', '=', list)
      .where('part', '>', after)
      .orderBy('part');
    const rows = (await inTurn(() =>
      next
        .select(['part', ...columns])
        .limit(PARTS_AT_ONCE)
        .execute(),
    )) as unknown as typeof all;
    all.push(...rows);
    after = rows[PARTS_AT_ONCE - 1]?.part;
  }
  return all;
}

export async function findHandedParts(
  db: Db,
  list: string,
  parts: readonly string[],
): Promise<Map<string, PartRow>> {
  const rows = await db
    .selectFrom('handed_parts')
    .selectAll()
    .where('list', '=', list)
    .where(oneOf(db, 'part', parts))
    .execute();
  return new Map(rows.map((row) => [row.part, row]));
}

export function saveHandedParts(tx: Db, rows: readonly PartRow[]): Promise<void> {
  return upsertRows(tx, 'handed_parts', ['list', 'part'], rows);
}

/** Deletes up to `limit` parts that went, or whose list was last fetched, before a time. Says how many rows went. */
export async function pruneHanded(tx: Db, before: number, limit: number): Promise<number> {
  const { rows } = await sql<{ list: string }>`
    delete from handed_parts where (list, part) in (
      select parts.list, part from handed_parts as parts join handed_lists as lists on lists.list = parts.list
      where used_at < ${before} or (digest = '' and changed_at < ${Math.floor(before / 1000)}) limit ${limit}
    ) returning list`.execute(tx);
  const changed = oneOf(tx, 'list', [...new Set(rows.map(({ list }) => list))]);
  await tx.updateTable('handed_lists').set({ revision: randomUUID() }).where(changed).execute();
  if (rows.length > 0) return rows.length;
  await tx.deleteFrom('handed_lists').where('used_at', '<', before).execute();
  await tx.deleteFrom('list_fetches').where('fetched_at', '<', before).execute();
  return 0;
}
