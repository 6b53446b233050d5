import { decodeText } from '../../formats/text.js';

/** A PEM file as OpenSSL wants it, whatever encoding, line ends or indentation it was saved with. */
export function pemText(bytes: Uint8Array): string {
  return decodeText(bytes)
    .split(/[\r\n]+/)
    .map((line) => `${line.trim()}\n`)
    .join('');
}
