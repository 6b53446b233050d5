import { type Secrets, withoutSecrets } from '../../../mapping/publish/secrets.js';
import { idOfSubject } from '../../../mapping/publish/version.js';
import type { Collection } from '../../../store/collections.js';
import { appendVersions, type NewVersion } from '../../../store/ledger/append.js';
import { findVersions, readInBatches, type VersionHead } from '../../../store/ledger/lookup.js';
import { redate, removeVersions } from '../../../store/ledger/remove.js';
import { queueConcealments } from '../../../store/publications/concealments.js';
import { findPublications } from '../../../store/publications/publications.js';
import type { ConcealmentRow } from '../../../store/schema/sources.js';
import type { Db } from '../../../store/store.js';
import { readPullState } from '../../../store/sync/state.js';

/** What a subject's objects must not show at any marking up to `tlpRank`. */
export interface Concealment {
  readonly secrets: Secrets;
  readonly tlpRank: number;
}

export interface OfId extends Concealment {
  /** The indicator that now stands for the value. */
  readonly liveId: string | null;
}

/**
 * A new version or a revocation takes nothing back while the old versions, or the revocation itself, still show it.
 * This removes the first and replaces the second. `since` is the last date before this transaction's versions.
 */
export async function conceal(
  tx: Db,
  collection: Collection,
  wanted: ReadonlyMap<string, Concealment>,
  times: { since: number; now: number },
): Promise<void> {
  if (wanted.size > 0)
    await concealObjects(tx, collection, await concealmentsById(tx, collection, wanted), times);
}

/** The same, by the objects' ids. */
export async function concealObjects(
  tx: Db,
  collection: Collection,
  concealments: ReadonlyMap<string, OfId>,
  { since, now }: { since: number; now: number },
): Promise<void> {
  const leakedUntil = await readPullState(tx, 'unguardedUntil');
  const examined: VersionHead[] = [];
  const removed = new Set<number>();
  for (const [id, all] of await findVersions(tx, collection.key, [...concealments.keys()])) {
    const versions = all.filter(({ owner }) => owner === null);
    const [first, last] = [versions[0], versions.at(-1)];
    if (!first || !last || (last.tlpRank ?? 0) > (concealments.get(id)?.tlpRank ?? 0)) continue;
    // One that both began and ended under today's rules showed only what it was allowed to at the time.
    if (last.revoked && last.dateAdded <= since && first.dateAdded > leakedUntil) continue;
    const earlier = versions.slice(0, -1);
    for (const { dateAdded } of earlier) removed.add(dateAdded);
    examined.push(...(last.revoked ? [last] : earlier.slice(-1)));
  }

  const revocations: NewVersion[] = [];
  const queued: ConcealmentRow[] = [];
  for await (const versions of readInBatches(tx, examined)) {
    for (const { id, json, revoked, dateAdded, tlpRank } of versions) {
      const secrets = concealments.get(id)?.secrets ?? {};
      const object = withoutSecrets(JSON.parse(json), secrets, now);
      if (!object) continue;
      queued.push({ tlp_rank: tlpRank ?? 0, object: json, secrets: JSON.stringify(secrets) });
      if (!revoked) continue;
      revocations.push({ object, tlpRank, owner: null });
      removed.add(dateAdded);
    }
  }
  await appendVersions(tx, collection.key, revocations, now);
  await removeVersions(tx, collection.key, [...removed], now);
  await queueConcealments(tx, queued);

  // A consumer that goes by the pattern keeps what it heard last, which must not be an earlier id's revocation.
  const successors = revocations.flatMap(({ object }) => concealments.get(object.id)?.liveId ?? []);
  const live = [...(await findVersions(tx, collection.key, successors)).values()];
  await redate(
    tx,
    live.flatMap((versions) => versions.at(-1)?.dateAdded ?? []),
    now,
  );
}

/** For every id that the subjects have had. */
async function concealmentsById(
  tx: Db,
  collection: Collection,
  wanted: ReadonlyMap<string, Concealment>,
): Promise<Map<string, OfId>> {
  const byId = new Map<string, OfId>();
  for (const [subject, row] of await findPublications(tx, collection.key, [...wanted.keys()])) {
    const { secrets = {}, tlpRank = 0 } = wanted.get(subject) ?? {};
    // A name that something else gives rise to is no secret at the marking that it is served under.
    const upTo = secrets.name && row.id ? Math.min(tlpRank, row.tlp_rank - 1) : tlpRank;
    for (let generation = 1; generation <= row.generation; generation++)
      byId.set(idOfSubject(row.type, collection.id, subject, generation), {
        secrets,
        tlpRank: upTo,
        liveId: row.type === 'indicator' ? row.id : null,
      });
  }
  return byId;
}
