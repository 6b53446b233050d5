import { free } from '../../http/buffers.js';
import type { BodyRules } from '../../http/request-body.js';
import { badRequest, HubError, tooLarge } from '../errors.js';

export const BODY_RULES: BodyRules = {
  mostBytes: 16 * 2 ** 20,
  ordinaryBytes: 256 * 1024,
  refusal: (status, message) => new HubError(status, message),
};
export const isLarge = (bytes: number): boolean => bytes > BODY_RULES.ordinaryBytes;

const DEEPEST_NESTING = 100;
/** Objects, lists and their items. The three bytes of `{},` take some sixty once they are parsed. */
const MOST_JSON_VALUES = 500_000;
/** Each pass over an object with more members than this costs many times what a list of them would. */
const MOST_MEMBERS = 10_000;
/** V8 hashes a much longer text by its length alone, so each such name would be compared with all the others. */
const LONGEST_NAME_BYTES = 10_000;
const [QUOTE, BACKSLASH] = Buffer.from('"\\');

/** Whatever the Content-Type says: scripts often leave it out. It uses the bytes up. */
export function parseBody(bytes: Buffer, asText: boolean): unknown {
  try {
    if (!asText) checkJsonSize(bytes);
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    if (asText) return text;
    return text.trim() === '' ? undefined : JSON.parse(text);
  } catch (error) {
    if (error instanceof HubError) throw error;
    throw badRequest(`The body cannot be read: ${error instanceof Error ? error.message : error}`);
  } finally {
    free(bytes);
  }
}

/** Counts before parsing, which is where the memory would go. */
function checkJsonSize(bytes: Buffer): void {
  const outerMembers: number[] = [];
  let [values, members, lastTextBytes] = [0, 0, 0];
  for (let at = 0; at < bytes.length; at++) {
    const mark = String.fromCharCode(bytes[at] ?? 0);
    if (mark === '"') {
      const start = ++at;
      while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
      lastTextBytes = at - start;
    } else if (mark === ':') {
      if (++members > MOST_MEMBERS || lastTextBytes > LONGEST_NAME_BYTES)
        throw tooLarge(
          `A JSON object can have at most ${MOST_MEMBERS} members, with names of up to ${LONGEST_NAME_BYTES} bytes.`,
        );
    } else if (mark === ']' || mark === '}') members = outerMembers.pop() ?? 0;
    else if (mark === '[' || mark === '{') {
      if (outerMembers.push(members) > DEEPEST_NESTING)
        throw badRequest(`A body can nest at most ${DEEPEST_NESTING} levels deep.`);
      members = 0;
      values++;
    } else if (mark === ',') values++;
    if (values > MOST_JSON_VALUES)
      throw tooLarge(`A body can hold at most ${MOST_JSON_VALUES} JSON values. Send it in parts.`);
  }
}
