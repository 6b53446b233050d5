import { UserError } from '../errors/user-error.js';
import { type Grant, RIGHTS } from '../store/accounts/accounts.js';
import { canonicalBlock } from './addresses.js';
import { canonicalIdentity } from './certificates.js';

function invalid(text: string, what: string, advice: string): never {
  throw new UserError(`${JSON.stringify(text.slice(0, 200))} is not ${what}. ${advice}`, 'invalid');
}

/** No colon, which would end the name in Basic authentication; ASCII, which every client encodes alike. */
export function parseName(text: string): string {
  if (/^[a-z\d][\w.@+-]{0,127}$/i.test(text)) return text;
  return invalid(
    text,
    'an account name',
    'Use up to 128 letters, digits and . _ - @ +, starting with a letter or digit.',
  );
}

export function parseCollectionName(text: string): string {
  const name = text.trim().toLowerCase();
  if (/^(?:\*|[^\s\p{Cc}*,:/'"]{1,200})$/u.test(name)) return name;
  return invalid(text, 'a collection', 'Give its id, its alias or *.');
}

/** Reads `COLLECTION:read,write,manage`. `manage` includes `write`, and `none` only lists the collection. */
function parseGrant(text: string): Grant {
  const colon = text.lastIndexOf(':');
  const words = text
    .slice(colon + 1)
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (colon < 1 || words.length === 0)
    return invalid(text, 'a grant', "Write COLLECTION:RIGHTS, as in '*:read,write'.");
  const unknown = words.find((word) => words.join() !== 'none' && !RIGHTS.some((right) => right === word));
  if (unknown !== undefined) return invalid(unknown, 'a right', `The rights are ${RIGHTS.join(', ')}.`);
  if (words.includes('manage')) words.push('write');
  return {
    collection: parseCollectionName(text.slice(0, colon)),
    rights: RIGHTS.filter((right) => words.includes(right)),
  };
}

/** One grant per collection, with the rights of all that name it. */
export function parseGrants(texts: readonly string[]): Grant[] {
  const merged = new Map<string, Grant>();
  for (const { collection, rights } of texts.map(parseGrant)) {
    const all = [...rights, ...(merged.get(collection)?.rights ?? [])];
    merged.set(collection, { collection, rights: RIGHTS.filter((right) => all.includes(right)) });
  }
  return [...merged.values()];
}

export function formatGrant({ collection, rights }: Grant): string {
  return `${collection}:${rights.join(',') || 'none'}`;
}

export function parseBlock(text: string): string {
  return (
    canonicalBlock(text) ??
    invalid(text, 'an address or CIDR block', 'Write it like 192.0.2.0/24 or 2001:db8::1.')
  );
}

export function parseCertificateIdentity(text: string): string {
  return (
    canonicalIdentity(text) ??
    invalid(text, 'a certificate', 'Give sha256:FINGERPRINT, cn:NAME, dns:NAME, email:ADDRESS or uri:URI.')
  );
}

export function parseRateLimit(limit: number): number {
  if (Number.isSafeInteger(limit) && limit >= 0) return limit;
  return invalid(
    String(limit),
    'a rate limit',
    'Give a whole number of requests a minute, or 0 for no limit.',
  );
}

export function parseClaim(text: string): string {
  if (/^\P{Cc}{1,255}$/u.test(text.trim())) return text.trim();
  return invalid(
    text,
    'the value of a claim',
    'Give what the identity provider calls the person, such as an email address.',
  );
}
