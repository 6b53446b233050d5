import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { findCollection } from '../store/collections.js';
import { type Blocklist, loadBlocklist } from '../store/pull/blocklist.js';
import type { Db, Store } from '../store/store.js';
import { admit } from './admit.js';
import { type Checked, checkObjects } from './candidates.js';
import { EnvelopeError, readEnvelope } from './envelope.js';
import { MESSAGE } from './messages.js';
import { removeObject } from './remove.js';
import type { Intake, PostRequest, PostResult } from './requests.js';
import { inScope } from './scope.js';
import { countEntries, renderStatus } from './status.js';

export interface IntakeParts {
  readonly store: Store;
  readonly mappings: Mappings;
  readonly clock: Clock;
  readonly logger: Logger;
  /** How long a batch, or a report with members missing, waits for more. */
  readonly batchQuietMs?: number;
}

const NO_COLLECTION = { kind: 'refused', status: 404, reason: 'There is no such collection.' } as const;

export function createIntake(parts: IntakeParts): Intake {
  const { store, mappings, clock, logger, batchQuietMs: quietMs } = parts;
  let known: Blocklist | undefined;

  async function currentBlocklist(db: Db): Promise<Blocklist> {
    known = await loadBlocklist(db, known);
    return known;
  }

  function accept({ collectionId, pusher }: PostRequest, checked: Checked): Promise<PostResult> {
    return store.write(async (tx) => {
      const collection = await findCollection(tx, collectionId);
      if (!collection) return NO_COLLECTION;
      if (!collection.upstream.create) {
        return { kind: 'refused', status: 422, reason: MESSAGE.cannotCreate };
      }
      const now = clock.now();
      const blocklist = await currentBlocklist(tx);
      const { statusId, groups } = await inScope(
        { tx, collection, pusher, mappings, now, quietMs },
        (scope) => admit(scope, checked, blocklist),
      );
      return {
        kind: 'accepted',
        statusId,
        body: new TextEncoder().encode([...renderStatus(statusId, now, groups)].join('')),
        counts: countEntries(groups),
      };
    });
  }

  return {
    async post(request): Promise<PostResult> {
      let checked: Checked;
      try {
        checked = checkObjects(mappings, readEnvelope(request.body), clock.now());
      } catch (error) {
        if (error instanceof EnvelopeError)
          return { kind: 'refused', status: error.status, reason: error.message };
        throw error;
      }
      const result = await accept(request, checked);
      // MISP and OpenCTI never read a status, so the operator may be the only one to learn of this.
      if (result.kind === 'accepted' && result.counts.failure > 0) {
        const { statusId, counts } = result;
        logger.warn(
          { account: request.pusher.name, statusId, ...counts },
          'Some pushed objects were refused',
        );
      }
      return result;
    },

    remove: (request) =>
      store.write(async (tx) => {
        const collection = await findCollection(tx, request.collectionId);
        if (!collection) return NO_COLLECTION;
        const blocklist = await currentBlocklist(tx);
        return inScope(
          { tx, collection, pusher: request.pusher, mappings, now: clock.now(), quietMs },
          (scope) => removeObject(scope, request, blocklist),
        );
      }),
  };
}
