import { type TlpLevel, tlpRank } from '../stix/tlp.js';
import type { Grant, Right } from '../store/accounts/accounts.js';
import type { Collection } from '../store/collections.js';
import { isWithinCeiling } from '../store/ledger/gate.js';
import { type Caller, grantCovers } from './caller.js';

/** The grants and ceiling under which someone looks at the bridge's data. */
export type Clearance = Pick<Caller, 'grants' | 'maxTlp'> & Partial<Pick<Caller, 'operator' | 'liveOnly'>>;

/** Each may do all that those before it may, within its own grants and ceiling. */
export const CONSOLE_ROLES = ['member', 'reviewer', 'operator'] as const;
export type ConsoleRole = (typeof CONSOLE_ROLES)[number];

/** That of whoever can open the database. */
export const FULL_CLEARANCE: Clearance = {
  maxTlp: 'red',
  grants: [{ collection: '*', rights: ['read', 'write', 'manage'] }],
};

/** Only an account can be less than an operator: whoever runs a command has none, and can open the database. */
export function isOperator({ operator }: Clearance): boolean {
  return operator !== false;
}

export function holdsRight(clearance: Clearance, collection: Collection, right: Right): boolean {
  return holds(clearance, collection.id, right, [collection]);
}

export function roleOf(clearance: Clearance): ConsoleRole {
  if (isOperator(clearance)) return 'operator';
  return clearance.grants.some(({ rights }) => rights.includes('manage')) ? 'reviewer' : 'member';
}

export function hasRole(clearance: Clearance, least: ConsoleRole): boolean {
  return CONSOLE_ROLES.indexOf(roleOf(clearance)) >= CONSOLE_ROLES.indexOf(least);
}

/** An operator can look into a collection that has stopped being served. Anyone else reads what TAXII would serve them. */
export function mayRead(clearance: Clearance, collection: Collection): boolean {
  const isOpen = isOperator(clearance) || (collection.exposed && collection.upstream.read);
  return isOpen && holdsRight(clearance, collection, 'read');
}

export function mayManage(clearance: Clearance, collection: Collection): boolean {
  const isOpen = isOperator(clearance) || collection.exposed;
  return isOpen && holdsRight(clearance, collection, 'manage');
}

export function maySee(
  clearance: Clearance,
  collection: Collection,
  version: { gate: number; withheld?: boolean },
): boolean {
  return (
    (isOperator(clearance) || !version.withheld) &&
    mayRead(clearance, collection) &&
    isWithinCeiling(version, clearance.maxTlp, collection.settings.defaultTlp)
  );
}

/**
 * Text with no marking of its own, such as the service's reason for a refusal, may quote anything. It counts as
 * TLP:RED in its collection, or in every collection when it belongs to none.
 */
export function maySeeUnmarked(clearance: Clearance, collection?: Collection): boolean {
  if (clearance.maxTlp !== 'red') return false;
  return collection ? mayRead(clearance, collection) : holds(clearance, '*', 'read', []);
}

/** Whether it may know all that the bridge does: who did what, and what was never served. */
export function overseesAll(clearance: Clearance): boolean {
  return isOperator(clearance) && maySeeUnmarked(clearance);
}

/** Whoever issues an account's secret can use it, so the account must reach no further than they do. */
export function encloses(own: Clearance, other: Clearance, collections: readonly Collection[]): boolean {
  const isHeld = ({ collection, rights }: Grant): boolean =>
    rights.every((right) => holds(own, collection, right, collections));
  return tlpRank(other.maxTlp) <= tlpRank(own.maxTlp) && other.grants.every(isHeld);
}

export function lowerCeiling(a: TlpLevel, b: TlpLevel): TlpLevel {
  return tlpRank(a) <= tlpRank(b) ? a : b;
}

function holds(
  { grants }: Clearance,
  name: string,
  right: Right,
  collections: readonly Collection[],
): boolean {
  const named =
    name === '*' ? undefined : collections.find((each) => grantCovers({ collection: name }, each));
  return grants.some(
    (grant) =>
      grant.rights.includes(right) &&
      (named ? grantCovers(grant, named) : ['*', name].includes(grant.collection)),
  );
}
