import { grantedCollections } from '../access/caller.js';
import { UserError } from '../errors/user-error.js';
import { clip } from '../formats/words.js';
import { LONGEST_COMMENT, recordCall } from '../review/feedback.js';
import { tlpRank } from '../stix/tlp.js';
import { appendAudit } from '../store/audit/audit.js';
import { valueKey } from '../values/key.js';
import { readTyped } from '../values/typed.js';
import type { Context } from './operation.js';
import { operate } from './operation.js';

/** Says, in an account's name, that a value was seen or is a false positive. Resolves to the value in canonical form. */
export function giveFeedback(
  context: Context,
  given: { value: string; verdict: 'seen' | 'false-positive'; comment: string },
): Promise<string> {
  const { id, name, address, grants, maxTlp } = context.operator;
  const collections = grantedCollections({ grants });
  if (id === undefined || collections.length === 0)
    throw new UserError('Feedback takes an account with a grant.', 'forbidden');
  const readings = readTyped(given.value);
  const value = readings.length === 1 && readings[0]?.value;
  if (!value)
    throw new UserError(
      `${JSON.stringify(clip(given.value, 200))} is not one address, name, URL or hash.`,
      'invalid',
    );
  const { verdict, comment } = given;
  if (comment.length > LONGEST_COMMENT)
    throw new UserError(`A comment has up to ${LONGEST_COMMENT} characters.`, 'invalid');
  return operate(context, async (tx, _audit, now) => {
    const reach = { collections, maxTlp: tlpRank(maxTlp) };
    await recordCall(tx, { account: id, reach, value, key: valueKey(value), verdict, comment }, now);
    const detail = { accountId: id, address, verdict };
    await appendAudit(tx, [{ at: now, action: 'feedback', account: name, collectionId: null, detail }]);
    return value;
  });
}
