import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import express, { type Request, type Response } from 'express';
import pLimit, { type LimitFunction } from 'p-limit';
import { MAX_BODY_BYTES } from '../push/envelope.js';
import { TaxiiError } from './errors.js';

const LARGE_BYTES = 2 * 2 ** 20;
const LARGE_UPLOADS_AT_ONCE = 3;
const SMALL_UPLOADS_AT_ONCE = 8;

const parseBody = promisify(express.raw({ type: () => true, limit: MAX_BODY_BYTES }));

/**
 * Bounds the memory that POSTs take. A body waits, unread, for its turn. An account uploads one large body at a
 * time, so that one slow partner cannot hold every place, and large bodies are taken in one after another.
 */
export class Uploads {
  readonly #accounts = new Map<string, { small: LimitFunction; large: LimitFunction }>();
  readonly #receiving = pLimit(LARGE_UPLOADS_AT_ONCE);
  readonly #taking = pLimit(1);

  async receive<Result>(
    accountId: string,
    request: Request,
    response: Response,
    take: (body: Buffer) => Promise<Result>,
  ): Promise<Result> {
    const declared = Number(request.headers['content-length'] ?? Number.NaN);
    if (declared > MAX_BODY_BYTES) throw tooLarge();
    const account = this.#accounts.get(accountId) ?? {
      small: pLimit(SMALL_UPLOADS_AT_ONCE),
      large: pLimit(1),
    };
    this.#accounts.set(accountId, account);

    const plain = declared >= 0 && !request.headers['content-encoding'];
    const work = async (): Promise<Result> => {
      const body = plain ? await readPlainBody(request, declared) : await readBody(request, response);
      return body.length > LARGE_BYTES ? this.#taking(take, body) : take(body);
    };
    return plain && declared <= LARGE_BYTES
      ? account.small(work)
      : account.large(() => this.#receiving(work));
  }
}

/** Puts each chunk in its place as it arrives: joining 64 MiB at the end would hold up the polls. */
async function readPlainBody(request: Request, length: number): Promise<Buffer> {
  const body = Buffer.alloc(length);
  let received = 0;
  try {
    for await (const chunk of request as AsyncIterable<Buffer>) received += chunk.copy(body, received);
  } catch (error) {
    throw unreadable(error);
  }
  return body;
}

async function readBody(request: Request, response: Response): Promise<Buffer> {
  // The parser would wait for ever for the rest of a compressed body that is cut off.
  const arrival = finished(request).catch((error: Error) => {
    throw Object.assign(error, { status: 400 });
  });
  try {
    const parsing = parseBody(request, response);
    await Promise.race([parsing, arrival.then(() => parsing)]);
  } catch (error) {
    const status = error instanceof Error && 'status' in error ? error.status : undefined;
    if (status === 413) throw tooLarge();
    if (status === 415) throw new TaxiiError(415, 'Content-Encoding must be gzip, deflate or br.');
    if (status === 400) throw unreadable(error);
    throw error;
  }
  const body: unknown = request.body;
  request.body = undefined;
  return Buffer.isBuffer(body) ? body : Buffer.alloc(0);
}

function unreadable(error: unknown): TaxiiError {
  return new TaxiiError(400, `The body could not be read: ${(error as Error).message}.`);
}

function tooLarge(): TaxiiError {
  return new TaxiiError(
    413,
    `The body is over ${MAX_BODY_BYTES} bytes. Send the objects in several envelopes.`,
  );
}
