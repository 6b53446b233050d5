import type { IncomingMessage } from 'node:http';
import { finished, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';
import { free } from './buffers.js';

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createGunzip],
  ['deflate', createInflate],
  ['br', createBrotliDecompress],
]);

export interface BodyRules {
  /** After decompression. */
  readonly mostBytes: number;
  /** What a body of unknown length counts as, until it turns out larger. */
  readonly ordinaryBytes: number;
  /** The error to throw for a body that is unreadable, too large, or in an unknown encoding. */
  refusal(status: 400 | 413 | 415, message: string): Error;
  /** Whoever shares out the memory. What it throws is passed on. */
  readonly room?: {
    reserve(bytes: number): Promise<void>;
    /** Hears of bytes as they arrive. */
    advance(bytes: number): void;
    /** Hears that no more are awaited. */
    rest(): void;
  };
}

/** The most bytes that a request's body can turn out to have. Refuses one that says it has too many. */
export function largestSizeOf({ headers }: IncomingMessage, rules: BodyRules): number {
  const declared = Number(headers['content-length'] ?? 0);
  if (declared > rules.mostBytes) throw tooLarge(rules);
  return headers['transfer-encoding'] || headers['content-encoding'] ? rules.mostBytes : declared;
}

/** A request's body, which waits unread until there is room for it. */
export async function readBody(request: IncomingMessage, rules: BodyRules): Promise<Buffer> {
  const { room } = rules;
  largestSizeOf(request, rules);
  const declared = Number(request.headers['content-length'] ?? Number.NaN);
  const encoding = request.headers['content-encoding']?.toLowerCase() || 'identity';
  const createDecoder = DECODERS.get(encoding);
  if (!createDecoder && encoding !== 'identity')
    throw rules.refusal(415, 'Content-Encoding must be gzip, deflate or br.');

  const expected = declared >= 0 && !createDecoder ? declared : rules.ordinaryBytes;
  await room?.reserve(expected);
  const decoder = createDecoder?.();
  if (decoder) finished(request, (error) => error && decoder.destroy(error));
  try {
    return await collect(chunksOf(decoder ? request.pipe(decoder) : request, rules), expected, rules);
  } finally {
    room?.rest();
    decoder?.destroy();
    // What is left is discarded, so that its sender hears the answer.
    request.unpipe().resume();
  }
}

async function* chunksOf(source: Readable, { refusal }: BodyRules): AsyncGenerator<Buffer> {
  try {
    yield* source.iterator({ destroyOnReturn: false });
  } catch (error) {
    throw refusal(400, `The body could not be read: ${(error as Error).message}.`);
  }
}

/** Puts each chunk in its place as it arrives: a list of one-byte chunks would take a hundred times their size. */
async function collect(chunks: AsyncIterable<Buffer>, expected: number, rules: BodyRules): Promise<Buffer> {
  const { mostBytes, room } = rules;
  let body: Buffer = Buffer.allocUnsafeSlow(expected);
  let received = 0;
  room?.advance(0);
  try {
    for await (const chunk of chunks) {
      if (received + chunk.length > mostBytes) throw tooLarge(rules);
      if (received + chunk.length > body.length) {
        await room?.reserve(mostBytes);
        body = resized(body, mostBytes);
      }
      received += chunk.copy(body, received);
      room?.advance(chunk.length);
    }
  } catch (error) {
    // The collector would let many of these pile up before it came.
    free(body);
    throw error;
  }
  return received === body.length ? body : resized(body, received);
}

function resized(bytes: Buffer, length: number): Buffer {
  const copy = Buffer.allocUnsafeSlow(length);
  bytes.copy(copy);
  free(bytes);
  return copy;
}

function tooLarge({ refusal, mostBytes }: BodyRules): Error {
  return refusal(413, `The body is over ${mostBytes} bytes.`);
}
