import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { pino } from 'pino';
import { Agent } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { addAccount } from '../../src/operations/accounts.js';
import { openStore } from '../../src/store/open.js';
import { asOperator, startBridge, taxiiClient } from '../support/bridge.js';
import { spawnServer } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { authority, certificate, saveFiles, serverCertificate } from './certificates.js';
import { auditOf, change, DISCOVERY, PATIENTLY, scratchBridge } from './fixture.js';

const ca = await authority('Test authority');
const server = await serverCertificate(ca);
const rsa = await serverCertificate(undefined, { keyType: 'rsa' });

async function secureBridge({ files = {}, ...settings } = {}) {
  const folder = scratchFolder();
  const log = [];
  const logger = pino({ level: 'warn' }, { write: (line) => log.push(JSON.parse(line)) });
  const paths = saveFiles(folder, { 'tls-cert': server.cert, 'tls-key': server.key, ...files });
  return { ...(await scratchBridge({ settings: { ...paths, ...settings }, logger })), folder, log };
}

/** What was agreed, or the code of the error. */
async function handshake({ url }, options = {}) {
  const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), ca: ca.cert, ...options });
  try {
    await once(socket, 'secureConnect');
    return { protocol: socket.getProtocol(), fingerprint: socket.getPeerCertificate().fingerprint256 };
  } catch (error) {
    return error.code;
  } finally {
    socket.destroy();
  }
}

/** Asks for discovery, each time on a new connection that resumes the last one's session. */
function caller({ url }, { cert, key } = {}, account = undefined) {
  const dispatcher = new Agent({ connect: { ca: ca.cert, cert, key } });
  onTestFinished(() => dispatcher.destroy());
  return () => taxiiClient(url, account).call('GET', DISCOVERY, { dispatcher, reset: true });
}

test('T1 T2: TLS 1.2 and 1.3 are accepted, and older versions refused', async () => {
  const bridge = await secureBridge();
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    expect(await handshake(bridge, { maxVersion })).toMatchObject({ protocol: maxVersion });
  }
  const old = { minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT:@SECLEVEL=0' };
  expect(await handshake(bridge, old)).toBe('ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION');
  expect((await caller(bridge, {}, await bridge.account())()).body.default).toBe(`${bridge.url}/intel/`);
  expect(bridge.url).toMatch(/^https:/);
});

test('T2: TLS 1.2 suites without forward secrecy or authenticated encryption are refused', async () => {
  const bridge = await secureBridge({ files: { 'tls-cert': rsa.cert, 'tls-key': rsa.key } });
  const using = (ciphers) => handshake(bridge, { maxVersion: 'TLSv1.2', ciphers, ca: rsa.cert });
  expect(await using('ECDHE-RSA-AES128-GCM-SHA256')).toMatchObject({ protocol: 'TLSv1.2' });
  for (const suite of [
    'AES128-GCM-SHA256',
    'AES256-SHA',
    'ECDHE-RSA-AES128-SHA',
    'ECDHE-RSA-AES128-SHA256',
  ]) {
    expect(await using(suite), suite).toMatch(/ALERT_HANDSHAKE_FAILURE/);
  }
});

test('a renewed certificate is served with no restart, and a half-written pair changes nothing', async () => {
  const bridge = await secureBridge();
  const renewed = await serverCertificate(ca);
  saveFiles(bridge.folder, { 'tls-cert': renewed.cert });
  process.emit('SIGHUP');
  await expect.poll(() => bridge.log.at(-1)?.problem, PATIENTLY).toContain('--tls-key is not the key');
  expect(await handshake(bridge)).toMatchObject({ fingerprint: server.fingerprint });

  saveFiles(bridge.folder, { 'tls-key': renewed.key });
  await expect
    .poll(() => handshake(bridge), { ...PATIENTLY, interval: 250 })
    .toMatchObject({ fingerprint: renewed.fingerprint });
  expect(await handshake(bridge, { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-ECDSA-AES128-SHA' })).toMatch(
    /FAILURE/,
  );
});

test('T4 I3: a client certificate stands for an account, by a name that a trusted authority signed', async () => {
  const bridge = await secureBridge({ files: { 'tls-client-ca': ca.cert } });
  const altNames = [
    { type: 2, value: 'soc.example.org' },
    { type: 1, value: 'soc@example.org' },
    { type: 6, value: 'spiffe://example.org/Soc' },
  ];
  const ask = caller(bridge, await certificate('Example SOC', { by: ca, altNames }));
  const forged = [
    caller(bridge, await certificate('Example SOC', { altNames })),
    caller(bridge, await certificate('Example SOC', { by: await authority('Test authority'), altNames })),
    caller(
      bridge,
      await certificate('x', { by: ca, altNames: [{ type: 6, value: 'a:b, DNS:soc.example.org' }] }),
    ),
    caller(bridge),
  ];
  const account = await bridge.account();
  expect((await ask()).status).toBe(401);
  for (const name of [
    'cn:example soc',
    'dns:SOC.example.org',
    'email:soc@example.org',
    'uri:spiffe://example.org/Soc',
  ]) {
    await change(bridge, account, { certificates: [name] });
    expect((await ask()).status, name).toBe(200);
    for (const forger of forged) expect((await forger()).status, name).not.toBe(200);
  }
  await change(bridge, account, { disabled: true });
  expect((await ask()).body.description).toContain('The account is disabled.');
});

test('a self-signed certificate is pinned by its fingerprint, until it expires', async () => {
  const bridge = await secureBridge({ 'tls-client-certificates': true });
  const dates = { notBeforeDate: new Date(Date.now() - 9 * DAY), notAfterDate: new Date(Date.now() - DAY) };
  const [pinned, expired, stranger] = await Promise.all(
    [{}, dates, {}].map((options) => certificate('soc', options)),
  );
  const account = await bridge.account([], { certificates: [pinned.fingerprint, expired.fingerprint] });

  expect((await caller(bridge, pinned)()).status).toBe(200);
  expect((await caller(bridge, expired)()).body.description).toContain('has expired');
  expect((await caller(bridge, stranger)()).status).toBe(401);
  expect((await caller(bridge, stranger, account)()).status).toBe(200);
  expect((await caller(bridge, pinned, { ...account, secret: 'wrong' })()).status).toBe(401);
  const reasons = (await auditOf(bridge, 'login-failed')).map(({ reason }) => reason);
  expect(reasons).toEqual(['expired-certificate', 'unknown-certificate', 'wrong-secret']);
});

test('an authority that is taken out of the file stops vouching, for resumed sessions too', async () => {
  const partners = await authority('Partners');
  const bridge = await secureBridge({ files: { 'tls-client-ca': `${ca.cert}\n${partners.cert}` } });
  await bridge.account([], { certificates: ['cn:soc'] });
  const ask = caller(bridge, await certificate('soc', { by: partners }));
  expect([(await ask()).status, (await ask()).status]).toEqual([200, 200]);
  saveFiles(bridge.folder, { 'tls-client-ca': ca.cert });
  process.emit('SIGHUP');
  await expect.poll(async () => (await ask()).status, PATIENTLY).toBe(401);
});

test("the machine's own authorities never vouch for a client, in the real command", async () => {
  const folder = scratchFolder();
  const files = saveFiles(folder, { cert: server.cert, key: server.key, ca: ca.cert });
  const dataDir = join(folder, 'data');
  const store = await openStore({ dataDir });
  const account = await addAccount(asOperator(store), { name: 'soc', certificates: ['cn:soc'] });
  await store.close();

  const flags = ['--tls-cert', files.cert, '--tls-key', files.key, '--tls-client-certificates'];
  const env = { NODE_EXTRA_CA_CERTS: files.ca };
  const served = await spawnServer(['serve', '--data-dir', dataDir, '--no-sample', ...flags], { env });
  onTestFinished(async () => void (await served.stop()));
  expect((await caller(served, {}, account)()).status).toBe(200);
  expect((await caller(served, await certificate('soc', { by: ca }))()).status).toBe(401);
});

test('PEM files work with a BOM, CRLF, one file for both, and an encrypted key', async () => {
  const encryption = { cipher: 'aes-256-cbc', passphrase: 'open sesame' };
  const key = createPrivateKey(server.key).export({ type: 'pkcs8', format: 'pem', ...encryption });
  const both = `\uFEFF${key}${server.cert}`.replaceAll('\n', '\r\n');
  const files = { 'tls-cert': both, 'tls-key': both };
  const bridge = await secureBridge({ files, 'tls-key-passphrase': encryption.passphrase });
  expect(await handshake(bridge)).toMatchObject({ fingerprint: server.fingerprint });
  await expect(secureBridge({ files })).rejects.toThrow('BRIDGE_TLS_KEY_PASSPHRASE is unset or wrong');
});

test('TLS settings that cannot work stop the start, and say why', async () => {
  for (const [files, message] of [
    [{ 'tls-key': ca.key }, '--tls-key is not the key of the first certificate'],
    [{ 'tls-key': rsa.key }, '--tls-key is not the key of the first certificate'],
    [{ 'tls-cert': server.key }, 'holds no whole certificate'],
    [{ 'tls-cert': server.cert.slice(0, 200) }, 'holds no whole certificate'],
    [{ 'tls-client-ca': '' }, '--tls-client-ca'],
  ]) {
    await expect(secureBridge({ files })).rejects.toThrow(message);
  }
  await expect(secureBridge({ 'tls-key': 'missing.pem' })).rejects.toThrow('Cannot read --tls-key');
  await expect(startBridge({ settings: { 'tls-client-certificates': true } })).rejects.toThrow('needs both');
});

test('a certificate near its end is a warning', async () => {
  const { cert, key } = await serverCertificate(ca, { notAfterDate: new Date(Date.now() + DAY) });
  const { log } = await secureBridge({ files: { 'tls-cert': cert, 'tls-key': key } });
  expect(log).toMatchObject([{ msg: 'The TLS certificate expires soon' }]);
});
