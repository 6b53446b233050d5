const HANDED_OVER_FROM_BYTES = 2 ** 16;

/** A large body moves to the other thread rather than being copied. A small one may share its memory. */
export function handedOver(body: Uint8Array<ArrayBuffer> | undefined): ArrayBuffer[] {
  return body && body.length >= HANDED_OVER_FROM_BYTES && body.length === body.buffer.byteLength
    ? [body.buffer]
    : [];
}
