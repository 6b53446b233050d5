import { UserError } from '../errors/user-error.js';
import type { HeldRevocations } from '../store/facts/removals.js';
import { approveHeldRevocations, listHeldRevocations } from '../store/facts/removals.js';
import type { Context } from './operation.js';
import { operate, requireCollection, requireRole } from './operation.js';

/** Lets the server revoke what has gone from the service. `seen` is how many objects the operator was shown. */
export function approveRevocations(
  context: Context,
  name: string,
  seen = Number.POSITIVE_INFINITY,
): Promise<HeldRevocations> {
  return operate(context, async (tx, audit, now) => {
    requireRole(context.operator, 'operator', 'Approving revocations');
    const collection = await requireCollection(tx, context.operator, name);
    const held = (await listHeldRevocations(tx)).find(({ collectionId }) => collectionId === collection.id);
    if (!held) throw new UserError(`No revocation is held for ${collection.alias}.`, 'not-found');
    if (!(held.objects <= seen))
      throw new UserError(
        'More has gone missing since you looked. Look again before you approve.',
        'conflict',
      );
    await approveHeldRevocations(tx, collection.key, now);
    await audit('revocations-approved', { objects: held.objects }, collection);
    return held;
  });
}
