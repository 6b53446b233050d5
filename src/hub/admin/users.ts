import { randomUUID } from 'node:crypto';
import { generateSecret, hashSecret } from '../../secrets/secret.js';
import { PERMISSIONS, type Permission } from '../access/caller.js';
import type { HubDb } from '../db/database.js';
import { badRequest, notFound, quote } from '../errors.js';
import { companyRow } from './companies.js';
import { findEnclave } from './enclaves.js';

const BRIDGE_EMAIL = 'bridge@hub.invalid';
/** A process that was killed leaves its secret behind. Nobody knows it any more, and only this many are kept. */
const BRIDGE_SECRETS_KEPT = 100;

export interface Credentials {
  readonly apiKey: string;
  readonly apiSecret: string;
}

export interface Grant {
  /** Its id or name. */
  readonly enclave: string;
  readonly permissions: readonly Permission[];
}

export interface UserListing {
  readonly email: string;
  readonly company: string;
  readonly apiKey: string;
  readonly grants: Grant[];
}

export function addUser(
  db: HubDb,
  email: string,
  options: { company?: string; grants?: readonly Grant[] } = {},
): Credentials {
  if (!/^[^\s@\p{Cc}]{1,128}@[^\s@\p{Cc}]{1,253}$/u.test(email) || email.toLowerCase() === BRIDGE_EMAIL) {
    throw badRequest(`${quote(email)} is not an e-mail address that a user can have.`);
  }
  return db.write(() => {
    if (!insertUser(db, email, options.company)) throw badRequest(`The user ${quote(email)} already exists.`);
    for (const grant of options.grants ?? []) setGrant(db, email, grant);
    return addSecret(db, userRow(db, email));
  });
}

/** Gives the user a new secret. The old one and its token stop working at once. */
export function rotateSecret(db: HubDb, email: string): Credentials {
  return db.write(() => {
    const id = userRow(db, email);
    db.run('DELETE FROM secrets WHERE user_id = @id', { id });
    return addSecret(db, id);
  });
}

export function removeUser(db: HubDb, email: string): void {
  db.run('DELETE FROM users WHERE id = @id', { id: userRow(db, email) });
}

/** Replaces what the user may do in one enclave. No permissions at all removes the grant. */
export function setGrant(db: HubDb, email: string, { enclave, permissions }: Grant): void {
  const key = { user: userRow(db, email), enclave: findEnclave(db, enclave).id };
  if (permissions.length === 0) {
    db.run('DELETE FROM grants WHERE user_id = @user AND enclave_id = @enclave', key);
    return;
  }
  const rights = Object.fromEntries(PERMISSIONS.map((right) => [right, permissions.includes(right)]));
  db.run('REPLACE INTO grants VALUES (@user, @enclave, @read, @create, @update)', { ...key, ...rights });
}

export function listUsers(db: HubDb): UserListing[] {
  const users = db.all<{ id: number; email: string; company: string; apiKey: string }>(
    `SELECT u.id, u.email, c.name AS company, u.api_key AS apiKey
     FROM users u JOIN companies c ON c.id = u.company_id WHERE NOT u.is_bridge ORDER BY u.email`,
  );
  return users.map(({ id, ...user }) => ({
    ...user,
    grants: db
      .all<{ enclave: string } & Record<Permission, number>>(
        `SELECT e.guid AS enclave, can_read AS "read", can_create AS "create", can_update AS "update"
         FROM grants g JOIN enclaves e ON e.id = g.enclave_id WHERE g.user_id = @id`,
        { id },
      )
      .map((row) => ({ enclave: row.enclave, permissions: PERMISSIONS.filter((right) => row[right]) })),
  }));
}

/** Credentials for one run of the built-in bridge. The key is always the same; the secret is never stored. */
export function addBridgeSecret(db: HubDb): Credentials {
  return db.write(() => {
    insertUser(db, BRIDGE_EMAIL, undefined);
    const { id } = db.one<{ id: number }>('SELECT id FROM users WHERE is_bridge');
    db.run(
      `DELETE FROM secrets WHERE id IN
         (SELECT id FROM secrets WHERE user_id = @id ORDER BY token_expires DESC LIMIT -1 OFFSET ${BRIDGE_SECRETS_KEPT})`,
      { id },
    );
    return addSecret(db, id);
  });
}

/** What tells this hub from any other, to the bridge whose database was filled from it. */
export function identityOf(db: HubDb): { key: string | undefined; enclaveIds: string[] } {
  const [key] = db.column<string>('SELECT api_key FROM users WHERE is_bridge');
  return { key, enclaveIds: db.column<string>('SELECT guid FROM enclaves') };
}

export function removeSecret(db: HubDb, apiSecret: string): void {
  db.run('DELETE FROM secrets WHERE secret_hash = @hash', { hash: hashSecret(apiSecret) });
}

function insertUser(db: HubDb, email: string, company: string | undefined): boolean {
  const row = {
    company: companyRow(db, company),
    email,
    key: randomUUID(),
    isBridge: email === BRIDGE_EMAIL,
  };
  const sql = `INSERT OR IGNORE INTO users (company_id, email, api_key, is_bridge)
    VALUES (@company, @email, @key, @isBridge)`;
  return db.run(sql, row) > 0;
}

function addSecret(db: HubDb, id: number): Credentials {
  const apiSecret = generateSecret();
  db.run('INSERT INTO secrets (user_id, secret_hash) VALUES (@id, @hash)', {
    id,
    hash: hashSecret(apiSecret),
  });
  const { apiKey } = db.one<{ apiKey: string }>('SELECT api_key AS apiKey FROM users WHERE id = @id', { id });
  return { apiKey, apiSecret };
}

function userRow(db: HubDb, email: string): number {
  const [id] = db.column<number>('SELECT id FROM users WHERE email = @email AND NOT is_bridge', { email });
  if (id === undefined) throw notFound(`There is no user ${quote(email)}. "hub user list" shows them.`);
  return id;
}
