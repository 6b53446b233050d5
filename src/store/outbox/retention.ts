import { DAY } from '../../clock/duration.js';
import { oneOf } from '../batch.js';
import { bySize } from '../ledger/allowance.js';
import { STATUS_BYTES } from '../statuses/statuses.js';
import type { Db } from '../store.js';

/**
 * Deletes up to `limit` statuses that completed before `before` (and at least a day ago, as TAXII asks), and as
 * many finished outbox items that nothing needs. Says how many rows went. An item that wrote an upstream report
 * stays, because pull knows the bridge's own writes by it.
 */
export async function prunePushes(
  tx: Db,
  { before, now, limit }: { before: number; now: number; limit: number },
): Promise<number> {
  const cutoff = Math.min(before, now - DAY);
  const statuses = await tx
    .selectFrom('statuses')
    .select(['id', STATUS_BYTES.as('size')])
    .where('requested_at', '<', cutoff)
    .where('completed_at', '<', cutoff)
    .limit(limit)
    .execute();
  const ids = (bySize(statuses).next().value ?? []).map((status) => status.id);
  await tx
    .deleteFrom('status_groups')
    .where(oneOf(tx, 'status_id', ids))
    .execute();
  await tx
    .deleteFrom('statuses')
    .where(oneOf(tx, 'id', ids))
    .execute();

  const items = await tx
    .selectFrom('outbox')
    .select('key')
    .where('due_at', 'is', null)
    .where(({ not, exists, selectFrom, or }) =>
      not(
        or([
          exists(selectFrom('outbox_parts').select('number').whereRef('outbox', '=', 'outbox.key')),
          exists(selectFrom('push_members').select('member_id').whereRef('outbox', '=', 'outbox.key')),
          exists(selectFrom('push_values').select('type').whereRef('batch', '=', 'outbox.key')),
          exists(selectFrom('push_failures').select('retry').whereRef('outbox', '=', 'outbox.key')),
        ]),
      ),
    )
    .where('settled_at', '<', cutoff)
    .limit(limit)
    .execute();
  const keys = items.map((item) => item.key);
  await tx
    .deleteFrom('outbox')
    .where(oneOf(tx, 'key', keys))
    .execute();
  return ids.length + keys.length;
}
