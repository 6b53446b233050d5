import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { TLP_LEVELS } from '../../stix/tlp.js';
import { insertRows, storable } from '../batch.js';
import type { AccessTables } from '../schema/access.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';
import { deleteSessionsOf } from './sessions.js';

export const RIGHTS = ['read', 'write', 'manage'] as const;
export type Right = (typeof RIGHTS)[number];

const grant = z.object({
  /** An id, an alias or `*`, in lower case. */
  collection: z.string(),
  rights: z.array(z.enum(RIGHTS)),
});
export type Grant = z.infer<typeof grant>;

const secrets = z.array(z.object({ hash: z.string(), endsAt: z.number().nullable() })).default([]);

/** Stored as JSON, so a new field needs a default. */
export const accountProfile = z.object({
  grants: z.array(grant).default([]),
  maxTlp: z.enum(TLP_LEVELS).default('red'),
  /** Runs the bridge from the console. */
  operator: z.boolean().default(false),
  /** Is sent `"objects": []` where the standard leaves the property out. */
  emptyObjects: z.boolean().default(false),
  /** Is served no indicator that is revoked or expired. */
  liveOnly: z.boolean().default(false),
  /** Accounts of one organisation count as one contributor. Null makes it its own. */
  organisation: z.string().nullable().default(null),
  /** What it pushes counts for no more than this. */
  maxConfidence: z.number().nullable().default(null),
  /** What it pushes skips review. */
  trusted: z.boolean().default(false),
  disabled: z.boolean().default(false),
  expiresAt: z.number().nullable().default(null),
  /** Requests a minute. Null follows the server's limit, and 0 is none. */
  rateLimit: z.number().nullable().default(null),
  /** CIDR blocks. Empty admits every address. */
  allowlist: z.array(z.string()).default([]),
  /** Client certificates that stand for the account: `sha256:HEX`, `cn:NAME`, `dns:NAME`, `email:ADDRESS`, `uri:URI`. */
  certificates: z.array(z.string()).default([]),
  /** What the identity provider's claim says of the person who may sign in to it. */
  sso: z.string().nullable().default(null),
  /** The current secret has no end; those that it replaced have one. */
  secrets,
  /** The same for the token in list URLs. */
  tokens: secrets,
});

export interface Account extends z.infer<typeof accountProfile> {
  id: string;
  name: string;
  createdAt: number;
}

const REVISION = 'accounts-revision';

/** Differs after every change to any account, or to a source, which contributes as one does. */
export async function accountsRevision(db: Db): Promise<string> {
  return (await readState(db, REVISION, z.string())) ?? '';
}

export function reviseAccounts(tx: Db): Promise<void> {
  return writeState(tx, REVISION, randomUUID());
}

export async function listAccounts(db: Db): Promise<Account[]> {
  const rows = await db.selectFrom('accounts').selectAll().orderBy('name').execute();
  return rows.map(toAccount);
}

/** Names are compared without regard to case. */
export async function findAccount(db: Db, name: string): Promise<Account | undefined> {
  const row = await db
    .selectFrom('accounts')
    .selectAll()
    .where((account) => account(account.fn('lower', ['name']), '=', storable(name).toLowerCase()))
    .executeTakeFirst();
  return row && toAccount(row);
}

export async function saveAccount(tx: Db, { id, name, createdAt, ...profile }: Account): Promise<void> {
  const values = { id, name, created_at: createdAt, profile: JSON.stringify(profile) };
  await tx
    .insertInto('accounts')
    .values(values)
    .onConflict((conflict) => conflict.column('id').doUpdateSet(values))
    .execute();
  // Otherwise enabling it again would revive them.
  if (profile.disabled) await deleteSessionsOf(tx, id);
  await reviseAccounts(tx);
}

export async function deleteAccount(tx: Db, account: Account, now: number): Promise<void> {
  const { id, name, organisation, maxConfidence } = account;
  await insertRows(tx, 'former_accounts', [
    { id, name, organisation, max_confidence: maxConfidence, removed_at: now, purge: null },
  ]);
  await tx.deleteFrom('accounts').where('id', '=', id).execute();
  await tx.deleteFrom('poll_positions').where('account_id', '=', id).execute();
  await deleteSessionsOf(tx, id);
  await reviseAccounts(tx);
}

function toAccount(row: AccessTables['accounts']): Account {
  const profile = accountProfile.parse(JSON.parse(row.profile));
  return { id: row.id, name: row.name, createdAt: row.created_at, ...profile };
}
