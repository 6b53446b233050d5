import type { StixObject } from '../../stix/object.js';
import type { Collection } from '../../store/collections.js';
import { bySize } from '../../store/ledger/allowance.js';
import { findVersions, readVersions, type StoredVersion } from '../../store/ledger/lookup.js';
import { inTurn } from '../../store/ledger/turns.js';
import type { Db } from '../../store/store.js';

const MOST_LABELS = 100;

/** The newest versions of these objects, each with only the properties that a trace tells of. */
export async function newestForTraces(
  db: Db,
  { key }: Collection,
  ids: readonly string[],
): Promise<StoredVersion[]> {
  const heads = [...(await findVersions(db, key, ids)).values()].flatMap((all) => all.at(-1) ?? []);
  const versions: StoredVersion[] = [];
  for (const batch of bySize(heads)) {
    const dates = batch.map(({ dateAdded }) => dateAdded);
    versions.push(...(await inTurn(async () => (await readVersions(db, dates)).map(abridged))));
  }
  return versions;
}

function abridged(version: StoredVersion): StoredVersion {
  const { confidence, valid_from, valid_until, labels }: StixObject = JSON.parse(version.json);
  const some = Array.isArray(labels) ? labels.slice(0, MOST_LABELS) : undefined;
  return { ...version, json: JSON.stringify({ confidence, valid_from, valid_until, labels: some }) };
}
