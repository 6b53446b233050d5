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
