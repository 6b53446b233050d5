import { insertRows, storable } from '../batch.js';
import type { Db } from '../store.js';

/** Where an account's polls of a collection's objects have got to. */
export interface PollPosition {
  accountId: string;
  account: string;
  collectionId: string;
  polledAt: number;
  /** The `date_added`, in microseconds, that the last poll reached. */
  position: number;
  /** The greatest that any poll reached. */
  furthest: number;
  /** The last poll's match filters; empty when it had none. */
  filters: string;
}

// Replicas write in any order, so each column keeps the later poll's value.
const KEEP_LATEST = `on conflict (account_id, collection_id) do update set ${[
  ...['polled_at', 'position', 'filters'].map((column) => [column, 'polled_at']),
  ['furthest', 'furthest'],
]
  .map(
    ([column, by]) =>
      `${column} = case when excluded.${by} >= poll_positions.${by} then excluded.${column} else poll_positions.${column} end`,
  )
  .join(', ')}`;

export function savePollPositions(tx: Db, positions: readonly PollPosition[]): Promise<void> {
  const rows = positions
    .map((poll) => ({
      account_id: poll.accountId,
      collection_id: poll.collectionId,
      account: storable(poll.account),
      polled_at: poll.polledAt,
      position: poll.position,
      furthest: poll.furthest,
      filters: storable(poll.filters),
    }))
    // One order of locking, so that two replicas cannot deadlock.
    .sort((a, b) => (a.account_id + a.collection_id < b.account_id + b.collection_id ? -1 : 1));
  return insertRows(tx, 'poll_positions', rows, KEEP_LATEST);
}

export function listPollPositions(db: Db): Promise<PollPosition[]> {
  return db
    .selectFrom('poll_positions')
    .select([
      'account_id as accountId',
      'account',
      'collection_id as collectionId',
      'polled_at as polledAt',
      'position',
      'furthest',
      'filters',
    ])
    .orderBy('account')
    .orderBy('collection_id')
    .execute();
}

/** The latest date that an account has been served in a collection; 0 if it never polled. */
export async function polledUpTo(db: Db, accountId: string, collectionId: string): Promise<number> {
  const position = await db
    .selectFrom('poll_positions')
    .select('furthest')
    .where('account_id', '=', accountId)
    .where('collection_id', '=', collectionId)
    .executeTakeFirst();
  return position?.furthest ?? 0;
}
