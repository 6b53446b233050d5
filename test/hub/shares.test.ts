import { once } from 'node:events';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, spawnServer } from '../support/cli.js';
import { hubUser } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';
import { hashes, scene } from './scene.js';

const MIB = 2 ** 20;
const PATIENTLY = { timeout: 20_000 };

/** Sends text on a connection of its own, and reads nothing until asked. */
function openRaw(url, ...parts) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => undefined);
  onTestFinished(() => void socket.destroy());
  for (const part of parts) socket.write(part);
  return socket;
}

const head = (route, token, ...headers) =>
  [`${route} HTTP/1.1`, 'Host: hub', `Authorization: Bearer ${token}`, ...headers, '\r\n'].join('\r\n');

const ping = async (user) => {
  const { status, body } = await user.call('GET', '/1.3/ping');
  return status === 200 ? 200 : `${status} ${body.message} ${body.waitTime}`;
};

test("stalled uploads fill their own user's share alone, and it is free again when they go", async () => {
  const { hub, user, main } = await scene();
  const token = await user.newToken();
  const cutOff = gzipSync('["192.0.2.1"]').subarray(0, 12);
  const stall = (count, ...headers) =>
    Array.from({ length: count }, () =>
      openRaw(hub.url, head('POST /api/1.3/whitelist', token, 'Content-Length: 99', ...headers), cutOff),
    );
  const sockets = stall(18, 'Content-Encoding: gzip');
  const refusal = await Promise.race(sockets.map((socket) => once(socket, 'data')));
  expect(String(refusal)).toMatch(/^HTTP\/1.1 429 .*at most 16 large uploads waiting/s);
  expect(await user.whitelist('192.0.2.2')).toHaveLength(1);
  sockets.push(...stall(256));
  await expect.poll(() => ping(user), PATIENTLY).toMatch(/^429 .* at most 256 requests open.* 1000$/);
  const large = ['192.0.2.1', ' '.repeat(MIB)];
  expect(await hub.addUser([main]).whitelist(...large)).toHaveLength(1);
  for (const socket of sockets) socket.destroy();
  await expect.poll(() => ping(user), PATIENTLY).toBe(200);
  expect(await user.whitelist(...large)).toHaveLength(1);
});

test('a user who leaves replies unread gets no more of them until the connections close', async () => {
  const { hub, user, main, submit } = await scene();
  await hub.pauseExtraction();
  for (let count = 0; count < 4; count++) await submit('x'.padEnd(4 * MIB));
  const request = head('GET /api/1.3/reports', await user.newToken());
  const sockets = [openRaw(hub.url, request.repeat(3)), openRaw(hub.url, request)];
  await expect.poll(() => ping(user), PATIENTLY).toMatch(/^429 .* 33554432 bytes of replies unread/);
  expect((await hub.addUser([main]).get('/1.3/reports')).items).toHaveLength(4);
  for (const socket of sockets) socket.destroy();
  await expect.poll(() => ping(user), PATIENTLY).toBe(200);
});

test('writers wait for the indexer, so a flood of reports never stands long before the next', async () => {
  const { hub, user, main } = await scene();
  hub.db.run('CREATE TABLE lengths (jobs INTEGER)');
  hub.db.run(
    'CREATE TRIGGER noted AFTER INSERT ON index_queue BEGIN INSERT INTO lengths SELECT count(*) FROM index_queue; END',
  );
  const id = await user.submit(main, { body: hashes(600).join('\n') });
  const copy = () => user.call('POST', `/1.3/reports/copy/${id}`, { query: { destEnclaveId: main } });
  const replies = await Promise.all(Array.from({ length: 100 }, copy));
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200]));
  expect(hub.db.column('SELECT max(jobs) FROM lengths')[0]).toBeLessThanOrEqual(51);
});

test.each([['hub serve'], ['serve --no-sample']])(
  '%s answers pipelined requests one at a time, and a refusal reaches a client that sends all first',
  async (command) => {
    const place = ['--data-dir', scratchFolder()];
    const keys = (await runCli(['hub', 'user', 'add', 'ana@example.org', ...place, '--json'])).json();
    const server = await spawnServer([...command.split(' '), ...place]);
    onTestFinished(async () => void (await server.stop()));
    const url = new URL(server.url).origin;
    const token = await hubUser(url, keys).newToken();

    // More than a user may have open at once.
    const pipelined = openRaw(
      url,
      head('GET /api/1.3/ping', token).repeat(399),
      head('GET /api/1.3/ping', token, 'Connection: close'),
    );
    const text = Buffer.concat(await pipelined.toArray()).toString();
    expect(text.match(/HTTP\/1.1 \d+/g)).toEqual(Array(400).fill('HTTP/1.1 200'));

    for (const connection of ['keep-alive', 'close']) {
      const headers = [`Connection: ${connection}`, `Content-Length: ${16 * MIB}`];
      const refused = openRaw(url, head('POST /api/1.3/indicators', token, ...headers));
      expect(await new Promise((resolve) => refused.write(Buffer.alloc(16 * MIB, '['), resolve))).toBeFalsy();
      expect(String(await once(refused, 'data'))).toMatch(/^HTTP\/1.1 403/);
    }
  },
);
