import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { connectUpstream } from '../../src/service/client/client.js';
import { manualClock } from '../support/clock.js';

export const logger = pino({ level: 'silent' });

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A client that lasts until the test ends, with the calls that it reports. */
export function connect(options) {
  const upstream = connectUpstream({
    key: 'the-key',
    secret: 'the-secret',
    rate: 0,
    logger,
    env: {},
    ...options,
  });
  onTestFinished(() => upstream.close());
  const reported = [];
  upstream.onCall((call) => reported.push(call));
  return { upstream, service: upstream.service('pull'), reported };
}

/**
 * A service that says what the hub never would. `answer(request, response)` returns `[status, body, headers]`,
 * or nothing if it deals with the response itself.
 */
export async function canned(answer, options = {}) {
  const clock = manualClock();
  const requests = [];
  const url = await listen(
    createServer(async (request, response) => {
      const seen = {
        method: request.method,
        url: request.url,
        headers: request.headers,
        body: await text(request),
      };
      const isToken = request.url.endsWith('/oauth/token');
      if (!isToken) requests.push(seen);
      const token = options.token ?? (() => [200, { access_token: 'the-token', expires_in: 599 }]);
      const [status, body, headers] = (isToken ? token(seen) : answer(seen, response)) ?? [];
      if (status)
        response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    }),
  );
  return { url, clock, requests, ...connect({ url: url + (options.prefix ?? ''), clock, ...options }) };
}

export const failure = (call) =>
  call.then(
    () => Promise.reject(new Error('the call succeeded')),
    (error) => error,
  );
