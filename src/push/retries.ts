import { listCollections } from '../store/collections.js';
import { loadBlocklist } from '../store/pull/blocklist.js';
import { declineRetry, dropFailures, type FailureRow, nextRetry } from '../store/push/failures.js';
import type { Db } from '../store/store.js';
import { admit } from './admit.js';
import { type Checked, checkObjects } from './candidates.js';
import type { DeliveryParts } from './courier.js';
import { EnvelopeError, readEnvelope } from './envelope.js';
import { MESSAGE } from './messages.js';
import { inScope } from './scope.js';

/** Puts the objects of each failure that the operator asked to retry through intake again, as their sender. */
export async function takeRetries(parts: DeliveryParts): Promise<void> {
  while (await nextRetry(parts.store.read)) {
    await parts.store.write(async (tx) => {
      const failure = await nextRetry(tx);
      if (!failure) return;
      const objection = await readmit(parts, tx, failure);
      await (objection ? declineRetry(tx, failure.key, objection) : dropFailures(tx, [failure.key]));
    });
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
  let checked: Checked;
  try {
    checked = checkObjects(mappings, readEnvelope(Buffer.from(failure.objects)), now);
  } catch (error) {
    if (error instanceof EnvelopeError) return error.message;
    throw error;
  }

  return inScope(setting, async (scope) => {
    await scope.queue.load([failure.outbox]);
    for (const item of scope.queue.get([failure.outbox])) scope.queue.hurry(item);
    if (checked.candidates.length + checked.invalid.length === 0) return undefined;
    const { groups } = await admit(scope, checked, await loadBlocklist(tx));
    const refused = groups.find(({ outcome }) => outcome === 'failure');
    return refused && (refused.message || refused.entries[0]?.[2]);
  });
}
