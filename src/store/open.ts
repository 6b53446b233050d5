import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeServer, unfitness } from './drivers/postgres-server.js';
import { openSqliteStore, type SqliteOptions } from './drivers/sqlite.js';
import { migrate } from './migrate.js';
import { MIGRATIONS } from './schema/migrations.js';
import type { Store } from './store.js';
import { checkNotMoved } from './transfer/moved.js';

const REQUEST_PATIENCE_MS = 60_000;

export interface StoreLocation {
  dataDir: string;
  /** PostgreSQL. Unset means SQLite in the data dir. */
  databaseUrl?: string | undefined;
}

export interface OpenOptions extends SqliteOptions {
  /** Called before a new database is made. It may throw, which leaves nothing behind. */
  onMissing?(location: StoreLocation): void;
}

export function sqliteFile(dataDir: string): string {
  return join(dataDir, 'bridge.db');
}

/** Opens the database, creating it or bringing it up to date. */
export async function openStore(location: StoreLocation, options: OpenOptions = {}): Promise<Store> {
  const { dataDir, databaseUrl } = location;
  if (!databaseUrl && !existsSync(sqliteFile(dataDir))) options.onMissing?.(location);
  const store = databaseUrl
    ? (await import('./drivers/postgres.js')).openPostgresStore(databaseUrl, {
        patienceMs: options.answersPolls ? REQUEST_PATIENCE_MS : undefined,
      })
    : openSqliteStore(sqliteFile(dataDir), options);
  try {
    const server = databaseUrl && (await describeServer(store.read));
    // One that is unfit but already holds data still opens, and the server and the doctor say what is wrong.
    if (server && !server.hasTables) {
      const reason = unfitness(server);
      if (reason) throw new Error(reason);
      options.onMissing?.(location);
    }
    await migrate(store, MIGRATIONS);
    await checkNotMoved(store.read);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
