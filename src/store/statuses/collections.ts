import type { Db } from '../store.js';

/** Whose a status is, if it is still kept. `pusher` is JSON. */
export function findStatusOrigin(
  db: Db,
  id: string,
): Promise<{ collection: number; account: string; pusher: string } | undefined> {
  return db
    .selectFrom('statuses')
    .select(['collection', 'account', 'pusher'])
    .where('id', '=', id)
    .executeTakeFirst();
}

export async function collectionOfFailure(db: Db, key: number): Promise<number | undefined> {
  return (await db.selectFrom('push_failures').select('collection').where('key', '=', key).executeTakeFirst())
    ?.collection;
}
