import type { RequestHandler } from 'express';
import pLimit from 'p-limit';
import type { Access } from '../access/access.js';
import { rightsIn } from '../access/caller.js';
import { maySeeUnmarked } from '../access/clearance.js';
import { MOST_INPUT_BYTES } from '../operations/input.js';
import type { Asker } from '../operations/lookup.js';
import { lookUp } from '../operations/lookup.js';
import type { Context } from '../operations/operation.js';
import { isJsonObject } from '../stix/object.js';
import { TaxiiError } from './errors.js';
import { sendJson } from './respond.js';
import { callerOf } from './target.js';
import { receiveJson } from './uploads.js';

const BYTES_FOR_A_RESULT = 1000;
const EXPECTED = 'Send {"values": ["203.0.113.7", ...]}.';

/** `POST /values/lookup`. It is no part of TAXII, but has its logins, its limits and its error resource. */
export function lookUpValues(
  { store, clock }: Pick<Context, 'store' | 'clock'>,
  { audit, uploads, replies }: Pick<Access, 'audit' | 'uploads' | 'replies'>,
): RequestHandler {
  // Its answer may take a hundred times the memory of its question.
  const fewAtATime = pLimit(2);
  return async (request, response) => {
    const caller = callerOf(response);
    const values = await uploads(response, async (room) =>
      parseValues(await receiveJson(request, room, MOST_INPUT_BYTES, EXPECTED)),
    );
    const asker: Asker = {
      ceiling: caller.maxTlp,
      mayRead: (collection) => rightsIn(caller, collection).read,
      seesWithheld: (owner) => owner === caller.id,
      seesSuppressions: maySeeUnmarked(caller),
    };
    await replies(response, async (room) => {
      await room.reserve(values.length * BYTES_FOR_A_RESULT);
      const results = await fewAtATime(() => lookUp({ store, clock }, asker, values));
      const found = results.filter((result) => result.found).length;
      audit.record({
        action: 'lookup',
        caller,
        address: response.locals.address,
        collectionId: null,
        count: results.length,
        found,
      });
      await sendJson(request, response, room, [JSON.stringify({ results })], 200, 'application/json');
    });
  };
}

function parseValues(content: unknown): string[] {
  const { values } = isJsonObject(content) ? content : { values: undefined };
  if (Array.isArray(values) && values.every((value) => typeof value === 'string')) return values;
  throw new TaxiiError(400, `The body has no list of texts under "values". ${EXPECTED}`);
}
