import type { RequestHandler } from 'express';
import { z } from 'zod';
import type { Access } from '../access/access.js';
import { grantedCollections } from '../access/caller.js';
import { clip } from '../formats/words.js';
import type { Intake } from '../intake/requests.js';
import { LONGEST_COMMENT } from '../review/feedback.js';
import { tlpRank } from '../stix/tlp.js';
import { valueKey } from '../values/key.js';
import { readTyped } from '../values/typed.js';
import { TaxiiError } from './errors.js';
import { sendJson } from './respond.js';
import { callerOf, refusal } from './target.js';
import { receiveJson } from './uploads.js';

const MOST_BYTES = 2 ** 15;
const EXPECTED = 'Send {"value": "203.0.113.7", "verdict": "seen" or "false-positive", "comment": "..."}.';

const call = z.object({
  value: z.string(),
  verdict: z
    .string()
    .transform((word) => word.trim().toLowerCase().replace(/[ _]/, '-'))
    .pipe(z.enum(['seen', 'false-positive'])),
  comment: z.string().max(LONGEST_COMMENT).nullish(),
});

/** `POST /values/feedback`, for senders that cannot write STIX. Its answer is the same whether or not the value is known. */
export function takeFeedbackCall(
  intake: Intake,
  { audit, uploads }: Pick<Access, 'audit' | 'uploads'>,
): RequestHandler {
  return async (request, response) => {
    const caller = callerOf(response);
    const collections = grantedCollections(caller);
    if (collections.length === 0) throw refusal(response, 403, 'Feedback takes an account with a grant.');
    await uploads(response, async (room) => {
      const { data, error } = call.safeParse(await receiveJson(request, room, MOST_BYTES, EXPECTED));
      const [issue] = error?.issues ?? [];
      if (!data)
        throw new TaxiiError(400, `${issue?.path.join('.') || 'The body'}: ${issue?.message}. ${EXPECTED}`);
      const readings = readTyped(data.value);
      const value = readings.length === 1 && readings[0]?.value;
      if (!value)
        throw new TaxiiError(
          400,
          `value: ${JSON.stringify(clip(data.value, 200))} is not one address, name, URL or hash.`,
        );

      const { verdict } = data;
      const reach = { collections, maxTlp: tlpRank(caller.maxTlp) };
      await intake.report({
        account: caller.id,
        reach,
        value,
        key: valueKey(value),
        verdict,
        comment: data.comment ?? '',
      });
      audit.record({
        action: 'feedback',
        caller,
        address: response.locals.address,
        collectionId: null,
        verdict,
      });
      await sendJson(request, response, room, [JSON.stringify({ value, verdict })], 202, 'application/json');
    });
  };
}
