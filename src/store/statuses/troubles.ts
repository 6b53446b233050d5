import { DAY } from '../../clock/duration.js';
import { insertRows, storable } from '../batch.js';
import type { MarkingTables } from '../schema/markings.js';
import type { Db } from '../store.js';

type Row = MarkingTables['push_troubles'];

/** Trouble is over once it has not come back for this long. */
const QUIET = DAY;
const LONGEST_EXAMPLE = 600;

export interface Trouble extends Pick<Row, 'kind' | 'count' | 'example'> {
  readonly collection: string;
  readonly account: string;
}

/** Adds to an account's count, and replaces its example. */
export function noteTrouble(tx: Db, row: Row): Promise<void> {
  return insertRows(
    tx,
    'push_troubles',
    [{ ...row, example: storable(row.example.slice(0, LONGEST_EXAMPLE)) }],
    `on conflict (collection, account, kind) do update set
      count = excluded.count
        + case when push_troubles.last_at > excluded.last_at - ${QUIET} then push_troubles.count else 0 end,
      account_name = excluded.account_name, last_at = excluded.last_at, example = excluded.example`,
  );
}

/** The latest first. */
export function listTroubles(db: Db, now: number): Promise<Trouble[]> {
  return db
    .selectFrom('push_troubles as t')
    .innerJoin('collections', 'collections.key', 't.collection')
    .select(['alias as collection', 'account_name as account', 't.kind', 'count', 'example'])
    .where('last_at', '>', now - QUIET)
    .orderBy('last_at', 'desc')
    .execute();
}
