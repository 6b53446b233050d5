import { setImmediate } from 'node:timers/promises';
import { recordCall } from '../review/feedback.js';
import { loadContributors } from '../store/accounts/contributors.js';
import { findCollection } from '../store/collections.js';
import type { Db } from '../store/store.js';
import type { Lists } from './admit.js';
import { type Checked, checkObjects } from './candidates.js';
import { EnvelopeError, readEnvelope } from './envelope.js';
import { admitOrHold } from './hold.js';
import { reviewMarkings } from './markings/recheck.js';
import { MESSAGE } from './messages.js';
import { admitOrphans, knownIds, loadLists } from './release.js';
import { type Removal, removeObject } from './remove.js';
import type {
  Intake,
  IntakeParts,
  PostRequest,
  PostResult,
  RemoveRequest,
  RemoveResult,
} from './requests.js';
import { salvageRevocations } from './revocations.js';
import { inScope } from './scope.js';
import { countEntries, recordStatus, renderStatus } from './status.js';
import { withinAllowance } from './workload.js';

const NO_COLLECTION = { kind: 'refused', status: 404, reason: 'There is no such collection.' } as const;

export function createIntake(parts: IntakeParts): Intake {
  const { store, mappings, clock, logger, batchQuietMs: quietMs } = parts;
  let known: Lists | undefined;

  async function currentLists(db: Db): Promise<Lists> {
    known = await loadLists(db, mappings, known);
    return known;
  }

  function accept(
    { collectionId, pusher }: PostRequest,
    checked: Checked,
    size: number,
  ): Promise<PostResult> {
    const objects = checked.candidates.length + checked.invalid.length;
    return store.write((whole) =>
      withinAllowance(whole, { size, objects }, async (tx) => {
        const collection = await findCollection(tx, collectionId);
        if (!collection) return NO_COLLECTION;
        if (!collection.upstream.create) {
          return { kind: 'refused', status: 422, reason: MESSAGE.cannotCreate };
        }
        const now = clock.now();
        const account = (await loadContributors(tx)).get(pusher.id);
        // A request that was on its way must not bring back what a purge has just taken.
        if (account?.removedAt) return NO_COLLECTION;
        const lists = await currentLists(tx);
        const setting = { tx, collection, pusher, mappings, now, quietMs };
        const { statusId, groups, ids } = await inScope(setting, async (scope) => {
          const { candidates, invalid } = await salvageRevocations(scope, checked);
          const outcomes = await admitOrHold(
            scope,
            candidates,
            lists,
            pusher.trusted ?? account?.trusted ?? false,
          );
          return { ...(await recordStatus(scope, outcomes, invalid)), ids: knownIds(outcomes) };
        });
        // It reads no object that judging has not, and must not count them twice.
        await admitOrphans({ ...setting, tx: whole }, ids, lists);
        const counts = countEntries(groups);
        await parts.onAccepted?.(tx, { statusId, counts });
        return {
          kind: 'accepted',
          statusId,
          body: new TextEncoder().encode([...renderStatus(statusId, now, groups)].join('')),
          counts,
        };
      }),
    );
  }

  function removeSome(request: RemoveRequest): Promise<Removal> {
    return store.write(async (tx) => {
      const collection = await findCollection(tx, request.collectionId);
      if (!collection) return NO_COLLECTION;
      const lists = await currentLists(tx);
      const setting = { tx, collection, pusher: request.pusher, mappings, now: clock.now(), quietMs };
      const removal = await inScope(setting, (scope) => removeObject(scope, request, lists.suppressions));
      if (removal.kind === 'removed') await admitOrphans(setting, [request.objectId], lists);
      return removal;
    });
  }

  return {
    async post(request): Promise<PostResult> {
      const size = request.body.length;
      let checked: Checked;
      let result: PostResult;
      try {
        checked = checkObjects(mappings, readEnvelope(request.body), clock.now());
        result = await accept(request, checked, size);
      } catch (error) {
        if (error instanceof EnvelopeError)
          return { kind: 'refused', status: error.status, reason: error.message };
        throw error;
      }
      // A definition in the request may have made stored objects stricter.
      if (checked.candidates.some(({ object }) => object.type === 'marking-definition'))
        await reviewMarkings(parts);
      if (result.kind === 'accepted' && result.counts.failure > 0) {
        const { statusId, counts } = result;
        logger.warn(
          { account: request.pusher.name, statusId, ...counts },
          'Some pushed objects were refused',
        );
      }
      return result;
    },

    report: (call) => store.write((tx) => recordCall(tx, call, clock.now())),

    async remove(request): Promise<RemoveResult> {
      let removal = await removeSome(request);
      if (removal.kind === 'refused') return removal;
      let { versions } = removal;
      while (removal.kind === 'removed' && removal.rest) {
        await setImmediate();
        removal = await removeSome({ ...request, versions: removal.rest });
        if (removal.kind === 'removed') versions += removal.versions;
      }
      // A 404 this late means that another request has removed the rest.
      return removal.kind === 'refused' && removal.status !== 404 ? removal : { kind: 'removed', versions };
    },
  };
}
