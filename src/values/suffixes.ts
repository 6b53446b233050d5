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
  const ascii = (/[^ -~]/.test(host) && domainToASCII(host)) || host.toLowerCase();
  return parse(ascii, { extractHostname: false }).isIcann === true;
}

const WITH_PRIVATE = { allowPrivateDomains: true, extractHostname: false };

/** What a name is registered under: `co.uk`, or a host's own suffix such as `pages.dev`. */
export function publicSuffixOf(name: string): string {
  return parse(name, WITH_PRIVATE).publicSuffix ?? '';
}

/** Whether unrelated owners hold the names beneath it. */
export function isPublicSuffix(name: string): boolean {
  const { publicSuffix, isPrivate } = parse(`any-label.${name}`, WITH_PRIVATE);
  if (publicSuffix !== name) return publicSuffix === `any-label.${name}`;
  // A rule such as `*.compute-1.amazonaws.com` makes a suffix of each customer's own server.
  const sibling = name.replace(/^[^.]*/, 'any-label');
  return !isPrivate || publicSuffixOf(sibling) !== sibling;
}

/** The name that one owner registered: `example.co.uk` for any host beneath it. */
export function registeredNameOf(host: string): string {
  return parse(host.toLowerCase(), WITH_PRIVATE).domain ?? host.toLowerCase();
}
