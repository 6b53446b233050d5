// A report names its members by id, so a small request can stand for any amount of work. These limits bound it.

import { isContainer, memberIds } from '../mapping/drafts/report.js';
import { typeOfId } from '../stix/identifier.js';
import { AllowanceSpent, withAllowance } from '../store/ledger/allowance.js';
import { areListedOver } from '../store/outbox/members.js';
import { measureValues, type ValueMeasure } from '../store/outbox/values.js';
import type { Db } from '../store/store.js';
import { EnvelopeError, MAX_BODY_BYTES } from './envelope.js';
import type { Change, Scope } from './scope.js';

/** What is held in memory at once. An `IN` list fits a value into a dozen bytes, and each takes fifty times that. */
export const MAX_VALUES_AT_ONCE = 400_000;
const MAX_VALUE_BYTES_AT_ONCE = 128 * 2 ** 20;

/** Each report takes its own copy of a value upstream, and this many fill a thousand upstream reports. */
const MAX_CARRIED_VALUES = 2_000_000;

/** Every report that lists a posted object is looked at. */
const MAX_LISTINGS = 1_000_000;

/** Storing an object reads its stored text up to this often: to compare, mark, queue and safelist it. */
const READINGS = 4;

/** Runs a request's `work`, which may read stored objects in proportion to the body. Throws `EnvelopeError`. */
export async function withinAllowance<Result>(
  tx: Db,
  body: { readonly size: number; readonly objects: number },
  work: (tx: Db) => Promise<Result>,
): Promise<Result> {
  // One object cannot be sent in parts, and its owner must be able to revoke it whatever its size.
  const bytes = MAX_BODY_BYTES + READINGS * (body.objects > 1 ? body.size : MAX_BODY_BYTES);
  try {
    return await work(withAllowance(tx, bytes));
  } catch (error) {
    if (!(error instanceof AllowanceSpent)) throw error;
    throw new EnvelopeError(
      422,
      `The body names stored objects of more than ${bytes} bytes, the limit for a body of its size. Send it in parts.`,
    );
  }
}

/** The limit that these values would pass if they were read together, in words. */
export function excessOf(measures: readonly ValueMeasure[]): string | undefined {
  const total = (name: 'count' | 'size'): number => measures.reduce((sum, measure) => sum + measure[name], 0);
  if (total('count') > MAX_VALUES_AT_ONCE) return `more than ${MAX_VALUES_AT_ONCE} indicator values`;
  if (total('size') > MAX_VALUE_BYTES_AT_ONCE)
    return `indicator values of more than ${MAX_VALUE_BYTES_AT_ONCE} bytes`;
  return undefined;
}

/** Throws `EnvelopeError`. `ids` are all that a request holds. Others' values do not count: they may be hidden. */
export async function checkWorkload(
  { tx, collection, pusher }: Scope,
  ids: readonly string[],
  changes: readonly Change[],
): Promise<void> {
  if (ids.length > 1 && (await areListedOver(tx, collection.key, ids, MAX_LISTINGS))) {
    throw new EnvelopeError(
      422,
      `Stored reports list the body's objects more than ${MAX_LISTINGS} times. Send it in parts.`,
    );
  }
  const listings = new Map<string, number>();
  const replaced = new Map<string, string>();
  for (const { id, owner, object, isNew } of changes) {
    if (isContainer(typeOfId(id))) {
      for (const member of memberIds(object)) listings.set(member, (listings.get(member) ?? 0) + 1);
    } else if (!isNew) replaced.set(id, owner);
  }
  const stored = await measureValues(tx, collection.key, [
    ...new Set([...replaced.keys(), ...listings.keys()]),
  ]);
  const excess = excessOf(stored.filter(({ id, account }) => replaced.get(id) === account));
  if (excess)
    throw new EnvelopeError(422, `The body replaces objects that hold ${excess}. Send it in parts.`);

  const counts = new Map<string, number>();
  for (const { id, account, count } of stored) if (account === pusher.id) counts.set(id, count);
  for (const { id, values } of changes) if (listings.has(id)) counts.set(id, values.length);
  let carried = 0;
  for (const [id, reports] of listings) carried += reports * (counts.get(id) ?? 0);
  if (carried > MAX_CARRIED_VALUES) {
    throw new EnvelopeError(
      422,
      `The body's reports carry ${carried} indicator values, counting a value once for each report that lists it; the limit is ${MAX_CARRIED_VALUES}. Send it in parts.`,
    );
  }
}
