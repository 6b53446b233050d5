import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Db } from '../store.js';
import type { AuditEntry } from './audit.js';

const ROWS_IN_A_SLICE = 2000;

/**
 * One account's reads of a collection, and the changes to the account, from `since` on. The log is indexed by
 * time alone, so each slice covers a bounded part of it, and may be empty.
 */
export async function* trailOf(
  db: Db,
  { account, collectionId, since }: { account: string; collectionId: string; since: number },
): AsyncGenerator<Pick<AuditEntry, 'at' | 'action' | 'detail'>[]> {
  for (let after = since - 1; ; ) {
    const later = db.selectFrom('audit').where('at', '>', after).orderBy('at').orderBy('key');
    const end = await later.select('at').limit(1).offset(ROWS_IN_A_SLICE).executeTakeFirst();
    const rows = await later
      .select(['at', 'action', 'detail'])
      .where('at', '<=', end?.at ?? Number.MAX_SAFE_INTEGER)
      .where('account', '=', account)
      .where(
        sql<boolean>`(action = 'account-changed' or (action = 'read' and collection_id = ${collectionId}))`,
      )
      .execute();
    yield rows.map((row) => ({ ...row, detail: JSON.parse(row.detail) }));
    if (!end) return;
    after = end.at;
    await setImmediate();
  }
}
