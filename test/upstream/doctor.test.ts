import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { bindUpstream } from '../../src/service/pull/binding.js';
import { openStore } from '../../src/store/open.js';
import { raiseWarning } from '../../src/store/sync/warnings.js';
import { authority, certificate, saveFiles, serverCertificate } from '../access/certificates.js';
import { runCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';
import { splice, tunnelTo } from './tunnel.js';

const NO_PROXIES = { https_proxy: '', HTTPS_PROXY: '', no_proxy: '', NO_PROXY: '' };

async function doctor(dataDir, env = {}, ...flags) {
  const result = await runCli(['doctor', '--data-dir', dataDir, '--json', ...flags], {
    env: { ...NO_PROXIES, ...env },
  });
  const { ok, findings } = result.json();
  return { ...result, ok, ...Object.fromEntries(findings.map((finding) => [finding.check, finding])) };
}

async function hubWithUser() {
  const hub = await startHub();
  onTestFinished(() => hub.close());
  return { hub, env: upstreamVariables(hub, hub.addUser([hub.addEnclave('Incidents')])) };
}

test('before the first start it creates nothing, and beside a running bridge it tries the built-in hub', async () => {
  const folder = scratchFolder();
  const dataDir = join(folder, 'data');
  const before = await runCli(['doctor', '--data-dir', dataDir]);
  expect(before).toMatchObject({ code: 0, stderr: '' });
  expect(before.stdout).toMatch(/^skipped +database +the first start creates it$/m);
  expect(readdirSync(folder)).toEqual([]);

  const server = await spawnServer(['serve', '--data-dir', dataDir]);
  onTestFinished(() => server.stop());
  const during = await doctor(dataDir);
  expect(during).toMatchObject({ code: 0, database: { result: 'ok' }, 'report values': { result: 'ok' } });
  expect(during.json().findings.filter(({ result }) => result === 'warning')).toEqual([]);
});

test('it reaches an https service through HTTPS_PROXY, once its authority is trusted', async () => {
  const { hub, env: login } = await hubWithUser();
  const ca = await authority('Test authority');
  const pair = await certificate('service', { by: ca, altNames: [{ type: 2, value: 'intel.example' }] });
  const front = createTlsServer(pair, (socket) => splice(socket, new URL(hub.url).port));
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  const proxy = await tunnelTo(front.address().port);
  const folder = scratchFolder();
  const HTTPS_PROXY = proxy.url.replace('//', '//user:proxy-word@');
  const env = { ...login, BRIDGE_UPSTREAM_URL: 'https://intel.example', HTTPS_PROXY };

  expect(await doctor(folder, env)).toMatchObject({
    code: 3,
    ok: false,
    login: { result: 'failure', remedy: expect.stringContaining('NODE_EXTRA_CA_CERTS') },
  });

  const NODE_EXTRA_CA_CERTS = saveFiles(folder, { ca: ca.cert }).ca;
  const trusted = await doctor(folder, { ...env, NODE_EXTRA_CA_CERTS }, '--log-level', 'debug');
  expect(trusted).toMatchObject({ code: 0, ok: true, whitelist: { result: 'ok' } });
  expect(proxy.tunnels.at(-1)).toEqual(['intel.example:443', `Basic ${btoa('user:proxy-word')}`]);
  for (const secret of [login.BRIDGE_UPSTREAM_SECRET, 'proxy-word'])
    expect(trusted.stdout + trusted.stderr).not.toContain(secret);
});

test('a mistake in the configuration is a finding, and exits 2', async () => {
  expect(await doctor(scratchFolder(), { BRIDGE_UPSTREAM_KEY: 'key' })).toMatchObject({
    code: 2,
    configuration: { result: 'failure', detail: expect.stringContaining('BRIDGE_UPSTREAM_SECRET') },
  });
});

test('one run names a bad table, an unprotected listener and a damaged database, and goes on', async () => {
  const { env } = await hubWithUser();
  const folder = scratchFolder();
  mkdirSync(join(folder, 'tables'));
  writeFileSync(join(folder, 'tables', 'lifetimes.json'), '{"default": "soon", "types": {}}');
  writeFileSync(join(folder, 'bridge.db'), 'This is not a database. '.repeat(100));
  expect(await doctor(folder, env, '--mappings', join(folder, 'tables'), '--host', '0.0.0.0')).toMatchObject({
    code: 2,
    mappings: { result: 'failure', detail: expect.stringContaining('lifetimes.json') },
    listener: { result: 'failure', detail: expect.stringContaining('--allow-plain-http') },
    database: { result: 'failure', remedy: expect.stringContaining('restore-backup') },
    login: { result: 'ok' },
  });
});

test("it finds a database of another upstream, sync's warnings and a certificate near its end", async () => {
  const dataDir = scratchFolder();
  const store = await openStore({ dataDir });
  await bindUpstream(store, 'https://intel.example', false);
  const warning = { code: 'unknown-type', topic: 'JA3', message: 'The table lacks JA3.' };
  await store.write((tx) => raiseWarning(tx, warning, Date.now()));
  await store.close();
  const { cert, key } = await serverCertificate(undefined, { notAfterDate: new Date(Date.now() + 3 * DAY) });
  const files = saveFiles(dataDir, { cert, key });

  expect(await doctor(dataDir, {}, '--tls-cert', files.cert, '--tls-key', files.key)).toMatchObject({
    code: 3,
    listener: { result: 'warning' },
    'same upstream': {
      result: 'failure',
      remedy: expect.stringContaining('Is BRIDGE_UPSTREAM_URL missing?'),
    },
    'sync warnings': { result: 'warning', detail: 'unknown-type: The table lacks JA3.' },
  });
});
