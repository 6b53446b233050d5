import { getBOMEncoding } from 'whatwg-encoding';
import { parseJson } from '../formats/json.js';
import { isJsonObject } from '../stix/object.js';
import { isRounded, NumberGuard, SHORTEST_ROUNDED, type Span } from './numbers.js';

export const MAX_BODY_BYTES = 64 * 2 ** 20;
export const MAX_DEPTH = 100;
export const MAX_OBJECTS = 250_000;

/** Objects, lists and their items. Two bytes of `0,` or three of `{},` grow thirtyfold when parsed. */
export const MAX_JSON_NODES = 6_000_000;

/** Keeping a long number exact costs about as much memory as this many other values. */
const ROUNDED_NUMBER_NODES = 10;

const EMPTY_PAGE = /^(?:more|next|type|id|spec_version|x_.*)$/;

export class EnvelopeError extends Error {
  override readonly name = 'EnvelopeError';
  readonly status: 400 | 413 | 422;

  constructor(status: EnvelopeError['status'], message: string) {
    super(message);
    this.status = status;
  }
}

export interface Envelope {
  /** Bytes of the body. */
  readonly size: number;
  readonly objects: readonly unknown[];
  /** What came beside them, such as `more` and `next`. */
  readonly wrapper: Readonly<Record<string, unknown>>;
  /** The JSON of those objects that hold a number which parsing has rounded. */
  readonly exactJson: ReadonlyMap<unknown, string>;
}

/** The objects of a TAXII envelope or a STIX bundle. A bare list or a single object will do. Throws `EnvelopeError`. */
export function readEnvelope(body: Uint8Array, { mayBeEmpty = false } = {}): Envelope {
  if (body.length > MAX_BODY_BYTES) {
    throw new EnvelopeError(413, `The body has ${body.length} bytes; the limit is ${MAX_BODY_BYTES}.`);
  }
  const text = textOf(body);
  const rounded = scan(text);
  const guard = rounded.length > 0 ? new NumberGuard() : undefined;
  const content = parse(text, guard?.disguise(text, rounded));
  const wrapper = isJsonObject(content) ? content : {};
  // A server's page with nothing on it has no list.
  const isEmpty =
    mayBeEmpty &&
    content === wrapper &&
    Object.entries(wrapper).every(([name, value]) => EMPTY_PAGE.test(name) || value === null);
  const objects = isEmpty ? [] : unwrap(content);
  if (objects.length > MAX_OBJECTS) {
    throw new EnvelopeError(422, `The body holds ${objects.length} objects; the limit is ${MAX_OBJECTS}.`);
  }
  const exactJson = new Map<unknown, string>();
  for (let index = 0; guard && index < objects.length; index++) {
    const json = guard.restore(objects[index]);
    if (json === undefined) continue;
    objects[index] = JSON.parse(json);
    exactJson.set(objects[index], json);
  }
  return { size: body.length, objects, wrapper, exactJson };
}

/** JSON over HTTP is Unicode (RFC 8259), so nothing is guessed: a body with one damaged byte would be served garbled. */
function textOf(body: Uint8Array): string {
  try {
    return new TextDecoder(getBOMEncoding(body as Buffer) ?? 'utf-8', { fatal: true }).decode(body);
  } catch {
    throw new EnvelopeError(400, 'The body is not valid UTF-8. Save it as UTF-8.');
  }
}

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

const IN_NUMBER = new Uint8Array(256);
for (const byte of Buffer.from('0123456789+-.eE')) IN_NUMBER[byte] = 1;

/** Checks the limits before parsing, which is where the memory would go. Finds the numbers that it would round. */
function scan(text: string): Span[] {
  const rounded: Span[] = [];
  let depth = 0;
  let nodes = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++)
        if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if (code === COMMA) {
      nodes++;
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
      depth--;
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      nodes++;
      if (++depth > MAX_DEPTH) {
        throw new EnvelopeError(422, `The body nests more than ${MAX_DEPTH} levels deep, at position ${at}.`);
      }
    } else if (IN_NUMBER[code]) {
      const start = at;
      while (IN_NUMBER[text.charCodeAt(at + 1)]) at++;
      const end = at + 1;
      const mayBeRounded = end - start >= SHORTEST_ROUNDED;
      if (mayBeRounded && isRounded(text.slice(start, end))) {
        rounded.push([start, end]);
        nodes += ROUNDED_NUMBER_NODES;
        if (nodes > MAX_JSON_NODES) break;
      }
    }
  }
  if (nodes > MAX_JSON_NODES) {
    throw new EnvelopeError(422, `The body holds more than ${MAX_JSON_NODES} JSON values. Send it in parts.`);
  }
  return rounded;
}

function parse(text: string, disguised: string | undefined): unknown {
  if (text.trim() === '') throw new EnvelopeError(400, 'The body is empty.');
  try {
    return disguised === undefined ? parseJson(text) : parseJson(disguised, text);
  } catch (error) {
    const cause = text.includes('\0')
      ? 'it holds NUL, as UTF-16 does. Save it as UTF-8'
      : (error as Error).message;
    throw new EnvelopeError(400, `The body is not valid JSON: ${cause}.`);
  }
}

function unwrap(content: unknown): unknown[] {
  if (Array.isArray(content)) return content;
  if (!isJsonObject(content))
    throw new EnvelopeError(422, 'The body must be a TAXII envelope or a STIX bundle.');
  const { type, id, objects } = content;
  if (typeof type === 'string' && type !== 'bundle' && typeof id === 'string' && !Array.isArray(objects)) {
    return [content];
  }
  if (!Array.isArray(objects)) throw new EnvelopeError(422, 'The body has no `objects` list.');
  return objects;
}
