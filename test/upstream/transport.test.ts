import { createServer } from 'node:http';
import { expect, test, vi } from 'vitest';
import { systemClock } from '../../src/clock/clock.js';
import { manualClock } from '../support/clock.js';
import { canned, connect, failure, listen } from './canned.js';

const draft = { enclaveId: 'e', externalTrackingId: 't1', title: 'Lure', body: 'text' };

test('every request says who the client is, and a base URL may have a path', async () => {
  const logins = [];
  const token = (request) => logins.push(request) && [200, { access_token: 'abc', expires_in: 599 }];
  const { service, requests } = await canned(() => [200, []], { token, prefix: '/share/' });
  await service.enclaves();
  expect(logins).toMatchObject([
    {
      url: '/share/oauth/token',
      body: 'grant_type=client_credentials',
      headers: { authorization: `Basic ${btoa('the-key:the-secret')}` },
    },
  ]);
  expect(requests).toMatchObject([
    { url: '/share/api/2.0/enclaves', headers: { authorization: 'Bearer abc' } },
  ]);
  for (const { headers } of [...logins, ...requests])
    expect(headers).toMatchObject({
      'client-type': 'API',
      'client-metatag': 'enclave-bridge',
      'client-version': expect.stringMatching(/^\d+\.\d+\.\d+/),
    });
});

test('ids and labels stay data in a URL', async () => {
  const name = 'x&enclaveId=y, #é\ud800';
  const { service, requests } = await canned(() => [200, { name }]);
  await service.addTag('a/../b?$&', 'e', name);
  const { pathname, searchParams } = new URL(requests[0].url, 'http://localhost');
  expect(pathname).toBe('/api/1.2/reports/a%2F..%2Fb%3F%24%26/enclave-tags');
  expect([...searchParams]).toEqual([
    ['name', 'x&enclaveId=y, #é\uFFFD'],
    ['enclaveId', 'e'],
  ]);
});

test('an empty list of enclaves means none, not all', async () => {
  const { service, requests } = await canned(() => [500, '']);
  expect((await service.listReports({ enclaveIds: [] })).items).toEqual([]);
  expect((await service.metadata(['a.example'], [])).items).toEqual([]);
  expect(requests).toEqual([]);
});

test('a reply that trickles in meets the same deadline as silence', async () => {
  const trickle = (_request, response) => {
    const timer = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(timer));
  };
  const { service } = await canned(trickle, { timeoutMs: 400, patient: false });
  expect((await failure(service.enclaves())).message).toContain('no whole reply within 400ms');
});

test('a reply past the size limit is given up', async () => {
  const endless = (_request, response) => void response.write(' '.repeat(5000));
  const { service } = await canned(endless, { maxReplyBytes: 1000, patient: false });
  expect((await failure(service.enclaves())).message).toContain('larger than 1000 bytes');
});

test('a write that could not connect is known not to have happened, and costs no quota', async () => {
  const server = createServer((_request, response) => {
    response.writeHead(200, { connection: 'close' }).end('{"access_token":"abc","expires_in":599}');
    server.close();
  });
  const { service, reported } = connect({ url: await listen(server), clock: manualClock() });
  expect(await failure(service.upsertReport(draft))).toMatchObject({
    reason: 'unavailable',
    kind: 'retryable',
  });
  expect(reported.map(({ counted }) => counted)).toEqual([false, false, false]);
});

test('shutdown ends a write under way as of unknown outcome, and later calls before they start', async () => {
  const stop = new AbortController();
  const { service, requests } = await canned(() => stop.abort(), { signal: stop.signal });
  expect(await failure(service.upsertReport(draft))).toMatchObject({
    reason: 'aborted',
    kind: 'unknown-outcome',
  });
  expect(await failure(service.upsertReport(draft))).toMatchObject({ reason: 'aborted', kind: 'retryable' });
  expect(requests).toHaveLength(1);
});

test('closing ends a wait for the rate limit', async () => {
  const { upstream, service, reported } = await canned(() => [429, { waitTime: 60_000 }], {
    clock: systemClock,
  });
  const waiting = failure(service.enclaves());
  await vi.waitFor(() => expect(reported).toHaveLength(1), 30_000);
  await upstream.close();
  expect((await waiting).reason).toBe('aborted');
  expect(reported).toHaveLength(1);
});
