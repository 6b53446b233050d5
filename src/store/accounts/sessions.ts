import type { ConsoleTables } from '../schema/console.js';
import type { Db } from '../store.js';

export type SessionRow = ConsoleTables['console_sessions'];

/** Also clears out those that have expired. */
export async function addSession(tx: Db, session: SessionRow, now: number): Promise<void> {
  await tx.deleteFrom('console_sessions').where('expires_at', '<=', now).execute();
  await tx.insertInto('console_sessions').values(session).execute();
}

export function findSession(db: Db, hash: string): Promise<SessionRow | undefined> {
  return db.selectFrom('console_sessions').selectAll().where('hash', '=', hash).executeTakeFirst();
}

export async function deleteSession(tx: Db, hash: string): Promise<void> {
  await tx.deleteFrom('console_sessions').where('hash', '=', hash).execute();
}

export async function deleteSessionsOf(tx: Db, accountId: string): Promise<void> {
  await tx.deleteFrom('console_sessions').where('account_id', '=', accountId).execute();
}
