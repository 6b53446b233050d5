import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { sql } from 'kysely';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openPostgresStore } from '../../src/store/drivers/postgres.js';
import { migrate } from '../../src/store/migrate.js';
import { MIGRATIONS } from '../../src/store/schema/migrations.js';
import { authority, certificate, saveFiles } from '../access/certificates.js';
import { indicator } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { databaseFor, startPgBouncer, startPostgres } from '../support/postgres.js';
import { makeFolder, scratchFolder } from '../support/scratch.js';

const run = (url, args, env = {}) =>
  runCli([...args, '--data-dir', scratchFolder()], { env: { BRIDGE_DATABASE_URL: url, ...env } });

async function diagnose(url, env = {}) {
  const { json, stderr } = await run(url, ['doctor', '--json'], env);
  expect(stderr).toBe('');
  return json().findings.find(({ check }) => check === 'database');
}

describe('behind PgBouncer', () => {
  async function pooled(mode) {
    const pooler = await startPgBouncer(await databaseFor(`pooled by ${mode}`), mode);
    onTestFinished(pooler.close);
    return pooler.url;
  }

  test('in session mode the server syncs, serves and delivers', async () => {
    const env = { BRIDGE_DATABASE_URL: await pooled('session'), BRIDGE_BATCH_QUIET: '0' };
    const server = await spawnServer(['serve', '--data-dir', scratchFolder()], { env });
    onTestFinished(() => server.stop('SIGKILL'));
    const client = taxiiClient(server.url, server.account);
    const { id } = await client.post('sample-community', [indicator('pooled.example.com')]);
    await vi.waitFor(
      async () => {
        expect(await client.status(id)).toMatchObject({ status: 'complete', success_count: 1 });
        expect(await client.objects('sample-incidents', { 'match[type]': 'indicator' })).not.toEqual([]);
      },
      { timeout: 100_000, interval: 200 },
    );
    expect(await server.stop()).toMatchObject({ code: 0 });
  });

  test('transaction mode is refused at the start, by name', async () => {
    expect(await run(await pooled('transaction'), ['serve', '--port', '0'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('pool_mode = session'),
    });
  });
});

describe('sslmode means what it means to psql', () => {
  const folder = makeFolder();
  let postgres = null;
  let roots = null;
  beforeAll(async () => {
    const [own, other] = [await authority('own'), await authority('other')];
    roots = saveFiles(folder.path, { own: own.cert, other: other.cert });
    const altNames = [{ type: 2, value: 'db.example' }];
    postgres = await startPostgres({ tls: await certificate('db.example', { by: own, altNames }) });
  });
  afterAll(() => postgres.close().finally(folder.remove));

  test.each([
    ['', 'ok', 'over TLS'],
    ['?sslmode=prefer', 'ok', 'over TLS'],
    ['?sslmode=require', 'ok', 'over TLS'],
    ['?sslmode=no-verify', 'ok', 'over TLS'],
    ['?sslmode=disable', 'ok', 'not encrypted'],
    ['?sslmode=verify-ca&sslrootcert=OWN', 'ok', 'over TLS'],
    ['?sslmode=require&sslrootcert=OTHER', 'failure', 'certificate'],
    ['?sslmode=verify-full&sslrootcert=OWN', 'failure', 'does not match'],
    ['?sslmode=verify-ca', 'failure', 'certificate'],
    ['?sslrootcert=system', 'failure', 'certificate'],
    ['?ssl=true', 'failure', 'certificate'],
    ['?sslmode=required', 'failure', 'is not one of'],
  ])('with TLS on offer, "%s" is %s: %s', async (query, result, detail) => {
    const url = postgres.url + query.replace('OWN', roots.own).replace('OTHER', roots.other);
    expect(await diagnose(url)).toMatchObject({ result, detail: expect.stringContaining(detail) });
  });

  test('the variables count too, and the URL beats them', async () => {
    const env = { PGSSLMODE: 'verify-ca', PGSSLROOTCERT: roots.other };
    expect(await diagnose(postgres.url, env)).toMatchObject({ result: 'failure' });
    expect(await diagnose(`${postgres.url}?sslrootcert=${roots.own}`, env)).toMatchObject({ result: 'ok' });
  });

  test('a server without TLS is used unless TLS is required', async () => {
    const url = await databaseFor('in clear');
    expect(await diagnose(url)).toMatchObject({
      result: 'ok',
      detail: expect.stringContaining('not encrypted'),
    });
    expect(await diagnose(`${url}?sslmode=require`)).toMatchObject({ result: 'failure' });
  });
});

describe('a LATIN1 database', () => {
  async function latin1(name) {
    const admin = new pg.Client(process.env.TEST_POSTGRES_URL);
    await admin.connect();
    await admin
      .query(`create database ${name} encoding 'LATIN1' template template0`)
      .finally(() => admin.end());
    return new URL(name, process.env.TEST_POSTGRES_URL).href;
  }

  test('is refused while it is empty', async () => {
    expect(await run(await latin1('latin_new'), ['serve', '--port', '0'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/encoding is LATIN1.*createdb --encoding UTF8/),
    });
  });

  test('that holds data opens, fails the doctor, and moves through a backup', async () => {
    const url = await latin1('latin_used');
    const store = openPostgresStore(url);
    await migrate(store, MIGRATIONS).finally(store.close);
    expect(await run(url, ['account', 'add', 'kept'])).toMatchObject({ code: 0 });
    expect(await diagnose(url)).toMatchObject({
      result: 'failure',
      detail: expect.stringContaining('LATIN1'),
    });

    const [backup, fit] = [scratchFolder(), await databaseFor('after latin')];
    expect(await run(url, ['backup', backup])).toMatchObject({ code: 0 });
    expect(await run(fit, ['restore-backup', backup])).toMatchObject({ code: 0 });
    expect((await run(fit, ['account', 'list', '--json'])).json()).toMatchObject([{ name: 'kept' }]);
  });
});

describe('a replica that freezes in a write', () => {
  test('is given the same 30 seconds as one that holds the sync lock', async () => {
    const store = openPostgresStore(process.env.TEST_POSTGRES_URL);
    onTestFinished(store.close);
    const { rows } = await sql`show idle_in_transaction_session_timeout`.execute(store.read);
    expect(Object.values(rows[0])).toEqual(['30s']);
  });

  test.each([
    ['between statements', 0, sql`select 1`],
    ['while it sends a statement', 2 ** 20, sql`select length(${'x'.repeat(2 ** 24)})`],
    ['while it reads rows', 200, sql`select repeat('x', 1000000) from generate_series(1, 200)`],
  ])('%s loses the lock to the others', async (where, bytesUntilFrozen, statement) => {
    const url = new URL(await databaseFor(`frozen ${where}`));
    const port = Number(url.port);
    const other = openPostgresStore(url.href, { silenceMs: 1000 });
    // A stopped process keeps its connection open, and neither reads nor writes. So does this relay.
    const sockets = [];
    let left = Number.POSITIVE_INFINITY;
    const relay = createServer((client) => {
      const server = connect(port, '127.0.0.1');
      for (const [from, to] of [
        [client, server],
        [server, client],
      ]) {
        sockets.push(from.on('error', () => undefined));
        from.on('end', () => to.end());
        from.on('data', (bytes) => {
          if (left <= 0) return from.pause();
          left -= bytes.length;
          to.write(bytes);
        });
      }
    }).listen(0, '127.0.0.1');
    await once(relay, 'listening');
    url.port = String(relay.address().port);
    const frozen = openPostgresStore(url.href, { silenceMs: 1000 });
    onTestFinished(() => Promise.all([frozen.close(), other.close(), relay.close()]));

    let stuck = null;
    await new Promise((holding) => {
      stuck = frozen.write((tx) => {
        left = bytesUntilFrozen;
        holding(undefined);
        return statement.execute(tx);
      });
    });
    expect(await other.write(async () => 'written')).toBe('written');
    for (const socket of sockets) socket.destroy();
    await expect(stuck).rejects.toThrow();
  });
});
