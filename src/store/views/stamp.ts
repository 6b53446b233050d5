import { CONTRIBUTORS_STAMP } from '../accounts/contributors.js';
import { COLLECTIONS_STAMP } from '../collections.js';
import { DEFINITIONS } from '../definitions.js';
import { WARNINGLISTS_STAMP } from '../guards/warninglists.js';
import { LAST_DATE } from '../ledger/dates.js';
import type { Db } from '../store.js';

/** Differs after any change to what views are made from: the ledger, the collections, their definitions and the rules. */
export async function viewsStamp(db: Db): Promise<string> {
  const names = [LAST_DATE, COLLECTIONS_STAMP, DEFINITIONS, CONTRIBUTORS_STAMP, WARNINGLISTS_STAMP];
  const rows = await db
    .selectFrom('state')
    .select('value')
    .where('name', 'in', names)
    .orderBy('name')
    .execute();
  return rows.map(({ value }) => value).join();
}
