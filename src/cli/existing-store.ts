import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { type StoreLocation, sqliteFile } from '../store/open.js';
import type { Store } from '../store/store.js';
import { settingsOf, storeLocation, withStore } from './command.js';
import { CommandError, EXIT } from './exit.js';

export function noDatabaseIn(dataDir: string): CommandError {
  return new CommandError(`There is no database in ${dataDir}. Check --data-dir or --config.`, EXIT.usage);
}

/** Opening the store would create one, and a mistyped --data-dir would look like an empty bridge. */
export function checkDatabaseExists({ dataDir, databaseUrl }: StoreLocation): void {
  if (!databaseUrl && !existsSync(sqliteFile(dataDir))) throw noDatabaseIn(dataDir);
}

export function withExistingStore<T>(command: Command, work: (store: Store) => Promise<T>): Promise<T> {
  checkDatabaseExists(storeLocation(settingsOf(command)));
  return withStore(command, work);
}
