import { insertRows, oneOf } from '../batch.js';
import type { Db } from '../store.js';

/** The names among these that an enclave holds only as hosts of URLs, each as `${collection} ${key}`. */
export async function findUrlHosts(db: Db, keys: readonly string[]): Promise<Set<string>> {
  if (keys.length === 0) return new Set();
  const rows = await db
    .selectFrom('url_hosts')
    .selectAll()
    .where(oneOf(db, 'key', keys))
    .execute();
  return new Set(rows.map(({ collection, key }) => `${collection} ${key}`));
}

/** Records whether each of these names is one, and returns those for which that is news. */
export async function saveUrlHosts(
  tx: Db,
  collection: number,
  are: ReadonlyMap<string, boolean>,
): Promise<string[]> {
  const known = await findUrlHosts(tx, [...are.keys()]);
  const changed = [...are.keys()].filter((key) => are.get(key) !== known.has(`${collection} ${key}`));
  if (changed.length === 0) return [];
  await tx
    .deleteFrom('url_hosts')
    .where('collection', '=', collection)
    .where(oneOf(tx, 'key', changed))
    .execute();
  await insertRows(
    tx,
    'url_hosts',
    changed.flatMap((key) => (are.get(key) ? { key, collection } : [])),
  );
  return changed;
}
