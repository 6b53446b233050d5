import type { Kysely } from 'kysely';
import type { Dialect } from './schema/migration.js';
import type { Tables } from './schema/tables.js';

export type Db = Kysely<Tables>;

export interface Store {
  readonly dialect: Dialect;
  /** Sees committed data only, and never waits for a writer. */
  readonly read: Db;
  /**
   * Runs `work` in a transaction that is on disk when the promise resolves. One runs at a time across all
   * threads, processes and replicas, so reading and then writing inside it is safe. Calls do not nest.
   */
  write<T>(work: (tx: Db) => Promise<T>): Promise<T>;
  /** A transaction that may run beside others: for audit entries and counters, never for the ledger. */
  writeUnordered<T>(work: (tx: Db) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
