import { randomUUID } from 'node:crypto';
import { upsertRows } from '../batch.js';
import { COLLECTIONS_STAMP, type Collection, listCollections } from '../collections.js';
import { writeState } from '../state.js';
import type { Db } from '../store.js';

/** An enclave that the bridge has met, with the collection that serves it. */
export interface KnownEnclave {
  readonly id: string;
  readonly collection: Collection;
  /** Every name that it has had, the present one last. */
  readonly names: readonly string[];
  readonly slug: string;
  readonly horizon: number | null;
  readonly metAt: number;
  readonly missingSince: number | null;
  readonly fingerprint: string;
}

/** A former name counts too: a rename upstream must not switch off an enclave's redaction, or empty a view. */
export function isNamedBy({ id, collection, slug, names }: KnownEnclave, key: string): boolean {
  const wanted = key.trim().toLowerCase();
  return [id, collection.id, slug, ...names].some((name) => name.trim().toLowerCase() === wanted);
}

/** In the order in which they were met. */
export async function listEnclaves(db: Db): Promise<KnownEnclave[]> {
  const rows = await db.selectFrom('enclaves').selectAll().orderBy('collection').execute();
  const collections = new Map((await listCollections(db)).map((collection) => [collection.key, collection]));
  return rows.flatMap((row) => {
    const collection = collections.get(row.collection);
    if (!collection?.enclaveId) return [];
    return {
      id: collection.enclaveId,
      collection,
      names: JSON.parse(row.names),
      slug: row.slug,
      horizon: row.horizon,
      metAt: row.met_at,
      missingSince: row.missing_since,
      fingerprint: row.fingerprint,
    };
  });
}

export async function saveEnclave(tx: Db, enclave: KnownEnclave): Promise<void> {
  const row = {
    collection: enclave.collection.key,
    names: JSON.stringify(enclave.names),
    slug: enclave.slug,
    horizon: enclave.horizon,
    met_at: enclave.metAt,
    missing_since: enclave.missingSince,
    fingerprint: enclave.fingerprint,
  };
  await upsertRows(tx, 'enclaves', ['collection'], [row]);
  await writeState(tx, COLLECTIONS_STAMP, randomUUID());
}
