import { DAY } from '../../clock/duration.js';
import type { ConsoleTables } from '../schema/console.js';
import type { Db } from '../store.js';

export type SessionRow = ConsoleTables['console_sessions'];

/** Also clears out old ones. One that has just expired is kept, to know the browser that sends its form late. */
export async function addSession(tx: Db, session: SessionRow, now: number): Promise<void> {
  await tx
    .deleteFrom('console_sessions')
    .where('expires_at', '<=', now - 3 * DAY)
    .execute();
  await tx.insertInto('console_sessions').values(session).execute();
}

export function findSession(db: Db, hash: string): Promise<SessionRow | undefined> {
  return db.selectFrom('console_sessions').selectAll().where('hash', '=', hash).executeTakeFirst();
}

export async function updateSession(tx: Db, hash: string, change: Partial<SessionRow>): Promise<void> {
  await tx.updateTable('console_sessions').set(change).where('hash', '=', hash).execute();
}

export async function deleteSession(tx: Db, hash: string): Promise<void> {
  await tx.deleteFrom('console_sessions').where('hash', '=', hash).execute();
}

export async function deleteSessionsOf(tx: Db, accountId: string): Promise<void> {
  await tx.deleteFrom('console_sessions').where('account_id', '=', accountId).execute();
}
