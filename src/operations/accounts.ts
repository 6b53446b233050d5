import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  formatGrant,
  parseBlock,
  parseCertificateIdentity,
  parseClaim,
  parseCollectionName,
  parseGrants,
  parseName,
  parseRateLimit,
} from '../access/account-input.js';
import { grantCovers } from '../access/caller.js';
import { encloses } from '../access/clearance.js';
import { UserError } from '../errors/user-error.js';
import { generateSecret, hashSecret } from '../secrets/secret.js';
import type { TlpLevel } from '../stix/tlp.js';
import {
  type Account,
  accountProfile,
  deleteAccount,
  findAccount,
  type Grant,
  listAccounts,
  saveAccount,
} from '../store/accounts/accounts.js';
import { loadContributors, reweighContributor } from '../store/accounts/contributors.js';
import { appendAudit } from '../store/audit/audit.js';
import { type Collection, listCollections } from '../store/collections.js';
import type { Db } from '../store/store.js';
import type { Context, Operator } from './operation.js';
import { requireRole } from './operation.js';

/** What is left out stays as it is. */
export interface AccountChange {
  /** `COLLECTION:read,write,manage`. Each replaces the account's grant for that collection. */
  grants?: readonly string[] | undefined;
  /** Collections, as grants name them, whose grants end. */
  revoke?: readonly string[] | undefined;
  maxTlp?: TlpLevel | undefined;
  operator?: boolean | undefined;
  emptyObjects?: boolean | undefined;
  liveOnly?: boolean | undefined;
  organisation?: string | null | undefined;
  maxConfidence?: number | null | undefined;
  trusted?: boolean | undefined;
  disabled?: boolean | undefined;
  expiresAt?: number | null | undefined;
  rateLimit?: number | null | undefined;
  /** Replaces the list. */
  allowlist?: readonly string[] | undefined;
  /** Replaces the list. */
  certificates?: readonly string[] | undefined;
  sso?: string | null | undefined;
}

/** An account as commands, the console and the audit log show it: with nothing of its secrets. */
export interface AccountView {
  name: string;
  id: string;
  state: 'active' | 'disabled' | 'expired';
  grants: string[];
  maxTlp: TlpLevel;
  operator: boolean;
  emptyObjects: boolean;
  liveOnly: boolean;
  organisation: string | null;
  maxConfidence: number | null;
  trusted: boolean;
  hasListToken: boolean;
  rateLimit: number | null;
  allowlist: string[];
  certificates: string[];
  sso: string | null;
  createdAt: string;
  expiresAt: string | null;
  /** Until when a replaced secret still works. */
  oldSecretEndsAt: string | null;
}

export interface IssuedSecret {
  name: string;
  secret: string;
}

export const BEYOND_OWN =
  'An operator can manage only accounts whose grants and ceiling lie within their own.';

export function viewOf(account: Account, now: number): AccountView {
  const { name, id, maxTlp, operator, emptyObjects, rateLimit, allowlist, certificates, expiresAt } = account;
  const overlapEnd = Math.max(0, ...account.secrets.map(({ endsAt }) => endsAt ?? 0));
  const expired = expiresAt !== null && expiresAt <= now;
  return {
    name,
    id,
    state: account.disabled ? 'disabled' : expired ? 'expired' : 'active',
    grants: account.grants.map(formatGrant),
    maxTlp,
    operator,
    emptyObjects,
    liveOnly: account.liveOnly,
    organisation: account.organisation,
    maxConfidence: account.maxConfidence,
    trusted: account.trusted,
    hasListToken: account.tokens.some(({ endsAt }) => (endsAt ?? Infinity) > now),
    rateLimit,
    allowlist,
    certificates,
    sso: account.sso,
    createdAt: new Date(account.createdAt).toISOString(),
    expiresAt: expiresAt === null ? null : new Date(expiresAt).toISOString(),
    oldSecretEndsAt: overlapEnd > now ? new Date(overlapEnd).toISOString() : null,
  };
}

/** The secret is returned this once; only its hash is stored. */
export function addAccount(
  { store, operator: by, clock }: Context,
  { name, ...change }: AccountChange & { name: string },
): Promise<IssuedSecret> {
  return store.write(async (tx) => {
    const now = clock.now();
    requireRole(by, 'operator', 'Managing accounts');
    const taken = await findAccount(tx, parseName(name));
    if (taken) throw new UserError(`An account named ${taken.name} already exists.`, 'conflict');
    const secret = generateSecret();
    const profile = accountProfile.parse({ secrets: [{ hash: hashSecret(secret), endsAt: null }] });
    const account = await changed(tx, { id: randomUUID(), name, createdAt: now, ...profile }, change);
    await authorise(tx, by, account);
    await saveAccount(tx, account);
    const { id, name: _, createdAt, oldSecretEndsAt, ...settings } = viewOf(account, now);
    await recordChange(tx, 'account-added', account, now, by, { settings });
    return { name, secret };
  });
}

export function changeAccount(
  { store, operator: by, clock }: Context,
  name: string,
  change: AccountChange,
): Promise<AccountView> {
  return store.write(async (tx) => {
    const now = clock.now();
    const before = await managedAccount(tx, by, name);
    const after = await changed(tx, before, change);
    await authorise(tx, by, after);
    if (after.id === by.id && after.disabled)
      throw new UserError('You cannot disable the account that you are signed in with.', 'conflict');
    if (after.id === by.id && (!after.operator || (after.expiresAt ?? Infinity) <= now))
      throw new UserError('That would lock you out. Another operator can do it.', 'conflict');
    const view = viewOf(after, now);
    if (isDeepStrictEqual(before, after)) return view;
    await saveAccount(tx, after);
    if (before.organisation !== after.organisation || before.maxConfidence !== after.maxConfidence)
      await reweighContributor(tx, after.id);
    const changes = Object.entries(viewOf(before, now))
      .map(([field, from]) => [field, { from, to: view[field as keyof AccountView] }] as const)
      .filter(([, { from, to }]) => !isDeepStrictEqual(from, to));
    await recordChange(tx, 'account-changed', after, now, by, { changes: Object.fromEntries(changes) });
    return view;
  });
}

/** Issues a new secret. Every earlier one stops working after `overlapMs` at the latest. `replaces` is a `secretStamp`. */
export function rotateSecret(
  { store, operator: by, clock }: Context,
  name: string,
  overlapMs: number,
  replaces?: string,
): Promise<IssuedSecret & Pick<AccountView, 'oldSecretEndsAt'>> {
  return store.write(async (tx) => {
    const now = clock.now();
    const account = await ownOrManaged(tx, by, name);
    if (replaces !== undefined && replaces !== secretStamp(account))
      throw new UserError('The secret has been rotated since this form was shown.', 'conflict');
    const secret = generateSecret();
    account.secrets = [
      { hash: hashSecret(secret), endsAt: null },
      ...endingBy(account.secrets, now, overlapMs),
    ];
    const { oldSecretEndsAt } = viewOf(account, now);
    await saveAccount(tx, account);
    await recordChange(tx, 'secret-rotated', account, now, by, { oldSecretEndsAt });
    return { name: account.name, secret, oldSecretEndsAt };
  });
}

/** Issues the token for list URLs, or with `revoke` only ends it. Earlier ones stop working after `overlapMs` at the latest. */
export function rotateToken(
  context: Context,
  name: string,
  { overlapMs = 0, revoke = false } = {},
): Promise<{ name: string; token: string | null }> {
  const { store, operator: by, clock } = context;
  return store.write(async (tx) => {
    const now = clock.now();
    const account = await ownOrManaged(tx, by, name);
    const token = revoke ? null : generateSecret();
    account.tokens = [
      ...(token ? [{ hash: hashSecret(token), endsAt: null }] : []),
      ...endingBy(account.tokens, now, overlapMs),
    ];
    await saveAccount(tx, account);
    await recordChange(tx, 'token-rotated', account, now, by, { revoked: revoke });
    return { name: account.name, token };
  });
}

function endingBy(secrets: Account['secrets'], now: number, overlapMs: number): Account['secrets'] {
  return secrets
    .map(({ hash, endsAt }) => ({ hash, endsAt: Math.min(endsAt ?? Infinity, now + overlapMs) }))
    .filter(({ endsAt }) => endsAt > now);
}

/** What the account pushed stays, under its name. A later account of the same name does not own it. */
export function removeAccount({ store, operator, clock }: Context, name: string): Promise<AccountView> {
  return store.write((tx) => removeAccountIn(tx, operator, name, clock.now()));
}

export async function removeAccountIn(tx: Db, by: Operator, name: string, now: number): Promise<AccountView> {
  const account = await managedAccount(tx, by, name);
  if (account.id === by.id)
    throw new UserError('You cannot remove the account that you are signed in with.', 'conflict');
  await deleteAccount(tx, account, now);
  await recordChange(tx, 'account-removed', account, now, by, {});
  return viewOf(account, now);
}

export async function requireAccount(db: Db, name: string): Promise<Account> {
  const account = await findAccount(db, name);
  if (account) return account;
  throw new UserError(`There is no account named ${JSON.stringify(name.slice(0, 200))}.`, 'not-found');
}

async function ownOrManaged(tx: Db, operator: Operator, name: string): Promise<Account> {
  const account = await findAccount(tx, name);
  return account && account.id === operator.id ? account : managedAccount(tx, operator, name);
}

async function managedAccount(tx: Db, operator: Operator, name: string): Promise<Account> {
  requireRole(operator, 'operator', 'Managing accounts');
  const account = await requireAccount(tx, name);
  await authorise(tx, operator, account);
  return account;
}

async function authorise(tx: Db, operator: Operator, account: Account): Promise<void> {
  if (!encloses(operator, account, await listCollections(tx))) throw new UserError(BEYOND_OWN, 'forbidden');
}

async function changed(tx: Db, account: Account, change: AccountChange): Promise<Account> {
  const { maxTlp, operator, emptyObjects, disabled, expiresAt, rateLimit, allowlist, certificates } = change;
  const given = Object.entries({
    grants: changedGrants(account, change, await listCollections(tx)),
    maxTlp,
    operator,
    emptyObjects,
    liveOnly: change.liveOnly,
    organisation: change.organisation && (await spelledAsBefore(tx, account, change.organisation)),
    maxConfidence: change.maxConfidence,
    trusted: change.trusted,
    sso: typeof change.sso === 'string' ? parseClaim(change.sso) : change.sso,
    disabled,
    expiresAt,
    rateLimit: typeof rateLimit === 'number' ? parseRateLimit(rateLimit) : rateLimit,
    allowlist: allowlist && [...new Set(allowlist.map(parseBlock))],
    certificates: certificates && [...new Set(certificates.map(parseCertificateIdentity))],
  }).filter(([, value]) => value !== undefined);
  const after = { ...account, ...accountProfile.parse({ ...account, ...Object.fromEntries(given) }) };

  for (const other of certificates?.length || change.sso ? await listAccounts(tx) : []) {
    if (other.id !== account.id && after.sso && other.sso?.toLowerCase() === after.sso.toLowerCase())
      throw new UserError(`${after.sso} already signs in as ${other.name}.`, 'conflict');
    const shared = other.certificates.find((identity) => after.certificates.includes(identity));
    if (shared && other.id !== account.id) {
      throw new UserError(`The certificate ${shared} already stands for ${other.name}.`, 'conflict');
    }
  }
  return after;
}

/** `ACME Corp.` and `Acme corp` are one organisation, which must not count as two contributors. */
export async function spelledAsBefore(tx: Db, { id }: Pick<Account, 'id'>, given: string): Promise<string> {
  const name = given.replace(/\s+/g, ' ').trim();
  const letters = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  if (letters(name) === '' || name.length > 100 || /\p{Cc}/u.test(name))
    throw new UserError('An organisation needs a name of up to 100 characters.', 'invalid');
  const others = [...(await loadContributors(tx)).values()].filter((other) => other.id !== id);
  return others.find(({ organisation }) => letters(organisation) === letters(name))?.organisation ?? name;
}

function changedGrants(account: Account, change: AccountChange, collections: readonly Collection[]): Grant[] {
  // A collection may be granted by its alias and revoked by its id.
  const resolved = (collection: string): string =>
    collection === '*'
      ? '*'
      : (collections.find((known) => grantCovers({ collection }, known))?.id ?? collection);
  const added = parseGrants(change.grants ?? []);
  const revoked = (change.revoke ?? []).map(parseCollectionName);

  const held = new Set(account.grants.map(({ collection }) => resolved(collection)));
  const absent = revoked.find((collection) => !held.has(resolved(collection)));
  if (absent !== undefined) {
    const grants = account.grants.map(formatGrant).join(' ') || 'none';
    throw new UserError(`${account.name} has no grant for ${absent}. Its grants: ${grants}`, 'not-found');
  }
  const ended = new Set([...revoked, ...added.map(({ collection }) => collection)].map(resolved));
  return [...account.grants.filter(({ collection }) => !ended.has(resolved(collection))), ...added];
}

function recordChange(
  tx: Db,
  action: string,
  account: Account,
  at: number,
  by: Operator,
  what: object,
): Promise<void> {
  const detail = { accountId: account.id, by: by.name, address: by.address, ...what };
  return appendAudit(tx, [{ at, action, account: account.name, collectionId: null, detail }]);
}

/** Changes with the secret, so that reloading the page that shows a new one does not replace it again. */
export function secretStamp(account: Account): string {
  return hashSecret(currentSecret(account)).slice(0, 16);
}

/** The hash of the secret that was issued last. */
export function currentSecret(account: Account | undefined): string {
  return account?.secrets.find(({ endsAt }) => endsAt === null)?.hash ?? '';
}
