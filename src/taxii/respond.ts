import { createGzip } from 'node:zlib';
import type { Request, Response } from 'express';
import type { Pieces, Room } from '../access/room.js';
import { free } from '../http/buffers.js';

export const TAXII_MEDIA_TYPE = 'application/taxii+json;version=2.1';
export const STIX_MEDIA_TYPE = 'application/stix+json;version=2.1';

const COMPRESSED_FROM_BYTES = 1400;

/** For a resource that is always small. */
export function sendResource(response: Response, resource: object, status = 200): void {
  const json = JSON.stringify(resource);
  writeHead(response, status, [json]);
  response.end(json);
}

/** Sends a resource given as pieces of JSON text, compressed when it is large and the client asks. It uses them up. */
export async function sendJson(
  request: Request,
  response: Response,
  room: Room,
  pieces: Pieces,
  status = 200,
  type = TAXII_MEDIA_TYPE,
): Promise<void> {
  const isGzip = wantsGzip(request, lengthOf(pieces));
  const body = isGzip ? await compress(pieces) : pieces;
  if (isGzip) for (const piece of pieces) if (typeof piece !== 'string') free(piece);
  await sendPieces(response, room, body, { status, type, isGzip });
}

export function sendPieces(
  response: Response,
  room: Room,
  pieces: Pieces,
  { status = 200, type = TAXII_MEDIA_TYPE, isGzip = false, isShared = false },
): Promise<void> {
  if (isGzip) response.setHeader('Content-Encoding', 'gzip');
  writeHead(response, status, pieces, type);
  return room.send(pieces, isShared);
}

export function wantsGzip(request: Request, bytes: number): boolean {
  const isWorthIt = request.headers['accept-encoding'] !== undefined && bytes >= COMPRESSED_FROM_BYTES;
  return isWorthIt && request.acceptsEncodings('gzip', 'identity') === 'gzip';
}

export function compress(pieces: Pieces): Promise<Buffer[]> {
  const gzip = createGzip({ level: 1, chunkSize: 128 * 1024 });
  for (const piece of pieces) gzip.write(piece);
  return gzip.end().toArray();
}

// Not Express's `send`, which would rewrite the media type that clients compare letter by letter.
function writeHead(response: Response, status: number, pieces: Pieces, type = TAXII_MEDIA_TYPE): void {
  response.writeHead(status, {
    'Content-Type': type,
    'Content-Length': lengthOf(pieces),
    'Cache-Control': 'no-store',
    'X-Content-Type-Options': 'nosniff',
  });
}

export function lengthOf(pieces: Pieces): number {
  return pieces.reduce((total, piece) => total + Buffer.byteLength(piece), 0);
}
