import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { brotliCompressSync, deflateSync, gunzipSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { auditOf, objectsOf, PATIENTLY, rawConnection, scratchBridge } from '../access/fixture.js';
import { indicator } from '../push/objects.js';
import { addCollection } from '../support/store.js';
import { artifact, head, MB, postHead, stall, times, unfinishedPost } from './loads.js';

async function setUp(objects = []) {
  const bridge = await scratchBridge({ settings: { 'rate-limit': 0 } });
  const collection = await addCollection(bridge.store);
  const [partner, other] = [await bridge.account(), await bridge.account()];
  if (objects.length > 0) await partner.post(collection.id, objects);
  async function stalled(text) {
    const connection = await stall(bridge.url, text);
    onTestFinished(() => void connection.socket.destroy());
    return connection;
  }
  return { bridge, collection, partner, other, stalled, path: objectsOf(collection) };
}

const statusIn = (answer) => Number(answer.split(' ')[1]);

test('pipelined requests are answered no faster than they are read, and then all of them, in order', async () => {
  const { bridge, partner, other, path } = await setUp([artifact(MB / 2)]);
  const connection = await rawConnection(bridge);
  connection.socket.pause();
  // Padded, so that they take the server several reads.
  const ids = times(200, (n) => `request-${n}`);
  const padding = `X-Padding: ${'.'.repeat(1000)}`;
  connection.send(ids.map((id) => head(partner, 'GET', path, `X-Request-Id: ${id}`, padding)).join(''));

  const served = async () =>
    (await auditOf(bridge, 'read')).filter((read) => read.account === partner.name).length;
  await expect.poll(served, PATIENTLY).toBeGreaterThan(0);
  for (let poll = 0; poll < 20; poll++) expect((await other.get(path)).status).toBe(200);
  // What the system's socket buffers hold.
  expect(await served()).toBeLessThan(40);

  const body = JSON.stringify({ objects: [indicator('last.example.com')] });
  connection.send(postHead(partner, path, `Content-Length: ${body.length}`, 'Connection: close') + body);
  connection.socket.resume();
  await connection.closed;
  expect(connection.received.match(/request-\d+/g)).toEqual(ids);
  expect(connection.received).toContain('HTTP/1.1 202');
});

test('stalled readers of a large object cost their own account, and give way to others', async () => {
  const [large, small] = [artifact(45 * MB), indicator('small.example.com')];
  const { bridge, partner, other, path, stalled } = await setUp([large, small]);
  const read = (account) => stalled(head(account, 'GET', `${path}${large.id}/`));
  const holders = [await read(partner), await read(await bridge.account())];
  for (const { answer } of holders) expect(statusIn(await answer)).toBe(200);
  const more = await Promise.all(times(19, () => read(partner)));

  expect((await partner.get(`${path}${small.id}/`)).body.objects).toEqual([small]);
  const whole = other.get(`${path}${large.id}/`);
  for (const { answer } of more)
    expect(await answer).toMatch(/^HTTP\/1.1 429.*Retry-After: \d.*64 MiB of large replies/s);
  expect((await whole).body.objects[0].payload_bin.length).toBe(large.payload_bin.length);

  for (const { socket } of holders) socket.destroy();
  await expect
    .poll(async () => (await partner.call('HEAD', `${path}${large.id}/`)).status, PATIENTLY)
    .toBe(200);
});

test('parallel pollers on one account wait their turns, and each gets all of a page', async () => {
  const large = artifact(24 * MB);
  const { partner, path } = await setUp([artifact(MB), large]);
  const headers = { 'accept-encoding': 'gzip' };
  const [pages, plain, compressed] = await Promise.all([
    Promise.all(times(40, () => partner.get(path))),
    Promise.all(times(3, () => partner.get(`${path}${large.id}/`))),
    partner.call('GET', `${path}${large.id}/`, { headers }),
  ]);
  expect(pages.map(({ body }) => body.objects.length)).toEqual(Array(40).fill(1));
  for (const { bytes } of plain) expect(bytes.equals(gunzipSync(compressed.bytes))).toBe(true);
  expect(plain[0].body.objects[0].payload_bin.length).toBe(large.payload_bin.length);
});

test('stalled uploads hold up no ordinary POST, and give way to a large one', async () => {
  const { bridge, other, path, stalled } = await setUp();
  const stalls = [];
  for (let n = 0; n < 3; n++)
    stalls.push(await stalled(unfinishedPost(await bridge.account(), path, 20 * MB)));
  await Promise.all(stalls.map(({ sent }) => sent));
  const closed = () => stalls.filter(({ socket }) => socket.destroyed).length;

  const body = (object) => Buffer.from(JSON.stringify({ objects: [object] }));
  const encoders = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync };
  for (const [name, encode] of Object.entries(encoders)) {
    const sent = {
      body: encode(body(indicator(`${name}.example.com`))),
      headers: { 'content-encoding': name },
    };
    expect((await other.call('POST', path, sent)).status).toBe(202);
  }
  const json = body(indicator('chunked.example.com'));
  const chunks = `${json.length.toString(16)}\r\n${json}\r\n0\r\n\r\n`;
  const chunked = await stalled(postHead(other, path, 'Transfer-Encoding: chunked') + chunks);
  expect(statusIn(await chunked.answer)).toBe(202);
  expect(closed()).toBe(0);

  const large = artifact(5 * MB);
  const sent = { body: gzipSync(body(large)), headers: { 'content-encoding': 'gzip' } };
  expect((await other.call('POST', path, sent)).status).toBe(202);
  expect((await other.get(`${path}${large.id}/`)).body.objects[0].payload_bin.length).toBe(5 * MB);
  await expect.poll(closed, PATIENTLY).toBe(1);
}, 30_000);

test('an upload that its sender abandons gives its room back', async () => {
  const { partner, collection, path, stalled } = await setUp();
  for (const length of [100, 40 * MB]) {
    const uploads = await Promise.all(
      times(12, () => stalled(postHead(partner, path, `Content-Length: ${length}`))),
    );
    await setTimeout(50);
    await Promise.all(uploads.map(({ socket }) => once(socket.destroy(), 'close')));
  }
  for (const bytes of [100, 30 * MB])
    expect((await partner.post(collection.id, [artifact(bytes)])).success_count).toBe(1);
});
