import type { Socket } from 'node:net';
import { CompiledQuery, Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import type { Db, Store } from '../store.js';

const WRITE_LOCK = 0x6272_6467_01;
const SYNC_LOCK = 0x6272_6467_02;
// Every query is written for an index. While a table grows faster than its statistics, the planner would rather
// read and sort all the rest of a collection for each page.
const PLANNING = CompiledQuery.raw(
  "select set_config(name, 'off', false) from unnest(array['enable_seqscan', 'enable_bitmapscan', 'jit']) as name",
);
const HEARTBEAT_MS = 2000;
const SILENCE_MS = 30_000;

function connectionConfig(url: string): pg.ClientConfig {
  const types = new pg.TypeOverrides();
  // Every stored integer is below 2^53.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  return {
    connectionString: url,
    application_name: 'enclave-bridge',
    connectionTimeoutMillis: 20_000,
    // The system's own delay is two hours, for which a write to a vanished server would hold up all others.
    keepAlive: true,
    keepAliveInitialDelayMillis: SILENCE_MS,
    // A replica that freezes while it holds the write lock must not stop the others for good.
    idle_in_transaction_session_timeout: 60_000,
    types,
  };
}

/** With `patienceMs`, a connection in use is given up after that much silence. TCP alone waits many minutes. */
export function openPostgresStore(url: string, patienceMs?: number): Store {
  const pool = new pg.Pool({ ...connectionConfig(url), max: 8 });
  // A broken connection fails the query that meets it, and the pool replaces it. Unheard, the event ends the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  if (patienceMs) dropSilentConnections(pool, patienceMs);
  const db: Db = new Kysely({
    dialect: new PostgresDialect({
      pool,
      onCreateConnection: async (connection) => void (await connection.executeQuery(PLANNING)),
    }),
  });
  let queue: Promise<unknown> = Promise.resolve();

  return {
    dialect: 'postgres',
    read: db,
    write<T>(work: (tx: Db) => Promise<T>): Promise<T> {
      // Queued here too, so that writers waiting for the lock do not use up the pool.
      const result = queue.then(() =>
        db.transaction().execute(async (tx) => {
          // Held until the commit is visible, which keeps date_added in commit order.
          await sql`select pg_advisory_xact_lock(${WRITE_LOCK})`.execute(tx);
          return work(tx);
        }),
      );
      queue = result.catch(() => undefined);
      return result;
    },
    writeUnordered: (work) => db.transaction().execute(work),
    async close(): Promise<void> {
      await queue;
      await db.destroy();
    },
  };
}

function dropSilentConnections(pool: pg.Pool, patienceMs: number): void {
  const socketOf = (client: pg.PoolClient): Socket =>
    (client as unknown as pg.Client).connection.stream as Socket;
  pool.on('connect', (client) => socketOf(client).on('timeout', () => socketOf(client).destroy()));
  pool.on('acquire', (client) => socketOf(client).setTimeout(patienceMs));
  pool.on('release', (_error, client) => socketOf(client).setTimeout(0));
}

/**
 * Takes the sync lock on a connection of its own. Resolves to what releases it, or to undefined when it is taken.
 * The database frees it when this process dies or falls silent.
 */
export async function lockSession(
  url: string,
  onLost: () => void,
): Promise<(() => Promise<void>) | undefined> {
  const client = new pg.Client({ ...connectionConfig(url), query_timeout: SILENCE_MS });
  client.on('error', onLost);
  let held = false;
  try {
    await client.connect();
    await client.query(`set idle_session_timeout = ${SILENCE_MS}`);
    held = (await client.query('select pg_try_advisory_lock($1) as held', [SYNC_LOCK])).rows[0].held;
  } finally {
    if (!held) await client.end();
  }
  if (!held) return undefined;
  const heartbeat = setInterval(() => client.query('select 1').catch(onLost), HEARTBEAT_MS);
  return () => {
    clearInterval(heartbeat);
    return client.end();
  };
}
