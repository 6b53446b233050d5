import { hash } from 'node:crypto';
import type { Socket } from 'node:net';
import { CompiledQuery, Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { PLANNED_ONCE } from '../batch.js';
import type { Db, Store } from '../store.js';
import { connect, poolConfig, SILENCE_MS } from './postgres-connection.js';

const WRITE_LOCK = 0x6272_6467_01;
const SYNC_LOCK = 0x6272_6467_02;
// Every query is written for an index. While a table grows faster than its statistics, the planner would rather
// read and sort all the rest of a collection for each page.
const PLANNING =
  "select set_config(name, 'off', false) from unnest(array['enable_seqscan', 'enable_bitmapscan', 'jit']) as name";
const HEARTBEAT_MS = 2000;

export interface PostgresOptions {
  /** A connection in use is given up after this much silence. TCP alone waits many minutes. */
  patienceMs?: number | undefined;
  /** How long a frozen replica may hold up the others' writes. */
  silenceMs?: number;
}

export function openPostgresStore(
  url: string,
  { patienceMs, silenceMs = SILENCE_MS }: PostgresOptions = {},
): Store {
  async function openPool(): Promise<pg.Pool> {
    const pool = new pg.Pool({ ...(await poolConfig(url)), max: 8 });
    // A broken connection fails the query that meets it, and the pool replaces it. Unheard, the event ends the process.
    pool.on('error', () => undefined);
    pool.on('connect', (client) => client.on('error', () => undefined));
    pool.on('connect', namePlannedQueries);
    if (patienceMs) dropSilentConnections(pool, patienceMs);
    return pool;
  }
  const setUp = CompiledQuery.raw(`${PLANNING}; set idle_in_transaction_session_timeout = ${silenceMs}`);
  const db: Db = new Kysely({
    dialect: new PostgresDialect({
      pool: openPool,
      onCreateConnection: async (connection) => void (await connection.executeQuery(setUp)),
    }),
  });
  let queue: Promise<unknown> = Promise.resolve();

  /** Held until the commit is visible, which keeps date_added in commit order. */
  async function takeWriteLock(tx: Db): Promise<void> {
    const watch = setInterval(() => endFrozenWriter(db, silenceMs).catch(() => undefined), HEARTBEAT_MS / 2);
    await sql`select pg_advisory_xact_lock(${WRITE_LOCK})`.execute(tx).finally(() => clearInterval(watch));
  }

  return {
    dialect: 'postgres',
    read: db,
    write<T>(work: (tx: Db) => Promise<T>): Promise<T> {
      // Queued here too, so that writers waiting for the lock do not use up the pool.
      const result = queue.then(() =>
        db.transaction().execute(async (tx) => {
          await takeWriteLock(tx);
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

/**
 * The database itself ends a transaction that falls silent between statements. It has no such limit for a client
 * that stops halfway through sending a statement or reading its rows, so those who wait for the lock end that one.
 */
async function endFrozenWriter(db: Db, silenceMs: number): Promise<void> {
  await sql`
    select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
    where locktype = 'advisory' and granted and (classid::bigint << 32 | objid::bigint) = ${WRITE_LOCK}
      and datname = current_database() and state = 'active' and wait_event_type = 'Client'
      and state_change < now() - make_interval(secs => ${silenceMs / 1000})`.execute(db);
}

/** Kysely has no way to name a statement, which is what makes the driver prepare it. */
function namePlannedQueries(client: pg.PoolClient): void {
  const query = client.query.bind(client);
  Object.assign(client, {
    query: (text: string, values: unknown[]) =>
      text.startsWith(PLANNED_ONCE) ? query({ name: hash('sha1', text), text, values }) : query(text, values),
  });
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
  const { client } = await connect(url, { query_timeout: SILENCE_MS });
  client.on('error', onLost);
  let held = false;
  try {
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
