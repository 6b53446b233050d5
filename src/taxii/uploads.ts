import type { Request } from 'express';
import { ORDINARY_BYTES, type Room } from '../access/room.js';
import { readBody } from '../http/request-body.js';
import { MAX_BODY_BYTES } from '../intake/envelope.js';
import { TaxiiError } from './errors.js';

/** A POST's body, which waits unread until there is room for it. */
export function receiveBody(request: Request, room: Room): Promise<Buffer> {
  return readBody(request, {
    mostBytes: MAX_BODY_BYTES,
    ordinaryBytes: ORDINARY_BYTES,
    room,
    refusal: (status, message) =>
      new TaxiiError(status, status === 413 ? `${message} Send the objects in several envelopes.` : message),
  });
}

/** The body of a call that is no part of TAXII. `expected` shows what to send. */
export async function receiveJson(
  request: Request,
  room: Room,
  mostBytes: number,
  expected: string,
): Promise<unknown> {
  const refusal = (status: number, message: string): Error => new TaxiiError(status, message);
  const bytes = await readBody(request, { mostBytes, ordinaryBytes: ORDINARY_BYTES, room, refusal });
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new TaxiiError(400, `The body is not valid JSON. ${expected}`);
  }
}
