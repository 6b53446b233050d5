import type { Db } from '../store.js';

/** The key of the collection that a status belongs to, if it is still kept. */
export async function collectionOfStatus(db: Db, id: string): Promise<number | undefined> {
  return (await db.selectFrom('statuses').select('collection').where('id', '=', id).executeTakeFirst())
    ?.collection;
}

export async function collectionOfFailure(db: Db, key: number): Promise<number | undefined> {
  return (await db.selectFrom('push_failures').select('collection').where('key', '=', key).executeTakeFirst())
    ?.collection;
}
