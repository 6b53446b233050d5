import { z } from 'zod';
import { FULL_CLEARANCE } from '../access/clearance.js';
import type { Clock } from '../clock/clock.js';
import { SECOND } from '../clock/duration.js';
import { UserError } from '../errors/user-error.js';
import { addAccount, type IssuedSecret, rotateToken } from '../operations/accounts.js';
import { listAccounts } from '../store/accounts/accounts.js';
import { type Collection, listCollections } from '../store/collections.js';
import { readManifestPage } from '../store/ledger/page.js';
import { readState, writeState } from '../store/state.js';
import type { Db, Store } from '../store/store.js';

const ADDED_AT = 'serve.first-account';
const SAMPLE_WAIT_MS = 10 * SECOND;

/** Whether the database has no account and never had the first, which an operator may have removed on purpose. */
export async function needsFirstAccount(db: Db): Promise<boolean> {
  return (await readState(db, ADDED_AT, z.number())) === undefined && (await listAccounts(db)).length === 0;
}

/** An operator with every right. Undefined when a replica that started at the same moment has made it. */
export async function addFirstAccount(
  store: Store,
  clock: Clock,
): Promise<(IssuedSecret & { token: string | null }) | undefined> {
  const admin = { name: 'admin', grants: ['*:read,write,manage'], maxTlp: 'red', operator: true } as const;
  try {
    const context = { store, clock, operator: { ...FULL_CLEARANCE, name: '(bridge)' } };
    const account = { ...(await addAccount(context, admin)), ...(await rotateToken(context, admin.name)) };
    await store.write((tx) => writeState(tx, ADDED_AT, clock.now()));
    return account;
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** Waits a little for the sample to be published, so that the first request shows indicators. */
export async function awaitSample(
  db: Db,
  clock: Clock,
  signal: AbortSignal,
): Promise<Collection | undefined> {
  for (const deadline = clock.now() + SAMPLE_WAIT_MS; clock.now() < deadline && !signal.aborted; ) {
    for (const collection of await listCollections(db)) {
      if (collection.exposed && (await hasIndicators(db, collection))) return collection;
    }
    await clock.sleep(50);
  }
  return undefined;
}

async function hasIndicators(db: Db, { key }: Collection): Promise<boolean> {
  const query = {
    collection: key,
    ceiling: 'red',
    defaultTlp: 'red',
    versions: ['last'],
    types: ['indicator'],
  } as const;
  return (await readManifestPage(db, query, { after: 0, limit: 1 })) !== undefined;
}
