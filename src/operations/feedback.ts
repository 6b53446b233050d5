import type { Caller } from '../access/caller.js';
import { grantedCollections } from '../access/caller.js';
import { UserError } from '../errors/user-error.js';
import { clip } from '../formats/words.js';
import type { FeedbackCall } from '../review/feedback.js';
import { LONGEST_COMMENT, recordCall } from '../review/feedback.js';
import { tlpRank } from '../stix/tlp.js';
import { appendAudit } from '../store/audit/audit.js';
import { valueKey } from '../values/key.js';
import { readTyped } from '../values/typed.js';
import type { Context } from './operation.js';
import { operate } from './operation.js';

interface Said {
  readonly value: string;
  readonly verdict: 'seen' | 'false-positive';
  readonly comment: string;
}

/** What an account says of a value, checked, and with how far its grants let that reach. */
export function feedbackCallOf(
  by: Pick<Caller, 'grants' | 'enclaves' | 'maxTlp'> & { readonly id?: string },
  { value: text, verdict, comment }: Said,
): FeedbackCall {
  const collections = grantedCollections(by);
  if (by.id === undefined || collections.length === 0)
    throw new UserError('Feedback takes an account with a grant.', 'forbidden');
  const readings = readTyped(text);
  const value = readings.length === 1 && readings[0]?.value;
  if (!value)
    throw new UserError(
      `${JSON.stringify(clip(text, 200))} is not one address, name, URL or hash.`,
      'invalid',
    );
  if (comment.length > LONGEST_COMMENT)
    throw new UserError(`A comment has up to ${LONGEST_COMMENT} characters.`, 'invalid');
  return {
    account: by.id,
    reach: { collections, maxTlp: tlpRank(by.maxTlp) },
    value,
    key: valueKey(value),
    verdict,
    comment,
  };
}

/** Records it in the operator's name, and resolves to the value in canonical form. */
export function giveFeedback(context: Context, said: Said): Promise<string> {
  const { name, address } = context.operator;
  const call = feedbackCallOf(context.operator, said);
  return operate(context, async (tx, _audit, now) => {
    await recordCall(tx, call, now);
    const detail = { accountId: call.account, address, verdict: call.verdict };
    await appendAudit(tx, [{ at: now, action: 'feedback', account: name, collectionId: null, detail }]);
    return call.value;
  });
}
