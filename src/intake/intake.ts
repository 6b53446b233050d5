import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { recordCall } from '../review/feedback.js';
import { formatTimestamp } from '../stix/timestamp.js';
import { loadContributors } from '../store/accounts/contributors.js';
import { findCollection } from '../store/collections.js';
import { letOthersWrite } from '../store/ledger/turns.js';
import type { Group } from '../store/statuses/statuses.js';
import type { Db } from '../store/store.js';
import type { Lists } from './admit.js';
import { type Checked, checkObjects } from './candidates.js';
import { EnvelopeError, readEnvelope } from './envelope.js';
import { admitOrHold } from './hold.js';
import { reviewMarkings } from './markings/recheck.js';
import { MESSAGE } from './messages.js';
import { partsOfRequest } from './references.js';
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
import type { Outcome } from './status.js';
import { countEntries, failed, recordStatus, renderStatus } from './status.js';
import { withinAllowance } from './workload.js';

const NO_COLLECTION = { kind: 'refused', status: 404, reason: 'There is no such collection.' } as const;

const LARGE_BYTES = 2 * 2 ** 20;
const OBJECTS_IN_A_PART = 1000;

type Refused = PostResult & { kind: 'refused' };

interface Part {
  readonly checked: Checked;
  readonly allowance: Parameters<typeof withinAllowance>[1];
  readonly statusId: string;
  readonly refusal: string | undefined;
}

function asRefusal(error: unknown): Refused {
  if (error instanceof EnvelopeError) return { kind: 'refused', status: error.status, reason: error.message };
  throw error;
}

export function createIntake(parts: IntakeParts): Intake {
  const { store, mappings, clock, logger, batchQuietMs: quietMs } = parts;
  let known: Lists | undefined;

  async function currentLists(db: Db): Promise<Lists> {
    known = await loadLists(db, mappings, known);
    return known;
  }

  /** One transaction's part of a request. `refusal` fails it whole. */
  function acceptPart(
    { collectionId, pusher }: PostRequest,
    { checked, allowance, statusId, refusal }: Part,
  ): Promise<Group[] | Refused> {
    return store.write((whole) =>
      withinAllowance(whole, allowance, async (tx) => {
        const collection = await findCollection(tx, collectionId);
        if (!collection) return NO_COLLECTION;
        if (!collection.upstream.create && !refusal)
          return { kind: 'refused', status: 422, reason: MESSAGE.cannotCreate };
        if (collection.settings.source) return { kind: 'refused', status: 422, reason: MESSAGE.sourceOnly };
        const now = clock.now();
        const account = (await loadContributors(tx)).get(pusher.id);
        // A request that was on its way must not bring back what a purge has just taken.
        if (account?.removedAt) return NO_COLLECTION;
        const lists = await currentLists(tx);
        const setting = { tx, collection, pusher, mappings, now, quietMs };
        const { groups, ids } = await inScope(setting, async (scope) => {
          const { candidates, invalid } = await salvageRevocations(scope, checked);
          const outcomes = refusal
            ? candidates.map(
                (candidate): Outcome => ({
                  candidate,
                  fate: failed(refusal),
                  entry: [candidate.object.id, candidate.version ?? formatTimestamp(now)],
                }),
              )
            : await admitOrHold(scope, candidates, lists, pusher.trusted ?? account?.trusted ?? false);
          return { ...(await recordStatus(scope, outcomes, invalid, statusId)), ids: knownIds(outcomes) };
        });
        // It reads no object that judging has not, and must not count them twice.
        await admitOrphans({ ...setting, tx: whole }, ids, lists);
        await parts.onAccepted?.(tx, { statusId, counts: countEntries(groups) });
        return groups;
      }),
    );
  }

  /** A large request takes several transactions, so that a withdrawal or another's push waits for one and not for all. */
  async function accept(request: PostRequest, checked: Checked, size: number): Promise<PostResult> {
    const [statusId, requestedAt] = [randomUUID(), clock.now()];
    const allowance = { size, objects: checked.candidates.length + checked.invalid.length };
    // Whoever joins the transaction needs all or nothing.
    const runs =
      size > LARGE_BYTES && !parts.onAccepted
        ? partsOfRequest(checked.candidates, OBJECTS_IN_A_PART)
        : [checked.candidates];
    const groups: Group[] = [];
    let refusal: string | undefined;
    for (const [at, candidates] of runs.entries()) {
      if (at > 0) await letOthersWrite();
      const rest = at === runs.length - 1 ? checked : { invalid: [], revocations: new Map() };
      const part = { checked: { ...rest, candidates }, allowance, statusId };
      let result = await acceptPart(request, { ...part, refusal }).catch(asRefusal);
      // Some of it is stored, so the status must tell of the rest.
      if (!Array.isArray(result) && at > 0) {
        refusal = result.reason;
        result = await acceptPart(request, { ...part, refusal });
      }
      if (!Array.isArray(result)) return result;
      for (const group of result) groups.push(group);
    }
    const pieces: string[] = [];
    for (const piece of renderStatus(statusId, requestedAt, groups))
      if (pieces.push(piece) % 20 === 0 && runs.length > 1) await setImmediate();
    return {
      kind: 'accepted',
      statusId,
      body: new TextEncoder().encode(pieces.join('')),
      counts: countEntries(groups),
    };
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
      try {
        checked = await checkObjects(mappings, readEnvelope(request.body), clock.now());
      } catch (error) {
        return asRefusal(error);
      }
      const result = await accept(request, checked, size);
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
