import { execFile, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { makeFolder } from './scratch.js';

const run = promisify(execFile);
const DEBIAN = '/usr/lib/postgresql';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A folder with these files, and the options that run a program there. PostgreSQL and PgBouncer refuse to run as root. */
async function homeWith(files) {
  const folder = makeFolder();
  const options = { cwd: folder.path };
  for (const [name, text] of Object.entries(files))
    writeFileSync(join(folder.path, name), text, { mode: 0o600 });
  if (process.getuid?.() === 0) {
    options.uid = Number((await run('id', ['-u', 'postgres'])).stdout);
    options.gid = Number((await run('id', ['-g', 'postgres'])).stdout);
    for (const name of ['.', ...Object.keys(files)])
      chownSync(join(folder.path, name), options.uid, options.gid);
  }
  return { folder, options };
}

/**
 * A new PostgreSQL server on loopback, from Debian's package or the PATH. It skips fsync unless `durable`, and
 * offers TLS when given `tls`, a `{ cert, key }`.
 */
export async function startPostgres({ durable = false, tls = undefined } = {}) {
  const version = existsSync(DEBIAN) && readdirSync(DEBIAN).sort((a, b) => b - a)[0];
  const { folder, options } = await homeWith(tls ? { cert: tls.cert, key: tls.key } : {});
  const ssl = tls ? `-l -c ssl_cert_file=${folder.path}/cert -c ssl_key_file=${folder.path}/key` : '';
  const tool = (name, ...args) =>
    run(
      version ? join(DEBIAN, version, 'bin', name) : name,
      ['-D', join(folder.path, 'data'), ...args],
      options,
    );

  const port = await freePort();
  const flags = `-h 127.0.0.1 -p ${port} -k ${folder.path} -c fsync=${durable} -c max_connections=200 ${ssl}`;
  const start = () => tool('pg_ctl', '-w', '-l', join(folder.path, 'log'), '-o', flags, 'start');
  const stop = () => tool('pg_ctl', '-w', '-m', 'immediate', 'stop');
  await tool('initdb', '-U', 'bridge', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync');
  await start();
  return {
    url: `postgres://bridge@127.0.0.1:${port}/postgres`,
    /** Ends it without a checkpoint, as a crash would, and starts it again after `meanwhile`. */
    restart: (meanwhile?) => stop().then(meanwhile).finally(start),
    close: () => stop().finally(folder.remove),
  };
}

/** PgBouncer in front of the database at `url`, with its defaults but for the pool mode. */
export async function startPgBouncer(url, mode) {
  const [direct, pooled] = [new URL(url), new URL(url)];
  pooled.port = String(await freePort());
  const { folder, options } = await homeWith({
    users: `"${direct.username}" ""`,
    'pgbouncer.ini': `[databases]
* = host=127.0.0.1 port=${direct.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${pooled.port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = ${mode}`,
  });
  const child = spawn('pgbouncer', ['pgbouncer.ini'], {
    ...options,
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  const ended = once(child, 'exit');
  const up = new Promise((resolve) =>
    child.stderr.on('data', (text) => text.includes('process up') && resolve(true)),
  );
  if ((await Promise.race([up, ended])) !== true) throw new Error('PgBouncer did not start');
  return {
    url: pooled.href,
    async close() {
      child.kill('SIGKILL');
      await ended.finally(folder.remove);
    },
  };
}

/**
 * The URL of the database that goes by this name on a server, created if it is new. The default server is the one
 * of `npm run test:postgres`. Without a server it resolves to undefined, which means SQLite.
 */
export async function databaseFor(
  name,
  serverUrl = process.env.ON_POSTGRES && process.env.TEST_POSTGRES_URL,
) {
  if (!serverUrl) return undefined;
  const database = `test_${hash('sha1', name)}`;
  const client = new pg.Client(serverUrl);
  await client.connect();
  try {
    const { rowCount } = await client.query('select from pg_database where datname = $1', [database]);
    if (rowCount === 0) await client.query(`create database ${database}`);
  } finally {
    await client.end();
  }
  return new URL(database, serverUrl).href;
}
