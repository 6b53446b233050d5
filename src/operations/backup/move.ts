import { UserError } from '../../errors/user-error.js';
import { openStore, type StoreLocation, sqliteFile } from '../../store/open.js';
import { acquireSyncLock } from '../../store/sync/lock.js';
import { copyToPostgres, type RowCounts, TargetInUseError } from '../../store/transfer/copy.js';
import { markMoved } from '../../store/transfer/moved.js';
import { refuseMissing } from '../missing-database.js';

/** Copies the data dir's database into an empty PostgreSQL database, all or nothing, and then retires it. */
export async function moveToPostgres({ dataDir, databaseUrl }: StoreLocation): Promise<RowCounts> {
  if (!databaseUrl) {
    throw new UserError('Set BRIDGE_DATABASE_URL to the PostgreSQL database to move to.', 'invalid');
  }
  const closers: (() => Promise<void>)[] = [];
  try {
    const source = await openStore({ dataDir }, { onMissing: refuseMissing });
    closers.push(source.close);
    const lock = await acquireSyncLock(source, { dataDir });
    if (!lock) throw new UserError(`An enclave-bridge is running on ${dataDir}. Stop it first.`);
    closers.push(lock.release);
    const target = await openStore({ dataDir, databaseUrl });
    closers.push(target.close);

    // The source's write lock keeps out other commands, whose changes would be left behind.
    return await source.write(async (retired) => {
      await markMoved(retired, Date.now());
      return target.write((tx) => copyToPostgres(sqliteFile(dataDir), tx));
    });
  } catch (error) {
    if (!(error instanceof TargetInUseError)) throw error;
    throw new UserError(
      `The PostgreSQL database is in use already: ${error.message}. Move into a new one, before any server starts on it.`,
    );
  } finally {
    for (const close of closers.reverse()) await close();
  }
}
