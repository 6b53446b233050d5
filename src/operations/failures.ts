import { mayRead } from '../access/clearance.js';
import { UserError } from '../errors/user-error.js';
import { listCollections } from '../store/collections.js';
import { dropFailures, listFailures, retryFailures } from '../store/outbox/failures.js';
import { collectionOfFailure } from '../store/statuses/collections.js';
import type { Context } from './operation.js';
import { operate, requireRole } from './operation.js';

/** Sends again, or forgets, pushes that the service refused: these, or all. It does all of them or none. */
export function settleFailures(
  context: Context,
  outcome: 'retried' | 'dropped',
  given: readonly number[] | 'all',
): Promise<number[]> {
  return operate(context, async (tx, audit) => {
    requireRole(context.operator, 'operator', 'Settling refused pushes');
    const ids = given === 'all' ? (await listFailures(tx)).map(({ id }) => id) : [...new Set(given)];
    const granted = (await listCollections(tx)).filter((collection) => mayRead(context.operator, collection));
    const unknown: number[] = [];
    for (const failure of ids) {
      const key = await collectionOfFailure(tx, failure);
      const collection = granted.find((each) => each.key === key);
      if (collection) await audit(`push-${outcome}`, { failure }, collection);
      else unknown.push(failure);
    }
    if (unknown.length > 0)
      throw new UserError(
        `There is no failure ${unknown.join(', ')}, so nothing was ${outcome}.`,
        'not-found',
      );
    return (outcome === 'retried' ? retryFailures : dropFailures)(tx, ids);
  });
}
