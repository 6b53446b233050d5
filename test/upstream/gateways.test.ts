import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { manualClock } from '../support/clock.js';
import { againstHub } from './against-hub.js';
import { canned, connect, failure, listen } from './canned.js';
import { tunnelTo } from './tunnel.js';

const ALWAYS = Number.POSITIVE_INFINITY;
const BODIES = ['OK', 'null', '', '{"status":"ok"}', '<!DOCTYPE html>Welcome'];

test.for(BODIES)('no read takes a gateway\'s %j for "there is nothing"', async (body) => {
  const { service } = await canned(() => [200, body], { patient: false });
  const window = { from: 0, to: 9000 };
  const reads = {
    enclaves: [],
    quotas: [],
    listReports: [window],
    searchReports: [window, 0],
    searchSubmissions: [window],
    getReport: ['r'],
    getReportByTrackingId: ['t'],
    reportTags: ['r'],
    reportValues: ['r'],
    summaries: [['a'], 0],
    metadata: [['a']],
    listIndicators: [window, 0],
    searchIndicators: [window],
    searchObservables: [window],
    whitelist: [0],
    safelists: [],
    safelistEntries: ['s'],
    redact: [{ title: 'a', body: 'b' }],
  };
  for (const [name, args] of Object.entries(reads))
    expect((await failure(service[name](...args))).reason, name).toBe('bad-reply');
});

test.for(BODIES)('no write is done because a gateway says %j', async (body) => {
  const { service, proxy, analyst, enclaveId } = await againstHub();
  const id = await analyst.submit(enclaveId, { body: 'text', tags: ['old'] });
  await analyst.whitelist('safe.example.com');
  proxy.inject({ kind: 'reply', body }, { match: ({ writes }) => writes, times: ALWAYS });
  const writes = {
    updateReport: [id, { enclaveId, title: 'Edited', body: 'text' }],
    addTag: [id, enclaveId, 'tlp-red'],
    removeTag: [id, enclaveId, 'old'],
    deleteReport: [id],
    addToWhitelist: [['other.example.com']],
    removeFromWhitelist: [{ type: 'URL', value: 'safe.example.com' }],
  };
  for (const [name, args] of Object.entries(writes))
    expect((await failure(service[name](...args))).kind, name).toBe('unknown-outcome');

  proxy.calm();
  proxy.inject({ kind: 'reply-after', body: 'OK' }, { match: ({ writes }) => writes, times: ALWAYS });
  for (const name of ['updateReport', 'addTag', 'removeTag', 'deleteReport', 'removeFromWhitelist'])
    await service[name](...writes[name]);
});

test('a write whose check fails may have happened, and one that cannot be checked needs the documented reply', async () => {
  const { service, proxy, analyst, enclaveId } = await againstHub({ patient: false });
  const id = await analyst.submit(enclaveId, { body: 'text' });
  const update = () => service.updateReport(id, { enclaveId, title: 'Edited', body: 'text' });
  proxy.inject('server-error', { match: 'GET' });
  expect((await failure(update())).kind).toBe('unknown-outcome');

  proxy.inject('not-found', { match: 'GET', times: ALWAYS });
  await update();
  proxy.inject({ kind: 'reply', body: 'OK' }, { match: 'PUT' });
  expect((await failure(update())).kind).toBe('unknown-outcome');
});

test.for([
  ['refuses', (socket) => socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')],
  ['hangs up on', (socket) => socket.destroy()],
])('a write whose tunnel the proxy %s is known not to have happened', async ([, refuse]) => {
  const origin = createServer((_request, response) =>
    response.writeHead(200, { connection: 'close' }).end('{"access_token":"abc","expires_in":599}'),
  );
  let tunnels = 0;
  // The first tunnel is the token's.
  const proxy = createServer().on('connect', (_request, socket) => {
    if (tunnels++ > 0) return refuse(socket);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    origin.emit('connection', socket);
  });
  const env = { HTTP_PROXY: await listen(proxy) };
  const { service, reported } = connect({ url: 'http://intel.example', env, clock: manualClock() });
  const draft = { enclaveId: 'e', externalTrackingId: 't1', title: 'Lure', body: 'text' };
  expect(await failure(service.upsertReport(draft))).toMatchObject({
    reason: 'unavailable',
    kind: 'retryable',
  });
  expect(reported.map(({ counted }) => counted)).toEqual([false, false, false]);
});

test.for([
  ['100%', '100%'],
  ['5%off%40', '5%off@'],
  ['p%C3%A9%', 'pé%'],
])("the proxy's password %s is sent as %s", async ([written, meant]) => {
  const { hub, clock, credentials } = await againstHub();
  const proxy = await tunnelTo(new URL(hub.url).port);
  const env = { HTTP_PROXY: proxy.url.replace('//', `//user:${written}@`) };
  await connect({ url: 'http://intel.example', clock, ...credentials, env }).service.enclaves();
  expect(proxy.tunnels[0][1]).toBe(`Basic ${Buffer.from(`user:${meant}`).toString('base64')}`);
});
