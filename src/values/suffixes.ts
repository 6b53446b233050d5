import { domainToASCII } from 'node:url';
import { parse } from 'tldts';

/** Names that resolve somewhere, or are reserved, though no registry lists them. */
const UNLISTED_SUFFIXES = new Set([
  'example',
  'test',
  'invalid',
  'localhost',
  'onion',
  'i2p',
  'bit',
  'bazar',
]);
const INTERNAL_SUFFIXES = new Set(['local', 'internal', 'lan', 'corp', 'localdomain']);

export function hasKnownSuffix(host: string, internalToo: boolean): boolean {
  const top = host.slice(host.lastIndexOf('.') + 1).toLowerCase();
  if (UNLISTED_SUFFIXES.has(top) || (internalToo && INTERNAL_SUFFIXES.has(top))) return true;
  return parse(domainToASCII(host) || host.toLowerCase(), { extractHostname: false }).isIcann === true;
}
