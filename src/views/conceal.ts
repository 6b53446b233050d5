import { withoutSecrets } from '../mapping/publish/secrets.js';
import { idOfCopy } from '../mapping/publish/version.js';
import type { StixObject } from '../stix/object.js';
import { listCollections } from '../store/collections.js';
import { appendVersions } from '../store/ledger/append.js';
import { findNewest } from '../store/ledger/lookup.js';
import { removeVersions } from '../store/ledger/remove.js';
import { takeConcealments } from '../store/publications/concealments.js';
import type { Db } from '../store/store.js';
import { findCopies } from '../store/views/copies.js';
import { reassert } from './issue.js';
import { subjectOf } from './subject.js';

/**
 * Takes out of the views' revocations what their sources should not have shown.
 * The views must have followed their sources since `upTo` was queued, which mends the copies that live on.
 * Returns whether there was any work.
 */
export async function concealCopies(
  tx: Db,
  { upTo, count, now }: { upTo: number; count: number; now: number },
): Promise<boolean> {
  const queued = await takeConcealments(tx, upTo, count);
  const views = (await listCollections(tx)).filter(({ kind }) => kind === 'view');
  for (const { object, secrets, tlp_rank } of queued) {
    const original: StixObject = JSON.parse(object);
    for (const view of views) {
      const ids = (await findCopies(tx, view.key, [subjectOf(original)]))
        .filter(({ rank }) => rank <= tlp_rank)
        .flatMap((row) =>
          Array.from({ length: row.generation }, (_, at) =>
            idOfCopy(original.type, view.id, row.subject, row.rank, at + 1),
          ),
        );
      for (const { json, revoked, tlpRank, dateAdded } of (await findNewest(tx, view.key, ids)).values()) {
        // A view that is switched off follows nothing, and would serve the copy as it is when it returns.
        const plain =
          (revoked || !view.exposed) && withoutSecrets(JSON.parse(json), JSON.parse(secrets), now);
        if (!plain) continue;
        const versions = [{ object: plain, tlpRank, owner: null }];
        await appendVersions(tx, view.key, versions, now);
        await removeVersions(tx, view.key, [dateAdded], now);
        await reassert(tx, view, versions, now);
      }
    }
  }
  return queued.length > 0;
}
