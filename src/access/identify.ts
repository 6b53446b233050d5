import { hashSecret } from '../secrets/secret.js';
import { listAccounts } from '../store/accounts/accounts.js';
import type { Db } from '../store/store.js';
import type { Caller } from './caller.js';
import type { PresentedCertificate } from './certificates.js';
import type { Credentials } from './credentials.js';
import type { Listing, Snapshot } from './directory.js';
import { listingOf } from './directory.js';

export interface Failure {
  /** For the audit log. */
  reason: string;
  /** For the caller. It says more than "wrong" only to one who proved to hold the account's credentials. */
  message: string;
  account?: string | undefined;
}

export type Identification = { caller: Caller } | Failure;

const WRONG_CREDENTIALS = 'The name or secret is wrong.';

export function identifyBySecret(
  snapshot: Snapshot,
  { name, secret }: Credentials,
  address: string,
  now: number,
): Identification {
  // The lookup is by hash, so its timing says nothing about any secret.
  const held = snapshot.bySecretHash.get(hashSecret(secret));
  const named = name === '' ? held?.listing : snapshot.byName.get(name.toLowerCase());
  if (!named) {
    // Told apart so that an account's secret is never tried at the service.
    const reason = held ? 'wrong-name' : 'unknown-account';
    return { reason, message: WRONG_CREDENTIALS, account: held?.listing.account.name };
  }
  const account = named.account.name;
  if (held?.listing !== named) return { reason: 'wrong-secret', message: WRONG_CREDENTIALS, account };
  if (held.endsAt !== null && held.endsAt <= now) {
    return { reason: 'replaced-secret', message: 'This secret was replaced by a newer one.', account };
  }
  return identifyListed(named, address, now);
}

export function identifyByToken(
  snapshot: Snapshot,
  token: string,
  address: string,
  now: number,
): Identification {
  const held = snapshot.byTokenHash.get(hashSecret(token));
  if (held && (held.endsAt ?? Number.POSITIVE_INFINITY) > now)
    return identifyListed(held.listing, address, now);
  return {
    reason: 'wrong-token',
    message: 'The token is wrong, or was replaced.',
    account: held?.listing.account.name,
  };
}

export function identifyByCertificate(
  snapshot: Snapshot,
  { identities, validFrom, validTo }: PresentedCertificate,
  address: string,
  now: number,
): Identification {
  const listing = identities.map((identity) => snapshot.byCertificate.get(identity)).find(Boolean);
  if (!listing) {
    return {
      reason: 'unknown-certificate',
      message: `No account has the client certificate ${identities[0]}.`,
    };
  }
  if (now < validFrom || now > validTo) {
    const message = 'The client certificate has expired or is not valid yet.';
    return { reason: 'expired-certificate', message, account: listing.account.name };
  }
  return identifyListed(listing, address, now);
}

/** `claims` are what an identity provider has signed. `claim` in the result is the account's own spelling. */
export async function identifyByClaim(
  db: Db,
  name: string,
  claims: Readonly<Record<string, unknown>>,
  address: string,
  now: number,
): Promise<{ caller: Caller; claim: string } | Failure> {
  const value = claims[name];
  if (typeof value !== 'string' || value === '')
    return { reason: 'sso-no-claim', message: `The identity provider sent no claim named ${name}.` };
  // Many providers let anyone enter any address.
  if (name === 'email' && String(claims.email_verified) !== 'true')
    return { reason: 'sso-unverified', message: `The identity provider has not verified ${value}.` };
  // ASCII alone: the Kelvin sign in another's address would pass for a k.
  const folded = (text: string): string =>
    name === 'email' ? text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : text;
  const account = (await listAccounts(db)).find(({ sso }) => sso !== null && folded(sso) === folded(value));
  if (!account?.sso)
    return {
      reason: 'sso-unknown',
      message: `No account belongs to ${value}. An operator can link one to it.`,
    };
  const identification = identifyListed(listingOf(account), address, now);
  return 'caller' in identification ? { ...identification, claim: account.sso } : identification;
}

/** Whether an account may be used now and from this address. */
export function identifyListed(
  { account, caller, admits }: Listing,
  address: string,
  now: number,
): Identification {
  const refuse = (reason: string, message: string): Failure => ({ reason, message, account: account.name });
  if (account.disabled) return refuse('disabled', 'The account is disabled.');
  if (account.expiresAt !== null && account.expiresAt <= now)
    return refuse('expired', 'The account has expired.');
  if (!admits(address)) return refuse('address-not-allowed', `The account may not be used from ${address}.`);
  return { caller };
}
