import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import {
  addSource,
  approveShrinkage,
  listSources,
  pollSourceNow,
  previewSource,
  removeSource,
  setSource,
} from '../../src/operations/sources/sources.js';
import { nextNotice } from '../../src/operations/status/news.js';
import { scratchFolder } from '../support/scratch.js';
import { startSite } from '../support/site.js';
import { json, setVariable, sourceScene } from './rig.js';

const SECRET = 's3cret/+key';

async function withSecret() {
  const scene = await sourceScene();
  setVariable('FEED_KEY', SECRET);
  scene.site.pages['/feed'] = 'a.example.com\n';
  return { ...scene, settings: { url: `${scene.site.url}/feed`, format: 'list', 'secret-env': 'FEED_KEY' } };
}

test('a secret is sent in the way that was asked, and is stored and shown nowhere', async () => {
  const { site, context, settings, add, poll, bridge } = await withSecret();
  const sent = async (changes) => {
    await previewSource(context, { ...settings, ...changes });
    const { headers, query } = site.requests.at(-1);
    return [headers.authorization, headers['auth-key'], query.get('key')].filter(Boolean);
  };
  expect(await sent({})).toEqual([`Bearer ${SECRET}`]);
  expect(await sent({ user: 'us' })).toEqual([`Basic ${btoa(`us:${SECRET}`)}`]);
  expect(await sent({ user: '{secret}' })).toEqual([`Basic ${btoa(`${SECRET}:`)}`]);
  expect(await sent({ header: 'Auth-Key' })).toEqual([SECRET]);
  expect(await sent({ url: `${settings.url}?key={secret}` })).toEqual([SECRET]);

  await add(settings);
  site.pages['/feed'] = `The key ${SECRET} has expired\n`;
  expect((await poll()).error).toContain('The key {secret} has expired');
  for (const table of ['sources', 'audit', 'state'])
    expect(JSON.stringify(await bridge.store.read.selectFrom(table).selectAll().execute())).not.toContain(
      's3cret',
    );
});

test('a secret does not follow a redirect, a changed URL or a slip', async () => {
  const { site, context, settings, add, poll } = await withSecret();
  const other = await startSite();
  other.pages['/feed'] = 'b.example.com\n';
  await add(settings);
  site.pages['/feed'] = json({}, 302, { location: `${other.url}/feed` });
  expect((await poll()).added).toBe(1);
  await expect(setSource(context, 'feed', { url: `${other.url}/feed` })).rejects.toThrow('another server');
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  site.pages['/feed'] = json({}, 302, { location: '/feed' });
  expect((await poll()).error).toContain('302');

  const refused = (changes) => expect(previewSource(context, { ...settings, ...changes })).rejects;
  await refused({ url: settings.url.replace('//', '//us:pw@') }).toThrow('with its password');
  await refused({ url: `${settings.url}?auth-key=abc` }).toThrow('with its key');
  await refused({ url: `${site.url}/t/${'ab'.repeat(32)}/lists/all/ip.txt` }).toThrow('with its key');
  await refused({ 'secret-env': 'NOT_SET' }).toThrow('NOT_SET is not set');
});

test('the proxy carries a poll, and a secret crosses it in clear only by consent', async () => {
  const { site, context, settings } = await withSecret();
  const tunnels = [];
  const proxy = createPlainServer((request, response) => {
    tunnels.push(request.url);
    response.end('a.example.com\n');
  });
  proxy.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => undefined)
      .pipe(connect(Number(new URL(site.url).port), '127.0.0.1'))
      .pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  setVariable('http_proxy', `http://127.0.0.1:${proxy.address().port}`);
  setVariable('no_proxy', 'none.invalid');
  const far = { ...settings, url: 'http://feed.invalid/feed' };
  await expect(previewSource(context, far)).rejects.toThrow('--allow-http');
  expect((await previewSource(context, { ...far, 'allow-http': 'true' })).preview.counts).toEqual({
    domain: 1,
  });
  expect(tunnels).toEqual([expect.stringContaining('feed.invalid')]);
});

test('a client certificate and a private CA', async () => {
  const { context } = await sourceScene();
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const make = (value) =>
    generate([{ name: 'commonName', value }], { keyType: 'ec', algorithm: 'sha256', extensions });
  const [server, client] = [await make('server'), await make('client')];
  const tls = { cert: server.cert, key: server.private, ca: client.cert, requestCert: true };
  const site = createServer(tls, (_, response) => response.end('a.example.com\n')).listen(0, '127.0.0.1');
  await once(site, 'listening');
  onTestFinished(() => site.close().closeAllConnections());
  const folder = scratchFolder();
  const file = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const settings = { url: `https://127.0.0.1:${site.address().port}/`, format: 'list' };
  await expect(previewSource(context, settings)).rejects.toThrow('--ca');
  settings.ca = file('ca.pem', server.cert);
  await expect(previewSource(context, settings)).rejects.toThrow('no whole answer');
  settings['client-cert'] = file('cert.pem', client.cert);
  await expect(previewSource(context, settings)).rejects.toThrow('PEM files');
  settings['client-key'] = file('key.pem', client.private);
  expect((await previewSource(context, settings)).preview.counts).toEqual({ domain: 1 });
});

test('only an operator with every right manages sources, and the console cannot send any file or variable', async () => {
  const { context, settings, add, site } = await withSecret();
  await add(settings);
  site.requests.length = 0;
  const limited = { ...context, operator: { ...context.operator, maxTlp: 'amber' } };
  for (const call of [
    () => previewSource(limited, settings),
    () => addSource(limited, 'other', settings),
    () => setSource(limited, 'feed', { every: '2h' }),
    ...[listSources, pollSourceNow, approveShrinkage, removeSource].map(
      (each) => () => each(limited, 'feed'),
    ),
  ])
    await expect(call()).rejects.toMatchObject({ kind: 'forbidden' });
  const remote = { ...context, operator: { ...context.operator, id: 'someone' } };
  for (const changes of [{}, { 'secret-env': null, 'secret-file': 'key.txt' }])
    await expect(previewSource(remote, { ...settings, ...changes })).rejects.toThrow('SOURCE_');
  expect(site.requests).toEqual([]);
});

test('the schedule keeps to Retry-After, and a slow source delays no other', async () => {
  const { site, settings, add, bridge, clock, blocked, context } = await withSecret();
  const { run, idle } = bridge.duties.sources;
  site.pages['/slow'] = 'slow.example.com\n';
  await add({ ...settings, url: `${site.url}/slow` }, 'a-slow');
  await add(settings);
  const waiting = [];
  site.pages['/slow'] = (response) => waiting.push(response);
  await run();
  await expect.poll(() => blocked('feed'), { timeout: 60_000 }).toEqual(['a.example.com']);
  await run();
  await expect.poll(() => waiting.length, { timeout: 60_000 }).toBe(1);
  json({}, 429, { 'retry-after': String(3 * 3600) })(waiting[0]);
  await idle();

  site.pages['/slow'] = json({}, 500);
  const asked = [];
  for (let hour = 1; hour <= 3; hour++) {
    site.requests.length = 0;
    clock.advance(HOUR);
    await run();
    await idle();
    asked.push(site.requests.map(({ path }) => path).sort());
  }
  expect(asked).toEqual([['/feed'], ['/feed'], ['/feed', '/slow']]);
  const { news } = await nextNotice(context.store.read, { reviewUpTo: 0, told: [] }, 'red', clock.now());
  expect(news).toMatchObject({ event: 'source-failing', collection: 'a-slow' });
});

test('a source that is removed during a poll stays empty', async () => {
  const { site, settings, add, poll, context, blocked } = await withSecret();
  await add(settings);
  site.pages['/feed'] = (response) =>
    removeSource(context, 'feed').then(() => response.end('a.example.com\n'));
  await expect(poll()).rejects.toThrow('taken over');
  expect(await blocked('feed')).toEqual([]);
});
