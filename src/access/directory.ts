import { type Account, accountsRevision, listAccounts } from '../store/accounts/accounts.js';
import { listCollections } from '../store/collections.js';
import type { Store } from '../store/store.js';
import { allowlistOf } from './addresses.js';
import { type Caller, callerOf } from './caller.js';

const FRESH_MS = 1000;

export interface Listing {
  account: Account;
  caller: Caller;
  admits(address: string): boolean;
}

/** The accounts at one moment, indexed by everything that a caller can present. */
export interface Snapshot {
  revision: string;
  bySecretHash: ReadonlyMap<string, { listing: Listing; endsAt: number | null }>;
  byTokenHash: Snapshot['bySecretHash'];
  /** By name in lower case. */
  byName: ReadonlyMap<string, Listing>;
  byCertificate: ReadonlyMap<string, Listing>;
  anonymousRead: boolean;
}

export interface Directory {
  /** At most about a second old. */
  recent(): Snapshot | Promise<Snapshot>;
  /** Holds every change that was committed before the call. */
  latest(): Promise<Snapshot>;
}

/** Keeps accounts in memory, so that a request costs no query. */
export function createDirectory(store: Store): Directory {
  let snapshot: Snapshot | undefined;
  let readAt = 0;
  let running: Promise<Snapshot> | undefined;
  let queued: Promise<Snapshot> | undefined;

  async function read(): Promise<Snapshot> {
    const startedAt = performance.now();
    const revision = await accountsRevision(store.read);
    const accounts = snapshot?.revision === revision ? snapshot : index(await listAccounts(store.read));
    const collections = await listCollections(store.read);
    const anonymousRead = collections.some(({ exposed, settings }) => exposed && settings.anonymousRead);
    snapshot = { ...accounts, revision, anonymousRead };
    readAt = startedAt;
    return snapshot;
  }

  function shared(): Promise<Snapshot> {
    running ??= read().finally(() => {
      running = undefined;
    });
    return running;
  }

  function next(): Promise<Snapshot> {
    queued = undefined;
    return shared();
  }

  return {
    recent: () => (snapshot && performance.now() - readAt < FRESH_MS ? snapshot : shared()),
    latest(): Promise<Snapshot> {
      if (!running) return shared();
      queued ??= running.then(next, next);
      return queued;
    },
  };
}

export function listingOf(account: Account): Listing {
  return { account, caller: callerOf(account), admits: allowlistOf(account.allowlist) };
}

function index(accounts: readonly Account[]): Omit<Snapshot, 'revision' | 'anonymousRead'> {
  const listings = accounts.map(listingOf);
  const byHash = (kind: 'secrets' | 'tokens'): Snapshot['bySecretHash'] =>
    new Map(
      listings.flatMap((listing) =>
        listing.account[kind].map(({ hash, endsAt }) => [hash, { listing, endsAt }]),
      ),
    );
  return {
    byName: new Map(listings.map((listing) => [listing.account.name.toLowerCase(), listing])),
    bySecretHash: byHash('secrets'),
    byTokenHash: byHash('tokens'),
    byCertificate: new Map(
      listings.flatMap((listing) => listing.account.certificates.map((identity) => [identity, listing])),
    ),
  };
}
