import type { SqliteConnection } from '../../sqlite/open.js';
import { initialSchema } from './0001-initial.js';
import { coveringIndexes } from './0002-covering-indexes.js';
import { lookupIndexes } from './0003-lookup-indexes.js';
import { auditLog } from './0004-audit.js';
import { changeLog } from './0005-changes.js';

/** Append only: a database's `user_version` counts the entries that it has had. */
const MIGRATIONS: readonly string[] = [initialSchema, coveringIndexes, lookupIndexes, auditLog, changeLog];

export function migrate(connection: SqliteConnection): void {
  const version = (): number => Number(connection.pragma('user_version', { simple: true }));
  if (version() === MIGRATIONS.length) return;
  connection
    .transaction(() => {
      // Read again under the lock, since a command and the server may start together.
      const applied = version();
      if (applied > MIGRATIONS.length) {
        throw new Error(
          `${connection.name} was written by a newer release of enclave-bridge; upgrade to open it`,
        );
      }
      for (const migration of MIGRATIONS.slice(applied)) connection.exec(migration);
      connection.pragma(`user_version = ${MIGRATIONS.length}`);
    })
    .immediate();
}
