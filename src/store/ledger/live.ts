import { periodOf } from '../../stix/validity.js';
import type { Db } from '../store.js';
import { findVersions, readInBatches, type StoredVersion } from './lookup.js';

/** These versions, less each indicator's that is revoked or expired at `now`, or whose newest version is. */
export async function withoutEnded(
  db: Db,
  collection: number,
  versions: readonly StoredVersion[],
  now: number,
): Promise<StoredVersion[]> {
  const live = versions.filter((version) => !hasEnded(version, now));
  const outdated = live.filter(({ type, newest }) => type === 'indicator' && !newest).map(({ id }) => id);
  if (outdated.length === 0) return live;

  const histories = [...(await findVersions(db, collection, [...new Set(outdated)])).values()];
  const newest = histories.flatMap((history) => history.at(-1) ?? []);
  const ended = new Set<string>();
  for await (const batch of readInBatches(db, newest))
    for (const version of batch) if (hasEnded(version, now)) ended.add(version.id);
  return live.filter(({ id }) => !ended.has(id));
}

function hasEnded({ type, revoked, json }: StoredVersion, now: number): boolean {
  if (type !== 'indicator') return false;
  if (revoked) return true;
  return periodOf(JSON.parse(json)).until <= now;
}
