import { setTimeout } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import {
  type CompiledQuery,
  type DatabaseConnection,
  DummyDriver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from 'kysely';
import { openSqlite, type SqliteConnection } from '../../sqlite/open.js';
import type { Db, Store } from '../store.js';

const CACHED_STATEMENTS = 500;
const LOCK_WAIT_MS = 120_000;

export interface SqliteOptions {
  /** The thread that answers polls leaves checkpoints, and the large cache, to the thread that writes in bulk. */
  answersPolls?: boolean;
}

export function openSqliteStore(file: string, { answersPolls = false }: SqliteOptions = {}): Store {
  const writer = openSqlite(file);
  writer.pragma('busy_timeout = 0');
  writer.pragma(`cache_size = -${answersPolls ? 2_000 : 64_000}`);
  writer.pragma(`wal_autocheckpoint = ${answersPolls ? 0 : 16_000}`);
  // Cutting back the log after a large POST takes a third of a second.
  if (!answersPolls) writer.pragma(`journal_size_limit = ${128 * 2 ** 20}`);
  const reader = openSqlite(file);
  reader.pragma('query_only = ON');
  // Paging streams through the file, which is quicker with a cache that fits the processor's.
  if (answersPolls) reader.pragma('cache_size = -2000');

  const tx = overConnection(writer);
  let queue: Promise<unknown> = Promise.resolve();

  function write<T>(work: (tx: Db) => Promise<T>): Promise<T> {
    const result = queue.then(async () => {
      await begin(writer);
      try {
        const value = await work(tx);
        writer.exec('commit');
        return value;
      } finally {
        if (writer.inTransaction) writer.exec('rollback');
      }
    });
    queue = result.catch(() => undefined);
    return result;
  }

  return {
    dialect: 'sqlite',
    read: overConnection(reader),
    write,
    writeUnordered: write,
    async close(): Promise<void> {
      await queue;
      reader.close();
      writer.close();
    },
  };
}

/** SQLite's own wait for the write lock would block the thread. */
async function begin(connection: SqliteConnection): Promise<void> {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      connection.exec('begin immediate');
      return;
    } catch (error) {
      const busy = error instanceof Error && 'code' in error && String(error.code).startsWith('SQLITE_BUSY');
      if (!busy || performance.now() > deadline) throw error;
      await setTimeout(2);
    }
  }
}

/** Kysely's own SQLite driver prepares every statement anew, which costs more than most of ours take to run. */
function overConnection(connection: SqliteConnection): Db {
  const statements = new Map<string, Sqlite.Statement>();

  function prepared(sql: string): Sqlite.Statement {
    let statement = statements.get(sql);
    if (!statement) {
      if (statements.size >= CACHED_STATEMENTS) statements.clear();
      statement = connection.prepare(sql);
      statements.set(sql, statement);
    }
    return statement;
  }

  const shared: DatabaseConnection = {
    async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
      const statement = prepared(sql);
      if (statement.reader) return { rows: statement.all(...parameters) as Row[] };
      const { changes, lastInsertRowid } = statement.run(parameters);
      return { rows: [], numAffectedRows: BigInt(changes), insertId: BigInt(lastInsertRowid) };
    },
    streamQuery(): never {
      throw new Error('Read in slices: an open cursor would block the shared connection');
    },
  };

  return new Kysely({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createDriver: () => Object.assign(new DummyDriver(), { acquireConnection: async () => shared }),
      createIntrospector: (db) => new SqliteIntrospector(db),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  });
}
