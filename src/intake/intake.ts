import { setImmediate } from 'node:timers/promises';
import { findCollection } from '../store/collections.js';
import type { Db } from '../store/store.js';
import { loadSuppressions } from '../store/suppressions/load.js';
import type { Suppressions } from '../values/suppressions.js';
import { admit } from './admit.js';
import { type Checked, checkObjects } from './candidates.js';
import { EnvelopeError, readEnvelope } from './envelope.js';
import { reviewMarkings } from './markings/recheck.js';
import { MESSAGE } from './messages.js';
import { type Removal, removeObject } from './remove.js';
import type {
  Intake,
  IntakeParts,
  PostRequest,
  PostResult,
  RemoveRequest,
  RemoveResult,
} from './requests.js';
import { inScope } from './scope.js';
import { countEntries, renderStatus } from './status.js';
import { withinAllowance } from './workload.js';

const NO_COLLECTION = { kind: 'refused', status: 404, reason: 'There is no such collection.' } as const;

export function createIntake(parts: IntakeParts): Intake {
  const { store, mappings, clock, logger, batchQuietMs: quietMs } = parts;
  let known: Suppressions | undefined;

  async function currentSuppressions(db: Db): Promise<Suppressions> {
    known = await loadSuppressions(db, known);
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
        const suppressions = await currentSuppressions(tx);
        const { statusId, groups } = await inScope(
          { tx, collection, pusher, mappings, now, quietMs },
          (scope) => admit(scope, checked, suppressions),
        );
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
      const suppressions = await currentSuppressions(tx);
      return inScope(
        { tx, collection, pusher: request.pusher, mappings, now: clock.now(), quietMs },
        (scope) => removeObject(scope, request, suppressions),
      );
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
