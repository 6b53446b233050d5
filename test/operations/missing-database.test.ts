import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';

async function nowhere() {
  const dataDir = join(scratchFolder(), 'mistyped');
  const env = { BRIDGE_DATA_DIR: dataDir, BRIDGE_DATABASE_URL: await databaseFor(dataDir) };
  return { dataDir, run: (line) => runCli(line.split(' '), { env }) };
}

test('a command that needs a database says that there is none, and makes none', async () => {
  const { dataDir, run } = await nowhere();
  for (const line of [
    'audit export',
    'outbox list',
    'outbox retry --all',
    'revocations list',
    'account list',
    'account grant acme *:read',
    'withdraw --list',
    'restore 192.0.2.1',
    'import package.json feed',
    'restore-backup --already-restored',
    'status',
  ]) {
    const stderr = expect.stringContaining('There is no database');
    expect(await run(line), line).toMatchObject({ code: 2, stdout: '', stderr });
  }
  expect(existsSync(dataDir)).toBe(false);
});

test.each(['account add acme --grant *:read', 'hub enclave add Incidents'])(
  '`%s` may come before the first start, and says that it begins anew',
  async (line) => {
    const { run } = await nowhere();
    expect(await run(line)).toMatchObject({ code: 0, stderr: expect.stringContaining('a new one is made') });
    expect(await run(line.replace(/acme|Incidents/, 'second'))).toMatchObject({ code: 0, stderr: '' });
  },
);
