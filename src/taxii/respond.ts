import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Request, Response } from 'express';
import { free } from '../memory/buffers.js';

export const TAXII_MEDIA_TYPE = 'application/taxii+json;version=2.1';
export const STIX_MEDIA_TYPE = 'application/stix+json;version=2.1';

const COMPRESSED_FROM_BYTES = 1400;
const compress = promisify(gzip);

export function sendResource(response: Response, resource: object, status = 200): void {
  write(response, status, [JSON.stringify(resource)]);
}

/** Sends a resource given as pieces of JSON text, compressed when it is large and the client asks. It uses them up. */
export async function sendJson(
  request: Request,
  response: Response,
  pieces: readonly (string | Uint8Array)[],
  status = 200,
): Promise<void> {
  const worthIt = request.headers['accept-encoding'] && lengthOf(pieces) >= COMPRESSED_FROM_BYTES;
  if (!worthIt || request.acceptsEncodings('gzip', 'identity') !== 'gzip')
    return write(response, status, pieces);
  const whole = Buffer.concat(
    pieces.map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : piece)),
  );
  const compressed = await compress(whole, { level: 1, chunkSize: 128 * 1024 });
  freeAll([...pieces, whole]);
  response.setHeader('Content-Encoding', 'gzip');
  write(response, status, [compressed]);
}

// Not Express's `send`, which would rewrite the media type that clients compare letter by letter.
function write(response: Response, status: number, pieces: readonly (string | Uint8Array)[]): void {
  response.writeHead(status, {
    'Content-Type': TAXII_MEDIA_TYPE,
    'Content-Length': lengthOf(pieces),
    'Cache-Control': 'no-store',
    'X-Content-Type-Options': 'nosniff',
  });
  response.cork();
  for (const piece of pieces.slice(0, -1)) response.write(piece);
  response.end(pieces.at(-1), () => freeAll(pieces));
}

/** Left to the collector, a stream of pages would start a full collection every few requests. */
function freeAll(pieces: readonly (string | Uint8Array)[]): void {
  for (const piece of pieces) if (typeof piece !== 'string') free(piece);
}

function lengthOf(pieces: readonly (string | Uint8Array)[]): number {
  return pieces.reduce((total, piece) => total + Buffer.byteLength(piece), 0);
}
