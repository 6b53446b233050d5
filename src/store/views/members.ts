import { insertRows, oneOf, upsertRows } from '../batch.js';
import type { MemberRow } from '../schema/views.js';
import type { Db } from '../store.js';

type Place = Pick<MemberRow, 'view' | 'source'>;

export function findMembers(db: Db, { view, source }: Place, ids: readonly string[]): Promise<MemberRow[]> {
  return db
    .selectFrom('view_members')
    .selectAll()
    .where('view', '=', view)
    .where('source', '=', source)
    .where(oneOf(db, 'id', ids))
    .execute();
}

export async function memberIdsAfter(
  db: Db,
  { view, source }: Place,
  after: string,
  limit: number,
): Promise<string[]> {
  const rows = await db
    .selectFrom('view_members')
    .select('id')
    .where('view', '=', view)
    .where('source', '=', source)
    .where('id', '>', after)
    .orderBy('id')
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

export async function membersOfSubjects(
  db: Db,
  view: number,
  subjects: readonly string[],
): Promise<MemberRow[]> {
  // Asked about the view too, SQLite would walk all its members by the primary key.
  const rows = await db
    .selectFrom('view_members')
    .selectAll()
    .where(oneOf(db, 'subject', subjects))
    .execute();
  return rows.filter((row) => row.view === view);
}

/** Of these ids, only `members` are members now. Returns those that were before. */
export async function replaceMembers(
  tx: Db,
  { view, source }: Place,
  ids: readonly string[],
  members: readonly MemberRow[],
): Promise<MemberRow[]> {
  const before = await tx
    .deleteFrom('view_members')
    .where('view', '=', view)
    .where('source', '=', source)
    .where(oneOf(tx, 'id', ids))
    .returningAll()
    .execute();
  await insertRows(tx, 'view_members', members);
  return before;
}

export function saveMembers(tx: Db, members: readonly MemberRow[]): Promise<void> {
  return upsertRows(tx, 'view_members', ['view', 'source', 'id'], members);
}
