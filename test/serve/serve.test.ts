import { exec } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { TAXII, taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { hubUser, startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

async function serve(dataDir, args = [], env = {}) {
  const server = await spawnServer(['serve', '--data-dir', dataDir, ...args], { env });
  onTestFinished(() => server.stop('SIGKILL'));
  return server;
}

const upstreamOf = (hub, user) => ({
  ...upstreamVariables(hub, user),
  BRIDGE_UPSTREAM_RATE: '0',
});

async function manifests(client) {
  const pages = [];
  for (const { id } of await client.collections()) {
    pages.push((await client.get(`/intel/collections/${id}/manifest/`, { 'match[version]': 'all' })).body);
  }
  return pages;
}

test('a first start serves the sample, and prints an account once', async () => {
  const dataDir = scratchFolder();
  const first = await serve(dataDir);
  const { stdout } = await promisify(exec)(first.curl, { env: { PATH: process.env.PATH } }).catch((error) => {
    // Node alone is enough to run the tests.
    if (error.code !== 127) throw error;
    return taxiiClient('', first.account)
      .get(/'(http[^']+)'/.exec(first.curl)[1])
      .then(({ text }) => ({ stdout: text }));
  });
  expect(JSON.parse(stdout).objects.some((object) => object.confidence > 0)).toBe(true);

  await eventually(() => expect(first.output.stderr).toContain('backfill complete'));
  const before = await manifests(taxiiClient(first.url, first.account));
  const second = await runCli(['serve', '--data-dir', dataDir, '--port', '0']);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('already syncing') });
  const ended = await first.stop();
  expect(ended.code).toBe(0);
  expect(ended.stderr).not.toContain(first.account.secret);
  expect(ended.stderr).not.toContain('MaxListenersExceededWarning');

  const again = await serve(dataDir, ['--sync-interval', '100ms']);
  expect(again.account).toBeUndefined();
  expect(await manifests(taxiiClient(again.url, first.account))).toEqual(before);
});

test('the built-in hub is on the same port: what is submitted there is polled, and what is pushed arrives', async () => {
  const dataDir = scratchFolder();
  const cli = async (...args) => (await runCli([...args, '--data-dir', dataDir, '--json'])).json();
  const { id } = await cli('hub', 'enclave', 'add', 'Incidents');
  const keys = await cli('hub', 'user', 'add', 'analyst@example.org', '--grant', `${id}:read,create,update`);
  const account = await cli('account', 'add', 'siem', '--grant', 'incidents:read,write');
  const server = await serve(dataDir, ['--sync-interval', '200ms', '--no-sample']);
  expect(server.account).toBeUndefined();

  const [analyst, client] = [hubUser(server.url, keys), taxiiClient(server.url, account)];
  await analyst.submit(id, { title: 'Beacon', body: 'It calls 203.0.113.9.' });
  await eventually(async () => {
    const indicators = await client.objects(id, { 'match[type]': 'indicator' });
    expect(indicators.map(({ pattern }) => pattern)).toEqual(["[ipv4-addr:value = '203.0.113.9']"]);
  });
  expect(await client.collections()).toMatchObject([{ id, alias: 'incidents' }]);

  const time = '2026-01-01T00:00:00.000Z';
  const address = {
    type: 'ipv4-addr',
    spec_version: '2.1',
    id: `ipv4-addr--${crypto.randomUUID()}`,
    value: '198.51.100.7',
  };
  const report = {
    ...{
      type: 'report',
      spec_version: '2.1',
      id: `report--${crypto.randomUUID()}`,
      created: time,
      modified: time,
    },
    ...{ name: 'Pushed', published: time, labels: ['phishing'], object_refs: [address.id] },
  };
  const status = await client.post(id, [address, report]);
  expect(status.status).toBe('pending');
  await eventually(async () =>
    expect(await client.status(status.id)).toMatchObject({ status: 'complete', success_count: 2 }),
  );
  await eventually(async () =>
    expect((await analyst.reports(id)).find(({ title }) => title === 'Pushed')).toMatchObject({
      values: ['198.51.100.7'],
      tags: expect.arrayContaining(['phishing']),
    }),
  );
});

test('polls are answered while the upstream is down, and a missing variable does not switch to the hub', async () => {
  const hub = await startHub();
  const enclave = hub.addEnclave('Feed');
  const user = hub.addUser([enclave]);
  await user.submit(enclave, { body: 'Seen at 203.0.113.10' });
  const dataDir = scratchFolder();
  const first = await serve(dataDir, [], upstreamOf(hub, user));
  const objects = await eventually(async () => {
    const polled = await taxiiClient(first.url, first.account).objects(enclave);
    expect(polled.map(({ type }) => type)).toContain('report');
    return polled;
  });
  await hub.close();
  expect((await first.stop()).code).toBe(0);

  const second = await serve(dataDir, [], upstreamOf(hub, user));
  expect(await taxiiClient(second.url, first.account).objects(enclave)).toEqual(objects);
  expect((await second.stop()).code).toBe(0);

  const unset = await runCli(['serve', '--data-dir', dataDir, '--port', '0']);
  expect(unset.stderr).toContain('Is BRIDGE_UPSTREAM_URL missing?');
  expect(unset.code).not.toBe(0);
});

test('SIGTERM lets an upload under way finish, and exits 0', async () => {
  const server = await serve(scratchFolder(), ['--log-level', 'info']);
  const [{ id }] = (await taxiiClient(server.url, server.account).collections()).filter((c) => c.can_write);
  const body = JSON.stringify({
    objects: [{ type: 'mutex', spec_version: '2.1', id: `mutex--${crypto.randomUUID()}`, name: 'm' }],
  });
  const socket = connect(new URL(server.url).port, '127.0.0.1').setEncoding('utf8');
  const headers = [
    `POST /intel/collections/${id}/objects/ HTTP/1.1`,
    'Host: localhost',
    `Authorization: Bearer ${server.account.secret}`,
    `Content-Type: ${TAXII}`,
    `Content-Length: ${body.length}`,
    'Expect: 100-continue',
  ];
  socket.write(`${headers.join('\r\n')}\r\n\r\n`);
  await once(socket, 'data');
  const ended = server.stop();
  await eventually(() => expect(server.output.stderr).toContain('Stopping'));
  socket.write(body);
  expect((await once(socket, 'data'))[0]).toMatch(/^HTTP\/1.1 202/);
  expect((await ended).code).toBe(0);
});

test('large bodies cross between threads whole, after broken ones too, and a stop saves their audit', async () => {
  const dataDir = scratchFolder();
  const server = await serve(dataDir);
  const client = taxiiClient(server.url, server.account);
  const [{ id }] = (await client.collections()).filter((c) => c.can_write);
  for (const encoding of [[], ['Content-Encoding: gzip']]) {
    const socket = connect(new URL(server.url).port, '127.0.0.1');
    const headers = [
      `POST /intel/collections/${id}/objects/ HTTP/1.1`,
      'Host: localhost',
      `Authorization: Bearer ${server.account.secret}`,
      `Content-Type: ${TAXII}`,
      'Content-Length: 5000000',
      'Expect: 100-continue',
      ...encoding,
    ];
    socket.write(`${headers.join('\r\n')}\r\n\r\n`);
    await once(socket, 'data');
    socket.end(gzipSync('{"objects":[]}').subarray(0, 15));
  }

  // Large enough to wait for the place of the broken ones.
  const objects = Array.from({ length: 1500 }, (_, n) => ({
    type: 'mutex',
    spec_version: '2.1',
    id: `mutex--${crypto.randomUUID()}`,
    name: `${n} é`.padEnd(1500, '.'),
  }));
  expect((await client.post(id, objects)).successes).toHaveLength(objects.length);
  const reads = [1, 2, 3].map(() => client.objects(id, { 'match[type]': 'mutex' }));
  for (const read of await Promise.all(reads)) expect(read).toEqual(objects);

  await server.stop();
  const { stdout } = await runCli(['audit', 'export', '--data-dir', dataDir]);
  const entries = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const served = entries.filter(({ action }) => action === 'read').map(({ count }) => count);
  expect(served.reduce((sum, count) => sum + count)).toBe(3 * objects.length);
});

test('a port in use is named, and the first account is kept for the start that works', async () => {
  const other = createServer().listen(0, '127.0.0.1');
  await once(other, 'listening');
  onTestFinished(() => other.close());
  const dataDir = scratchFolder();
  const { code, stderr } = await runCli([
    'serve',
    '--data-dir',
    dataDir,
    '--port',
    `${other.address().port}`,
  ]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/port \d+: the port is in use/)]);
  expect((await serve(dataDir)).curl).toContain('/objects/');
});

test('a half-configured upstream is an error, and creates nothing', async () => {
  const dataDir = join(scratchFolder(), 'data');
  const env = { BRIDGE_UPSTREAM_URL: 'http://127.0.0.1:1' };
  const { code, stderr } = await runCli(['serve', '--data-dir', dataDir, '--port', '0'], { env });
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining('BRIDGE_UPSTREAM_KEY and BRIDGE_UPSTREAM_SECRET'),
  ]);
  expect(existsSync(dataDir)).toBe(false);
});

test('a bad mapping table stops the start, with its file and path', async () => {
  const folder = scratchFolder();
  cpSync(new URL('../../mappings', import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, 'lifetimes.json'), '{"default": true}');
  const { code, stderr } = await runCli(['serve', '--data-dir', folder, '--port', '0', '--mappings', folder]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('lifetimes.json')]);
});
