import type { RequestHandler } from 'express';
import { z } from 'zod';
import type { Access } from '../access/access.js';
import { challenge } from '../access/refusal.js';
import type { Intake } from '../intake/requests.js';
import { feedbackCallOf } from '../operations/feedback.js';
import { TaxiiError } from './errors.js';
import { sendJson } from './respond.js';
import { callerOf } from './target.js';
import { receiveJson } from './uploads.js';

const MOST_BYTES = 2 ** 15;
const EXPECTED = 'Send {"value": "203.0.113.7", "verdict": "seen" or "false-positive", "comment": "..."}.';

const call = z.object({
  value: z.string(),
  verdict: z
    .string()
    .transform((word) => word.trim().toLowerCase().replace(/[ _]/, '-'))
    .pipe(z.enum(['seen', 'false-positive'])),
  comment: z.string().nullish(),
});

/** `POST /values/feedback`, for senders that cannot write STIX. Its answer is the same whether or not the value is known. */
export function takeFeedbackCall(
  intake: Intake,
  { audit, uploads }: Pick<Access, 'audit' | 'uploads'>,
): RequestHandler {
  return async (request, response) => {
    const caller = callerOf(response);
    if (caller.anonymous) throw challenge(response, 'Feedback takes an account.');
    await uploads(response, async (room) => {
      const { data, error } = call.safeParse(await receiveJson(request, room, MOST_BYTES, EXPECTED));
      const [issue] = error?.issues ?? [];
      if (!data)
        throw new TaxiiError(400, `${issue?.path.join('.') || 'The body'}: ${issue?.message}. ${EXPECTED}`);
      const said = feedbackCallOf(caller, { ...data, comment: data.comment ?? '' });
      const { value, verdict } = said;
      await intake.report(said);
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
