// The first release did not store its settings. What they did shows that there were some, but not all that they said.

import { isDeepStrictEqual } from 'node:util';
import type { KeptKey } from '../config/table.js';
import { FINGERPRINT_MARK, fingerprintOf } from '../service/pull/enclaves/apply.js';
import { configureEnclaves } from '../service/pull/enclaves/configuration.js';
import { listCollections } from '../store/collections.js';
import { type KnownEnclave, listEnclaves } from '../store/facts/enclaves.js';
import type { Db } from '../store/store.js';
import { listSuppressions } from '../store/suppressions/changes.js';

/** The digest of the tables that it shipped with. */
const FIRST_TABLES = '08b8bcfb2b420db398c1d36c7c7791bb95983cc2f26aafaaf931fd3cc247ef26';

/** Those of these settings whose effects a database shows, and which the defaults would undo. */
export async function unrecordedSettings(
  db: Db,
  keys: readonly KeptKey[],
  mappings: string | undefined,
): Promise<KeptKey[]> {
  const enclaves = await listEnclaves(db);
  if (enclaves.length === 0) return [];
  const views = (await listCollections(db)).filter(({ kind }) => kind === 'view');
  // Loaded when needed, so that the commands start quickly.
  const { loadMappings } = await import('../mapping/tables/load.js');
  const unconfigured = configureEnclaves(enclaves, views, {}, loadMappings(mappings));
  const hadTables = enclaves.some(
    ({ fingerprint, collection }) =>
      fingerprint !== '' &&
      !fingerprint.startsWith(FINGERPRINT_MARK) &&
      fingerprint !== fingerprintOf(collection, FIRST_TABLES),
  );
  // The tables give the default markings, so while they are missing a marking is no sign of `collections`.
  const signsIn = (list: readonly KnownEnclave[]): unknown =>
    hadTables && keys.includes('mappings')
      ? list.map(({ collection }) => ({
          ...collection,
          settings: { ...collection.settings, defaultTlp: null },
        }))
      : list;
  const wasSet: Record<KeptKey, boolean> = {
    'never-publish': (await listSuppressions(db, 'never-publish')).length > 0,
    collections: !isDeepStrictEqual(signsIn(unconfigured), signsIn(enclaves)),
    views: views.some(({ exposed }) => exposed),
    mappings: hadTables,
  };
  return keys.filter((key) => wasSet[key]);
}
