import { sql } from 'kysely';
import { insertRows, oneOf, storable } from '../batch.js';
import type { Db } from '../store.js';

export interface AuditEntry {
  at: number;
  action: string;
  /** The name of the account that acted or, in an account change, that was changed. */
  account: string | null;
  collectionId: string | null;
  detail: Record<string, unknown>;
}

export interface AuditQuery {
  /** Inclusive. */
  since?: number | undefined;
  /** Exclusive. */
  until?: number | undefined;
  account?: string | undefined;
  actions?: readonly string[] | undefined;
  collectionId?: string | undefined;
  newestFirst?: boolean;
}

const SLICE = 1000;
const PRUNED_AT_ONCE = 50_000;

export function appendAudit(tx: Db, entries: readonly AuditEntry[]): Promise<void> {
  const rows = entries.map(({ at, action, account, collectionId, detail }) => ({
    at,
    action,
    account: account && storable(account),
    collection_id: collectionId,
    detail: JSON.stringify(detail),
  }));
  return insertRows(tx, 'audit', rows);
}

/** Entries in order of time, read in slices so that any number can be streamed. */
export async function* readAudit(db: Db, query: AuditQuery = {}): AsyncGenerator<AuditEntry> {
  const { since, until, account, actions, collectionId, newestFirst } = query;
  const order = newestFirst ? 'desc' : 'asc';
  let all = db.selectFrom('audit').selectAll().orderBy('at', order).orderBy('key', order).limit(SLICE);
  if (since !== undefined) all = all.where('at', '>=', since);
  if (until !== undefined) all = all.where('at', '<', until);
  if (account !== undefined) all = all.where(sql`lower(account)`, '=', storable(account).toLowerCase());
  if (actions !== undefined) all = all.where(oneOf(db, 'action', actions));
  if (collectionId !== undefined) all = all.where('collection_id', '=', storable(collectionId));

  for (let slice = all; ; ) {
    const rows = await slice.execute();
    for (const { at, action, account, collection_id, detail } of rows) {
      yield { at, action, account, collectionId: collection_id, detail: JSON.parse(detail) };
    }
    const last = rows[SLICE - 1];
    if (!last) return;
    slice = all.where(sql<boolean>`(at, key) ${sql.raw(newestFirst ? '<' : '>')} (${last.at}, ${last.key})`);
  }
}

/** Removes up to 50,000 entries older than `before`, and says how many. Call it again until that is 0. */
export async function pruneAudit(tx: Db, { before }: { before: number }): Promise<number> {
  const old = tx.selectFrom('audit').select('key').where('at', '<', before).limit(PRUNED_AT_ONCE);
  const { numDeletedRows } = await tx.deleteFrom('audit').where('key', 'in', old).executeTakeFirst();
  return Number(numDeletedRows);
}
