import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { DAY } from '../../clock/duration.js';
import type { Db } from '../store.js';

const ROWS_SCANNED = 5000;

/** Who put which value forward in the versions that were added in a period, in microseconds. A slice at a time. */
export async function* contributedBetween(
  db: Db,
  from: number,
  to: number,
): AsyncGenerator<{ owner: string | null; key: string; collection: number }[]> {
  for (let after = from - 1; after < to - 1; await setImmediate()) {
    const next = db
      .selectFrom('ledger')
      .select('date_added')
      .where('date_added', '>', after)
      .where('date_added', '<', to);
    const end =
      (await next.orderBy('date_added').limit(1).offset(ROWS_SCANNED).executeTakeFirst())?.date_added ??
      to - 1;
    const { rows } = await sql<{ owner: string | null; key: string; collection: number }>`
      select owner, key, collection from ledger_values as named cross join ledger
      where named.date_added > ${after} and named.date_added <= ${end} and ledger.date_added = named.date_added
        and role in ('indicated', 'observed') and revoked = 0`.execute(db);
    yield rows;
    after = end;
  }
}

/** The same for the copies of others' objects that accounts last sent in a period, in milliseconds. */
export async function repeatedBetween(
  db: Db,
  from: number,
  to: number,
): Promise<{ owner: string; key: string; collection: number }[]> {
  const { rows } = await sql<{ owner: string; key: string; collection: number }>`
    select account as owner, key, repeats.collection from repeats cross join ledger cross join ledger_values as named
    where day > ${from - DAY} and day < ${to} and repeats.json is not null
      and ledger.collection = repeats.collection and ledger.id = repeats.id and superseded_at is null
      and named.date_added = ledger.date_added and role in ('indicated', 'observed')`.execute(db);
  return rows;
}
