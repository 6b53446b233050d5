import { copyFileSync, existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';
import { unpackFixture } from '../upgrade/fixture.js';

const REFUSED = { code: 1, stderr: expect.stringContaining('filled from another built-in hub') };

async function site(dataDir = scratchFolder()) {
  const env = { BRIDGE_DATA_DIR: dataDir, BRIDGE_DATABASE_URL: await databaseFor(dataDir) };
  return { dataDir, hub: join(dataDir, 'hub.db'), run: (...args) => runCli(args, { env }) };
}

/** The file of a hub that another bridge has used. */
async function strangeHub() {
  const { hub, run } = await site();
  await run('hub', 'enclave', 'add', 'Elsewhere');
  expect(await run('sync', '--once')).toMatchObject({ code: 0 });
  return hub;
}

test('a database refuses to go on without its hub, and creates no other', async () => {
  const { dataDir, hub, run } = await site();
  await run('hub', 'enclave', 'add', 'Real');
  expect(await run('sync', '--once')).toMatchObject({ code: 0 });
  renameSync(hub, `${hub}.kept`);

  expect(await run('serve', '--port', '0')).toMatchObject(REFUSED);
  expect(await run('sync', '--once')).toMatchObject(REFUSED);
  expect((await run('doctor')).stdout).toMatch(/FAILURE +same upstream/);
  expect(readdirSync(dataDir)).not.toContain('hub.db');

  copyFileSync(await strangeHub(), hub);
  expect(await run('serve', '--port', '0')).toMatchObject(REFUSED);
  renameSync(`${hub}.kept`, hub);
  expect(await run('sync', '--once')).toMatchObject({ code: 0 });
});

test('told that the hub is lost for good, it takes a new one, without the sample', async () => {
  const { hub, run } = await site();
  await run('sync', '--once', '--no-sample');
  rmSync(hub);
  expect(await run('sync', '--once', '--upstream-moved')).toMatchObject({ code: 0 });
  expect((await run('hub', 'enclave', 'list', '--json')).json()).toEqual([]);
  expect(await run('sync', '--once')).toMatchObject({ code: 0 });
});

test("the first release's database knows its hub by the enclaves", async () => {
  const { dataDir, hub, run } = await site();
  await unpackFixture('v1', dataDir);
  rmSync(hub);
  expect(await run('serve', '--port', '0')).toMatchObject(REFUSED);
  expect(existsSync(hub)).toBe(false);
  copyFileSync(await strangeHub(), hub);
  expect(await run('serve', '--port', '0')).toMatchObject(REFUSED);
});
