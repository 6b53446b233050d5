import type { TlpLevel } from '../stix/tlp.js';
import type { Account, Grant, Right } from '../store/accounts/accounts.js';
import type { Collection } from '../store/collections.js';

export type Granted = Readonly<Record<Right, boolean>>;

export interface Rights extends Granted {
  /** Whether the caller may know that the collection exists: a grant names it, even one that gives no right. */
  readonly listed: boolean;
}

/** Who sent a request. Never changed: a changed account is a new `Caller`. */
export interface Caller {
  /** A UUID that stays the same across restarts. It owns what the caller pushes. */
  readonly id: string;
  readonly name: string;
  readonly anonymous: boolean;
  readonly maxTlp: TlpLevel;
  /** Wants `"objects": []` where the standard leaves the property out. */
  readonly emptyObjects: boolean;
  /** Would take a revoked or expired indicator for a live one, and so is served none. */
  readonly liveOnly: boolean;
  readonly operator: boolean;
  /** Requests a minute. Null follows the server's limit, and 0 is none. */
  readonly rateLimit: number | null;
  readonly grants: readonly Grant[];
  /** For a user of the service, in place of grants: their rights by enclave id. */
  readonly enclaves?: ReadonlyMap<string, Granted>;
}

const NO_RIGHTS: Granted = { read: false, write: false, manage: false };

export function callerOf(account: Account): Caller {
  const { id, name, maxTlp, emptyObjects, liveOnly, operator, rateLimit, grants } = account;
  return { id, name, anonymous: false, maxTlp, emptyObjects, liveOnly, operator, rateLimit, grants };
}

export function anonymousCaller(maxTlp: TlpLevel): Caller {
  return {
    id: '00000000-0000-4000-8000-000000000000',
    name: '(anonymous)',
    anonymous: true,
    maxTlp,
    emptyObjects: false,
    liveOnly: false,
    operator: false,
    rateLimit: null,
    grants: [],
  };
}

/** What the caller was granted, cut down to what the bridge itself may do upstream. */
export function rightsIn(caller: Caller, collection: Collection): Rights {
  const granted = collection.exposed ? grantedIn(caller, collection) : undefined;
  if (!granted) return { ...NO_RIGHTS, listed: false };
  const write =
    granted.write && collection.kind !== 'view' && collection.upstream.create && !collection.settings.source;
  const read = granted.read && collection.upstream.read;
  return { read, write, manage: write && granted.manage, listed: true };
}

function grantedIn(caller: Caller, collection: Collection): Granted | undefined {
  // Accounts gain nothing from `anonymousRead`: they would read it under their own, higher ceiling.
  if (caller.anonymous) return collection.settings.anonymousRead ? { ...NO_RIGHTS, read: true } : undefined;
  if (caller.enclaves) return caller.enclaves.get(collection.enclaveId ?? '');

  let granted: Record<Right, boolean> | undefined;
  for (const grant of caller.grants) {
    if (!grantCovers(grant, collection)) continue;
    granted ??= { ...NO_RIGHTS };
    for (const right of grant.rights) granted[right] = true;
  }
  return granted;
}

export function grantCovers(
  { collection: named }: Pick<Grant, 'collection'>,
  collection: Collection,
): boolean {
  return named === '*' || named === collection.id || named === collection.alias.toLowerCase();
}

/** The collections in which the caller has some right, as its grants name them, or by their enclaves' ids. */
export function grantedCollections({ grants, enclaves }: Pick<Caller, 'grants' | 'enclaves'>): string[] {
  if (enclaves) return [...enclaves].flatMap(([id, { read, write }]) => (read || write ? id : []));
  return grants.flatMap(({ collection, rights }) => (rights.length > 0 ? collection : []));
}
