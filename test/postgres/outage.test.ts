import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openPostgresStore } from '../../src/store/drivers/postgres.js';
import { isUnavailable } from '../../src/store/unavailable.js';
import { signedIn } from '../console/visitor.js';
import { indicator } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { spawnServer, upstreamVariables } from '../support/cli.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';

const eventually = (check) => vi.waitFor(check, { timeout: 100_000, interval: 200 });

test('while the database is down requests get 503 with Retry-After, and afterwards they work again', async () => {
  const [postgres, hub] = await Promise.all([startPostgres(), startHub()]);
  onTestFinished(() => Promise.all([postgres.close(), hub.close()]));
  const enclave = hub.addEnclave('Shared');
  const user = hub.addUser([enclave]);
  const env = {
    BRIDGE_DATABASE_URL: postgres.url,
    ...upstreamVariables(hub, user),
  };
  const server = await spawnServer(['serve', '--data-dir', scratchFolder()], { env });
  onTestFinished(() => server.stop('SIGKILL'));
  const client = taxiiClient(server.url, server.account);
  await eventually(async () => expect(await client.collections()).toHaveLength(1));

  const path = `/intel/collections/${enclave}/objects/`;
  const body = { objects: [indicator('a.example.com')] };
  const ask = () => Promise.all([client.get(path), client.call('POST', path, { body })]);
  const operator = await signedIn(server.url, server.account);
  await postgres.restart(async () => {
    for (const reply of [...(await ask()), ...(await ask())]) {
      expect(reply).toMatchObject({
        status: 503,
        headers: { 'retry-after': '5' },
        body: { http_status: '503' },
      });
      expect(reply.text).not.toContain('127.0.0.1');
    }
    for (const page of [await operator.get('/'), await operator.signIn(server.account)]) {
      expect(page).toMatchObject({
        status: 503,
        headers: { 'retry-after': '5' },
        text: expect.stringContaining('database is not answering'),
      });
    }
  });
  await eventually(async () => expect((await ask()).map(({ status }) => status)).toEqual([200, 202]));
  await eventually(async () => expect(await operator.isSignedIn()).toBe(true));
});

test('a query that gets no answer is given up as an outage, and a mistaken one is no outage', async () => {
  const store = openPostgresStore(process.env.TEST_POSTGRES_URL, { patienceMs: 2000 });
  onTestFinished(store.close);
  await expect(sql`select pg_sleep(60)`.execute(store.read)).rejects.toSatisfy(isUnavailable);
  await eventually(() =>
    expect(sql`select 1 / 0`.execute(store.read)).rejects.toMatchObject({ code: '22012' }),
  );
  await expect(sql`select 1 / 0`.execute(store.read)).rejects.not.toSatisfy(isUnavailable);
});
