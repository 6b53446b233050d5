import { admit } from '../../intake/admit.js';
import { checkObjects } from '../../intake/candidates.js';
import { EnvelopeError, readEnvelope } from '../../intake/envelope.js';
import { MESSAGE } from '../../intake/messages.js';
import { loadLists } from '../../intake/release.js';
import { salvageRevocations } from '../../intake/revocations.js';
import { inScope } from '../../intake/scope.js';
import { recordStatus } from '../../intake/status.js';
import { listCollections } from '../../store/collections.js';
import { declineRetry, dropFailures, type FailureRow, nextRetry } from '../../store/outbox/failures.js';
import type { Db } from '../../store/store.js';
import type { DeliveryParts } from './courier.js';

/** Puts the objects of each failure that the operator asked to retry through intake again, as their sender. */
export async function takeRetries(parts: DeliveryParts): Promise<void> {
  const { store } = parts;
  for (let next = await nextRetry(store.read); next; next = await nextRetry(store.read)) {
    const { key } = next;
    try {
      await store.write(async (tx) => {
        const failure = await nextRetry(tx);
        if (failure?.key !== key) return;
        const objection = await readmit(parts, tx, failure);
        await (objection ? declineRetry(tx, key, objection) : dropFailures(tx, [key]));
      });
    } catch (error) {
      if (!(error instanceof EnvelopeError)) throw error;
      await store.write((tx) => declineRetry(tx, key, error.message));
    }
  }
}

async function readmit(
  { mappings, clock, batchQuietMs }: DeliveryParts,
  tx: Db,
  failure: FailureRow,
): Promise<string | undefined> {
  const collection = (await listCollections(tx)).find(({ key }) => key === failure.collection);
  if (!collection?.upstream.create) return MESSAGE.cannotCreate;
  const now = clock.now();
  const setting = {
    tx,
    collection,
    pusher: JSON.parse(failure.pusher),
    mappings,
    now,
    quietMs: batchQuietMs,
  };
  const checked = await checkObjects(mappings, readEnvelope(Buffer.from(failure.objects)), now);

  return inScope(setting, async (scope) => {
    await scope.queue.load([failure.outbox]);
    for (const item of scope.queue.get([failure.outbox])) scope.queue.hurry(item);
    if (checked.candidates.length + checked.invalid.length === 0) return undefined;
    const { candidates, invalid } = await salvageRevocations(scope, checked);
    const outcomes = await admit(scope, candidates, await loadLists(tx, mappings));
    const { groups } = await recordStatus(scope, outcomes, invalid);
    const refused = groups.find(({ outcome }) => outcome === 'failure');
    return refused && (refused.message || refused.entries[0]?.[2]);
  });
}
