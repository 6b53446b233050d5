// Fills a fixture with a released build, through its command line and HTTP alone:
//   npx tsx test/upgrade/make-fixture.ts BUILT_CHECKOUT NAME
// NAME is a folder of fixtures/, whose scenario.ts says what happens. It needs PostgreSQL and pg_dump.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import Sqlite from 'better-sqlite3';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { databaseFor, startPostgres } from '../support/postgres.js';
import { makeFolder } from '../support/scratch.js';
import { fixtureFile, replyTo } from './fixture.js';

const [checkout, name] = process.argv.slice(2);
const program = resolve(checkout, 'dist/cli/main.js');
const { settings, play } = await import(fixtureFile(name, 'scenario.ts'));
const folder = makeFolder();
const options = { program, cwd: folder.path, env: { BRIDGE_CONFIG: 'settings.yaml' } };
const save = (file, bytes) => writeFileSync(fixtureFile(name, `${file}.gz`), gzipSync(bytes, { level: 9 }));
const accounts = {};
const statuses = [];
let server = null;

async function run(args, env = {}) {
  const result = await runCli([...args, '--json'], { ...options, env: { ...options.env, ...env } });
  assert.equal(result.code, 0, result.stderr);
  return result.json();
}

async function until(what, look) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await setTimeout(200)) {
    const found = await look().catch(() => undefined);
    if (found) return found;
  }
  throw new Error(`Waited in vain for ${what}`);
}

const release = {
  run: (...args) => run(args),
  write(file, text) {
    mkdirSync(dirname(join(folder.path, file)), { recursive: true });
    writeFileSync(join(folder.path, file), text);
  },
  async addAccount(account, ...flags) {
    const { secret } = await release.run('account', 'add', account, ...flags);
    accounts[account] = { name: account, secret };
  },
  /** Starts the server, or starts it again, and resolves to its URL. */
  async serve(...flags) {
    await server?.stop();
    const quick = ['--sync-interval', '200ms', '--reconcile-interval', '1s'];
    server = await spawnServer(['serve', '--no-sample', ...quick, ...flags], options);
    return server.url;
  },
  as: (account) => taxiiClient(server.url, accounts[account]),
  async post(account, collection, objects) {
    const status = await release.as(account).post(collection, objects);
    statuses.push({ account, path: `/intel/status/${status.id}/` });
    return status;
  },
  async delivered() {
    for (const { account, path } of statuses)
      await until(path, async () => (await release.as(account).get(path)).body.status === 'complete');
  },
  /** Waits until `wanted` finds an object among those that an account is served, and resolves to it. */
  served: (account, collection, wanted) =>
    until(`${wanted} in ${collection}`, async () =>
      (await release.as(account).objects(collection)).find(wanted),
    ),
};

/** Every page that each account can ask for, in steps small enough to need cursors. */
async function recordReplies() {
  const replies = [];
  async function record(account, path) {
    const reply = await replyTo(release.as(account), path);
    replies.push({ account, path, ...reply });
    return JSON.parse(reply.text);
  }
  for (const account of Object.keys(accounts)) {
    const { collections = [] } = await record(account, '/intel/collections/');
    for (const { id } of collections.filter((collection) => collection.can_read)) {
      for (const query of ['objects/?', 'objects/?match[version]=all&', 'manifest/?match[version]=all&']) {
        const path = `/intel/collections/${id}/${query}limit=7`;
        let page = await record(account, path);
        while (page.more) page = await record(account, `${path}&next=${page.next}`);
      }
    }
  }
  for (const { account, path } of statuses) await record(account, path);
  return replies;
}

const postgres = await startPostgres();
try {
  release.write('settings.yaml', JSON.stringify(settings));
  const notes = await play(release);
  await setTimeout(3000);
  const replies = await recordReplies();
  await setTimeout(1000);
  assert.deepEqual(await recordReplies(), replies, 'The server has not come to rest');
  await server.stop();
  save('record.json', JSON.stringify({ madeAt: Date.now(), accounts, notes, replies }));
  for (const file of ['bridge.db', 'hub.db']) {
    const path = join(folder.path, 'data', file);
    // Closing the last connection folds the write-ahead log into the file.
    new Sqlite(path).exec('vacuum').close();
    save(file, readFileSync(path));
  }
  const url = await databaseFor(name, postgres.url);
  await run(['move-to-postgres'], { BRIDGE_DATABASE_URL: url });
  save('postgres.sql', execFileSync('pg_dump', ['--no-owner', '--no-privileges', url]));
} finally {
  await server?.stop();
  await postgres.close();
  folder.remove();
}
