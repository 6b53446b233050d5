import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/clock/duration.js';
import { addAccount, removeAccount, rotateSecret } from '../../src/operations/accounts.js';
import { indicator, marked } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { addCollection } from '../support/store.js';
import { auditOf, basic, change, DISCOVERY, objectsOf, scratchBridge, statusOf } from './fixture.js';

const from = (address) => ({ 'x-forwarded-for': address });
const BEHIND_PROXY = { 'trust-proxy': 'loopback' };

test('T3 I4 C3: one secret works with Basic, Bearer and Token, in any case, and holds no colon', async () => {
  const client = await (await scratchBridge()).account();
  const { name, secret } = client;
  expect(secret).not.toContain(':');
  for (const authorization of [
    basic(client),
    basic(client).replace('Basic', 'basic'),
    basic({ name: name.toUpperCase(), secret: `${secret}\r\n` }),
    basic({ name: '', secret }),
    `Bearer ${secret}`,
    `BEARER  ${secret}`,
    `Token ${secret}`,
    `token ${name}:${secret}`,
  ]) {
    expect(await statusOf(client, { authorization }), authorization).toBe(200);
  }
});

test('T5 I1 I2: missing, wrong and malformed credentials get 401 with a challenge', async () => {
  const bridge = await scratchBridge();
  const [client, other] = [await bridge.account(), await bridge.account()];
  const descriptions = [];
  for (const authorization of [
    basic({ name: client.name, secret: 'wrong' }),
    basic({ name: 'nobody', secret: client.secret }),
    basic({ name: client.name, secret: other.secret }),
    basic({ name: client.name, secret: '' }),
    basic({ name: '__proto__\0', secret: 'constructor' }),
    'Bearer wrong',
    undefined,
    'Basic',
    'Basic !!!',
    `Digest ${client.secret}`,
    client.secret,
  ]) {
    const reply = await client.call('GET', DISCOVERY, { headers: { authorization } });
    expect(reply.status, authorization).toBe(401);
    expect(reply.headers['www-authenticate']).toMatch(/^Basic realm="TAXII".*, Bearer /);
    descriptions.push(reply.body.description);
  }
  // Whether an account exists is not given away.
  expect(new Set(descriptions.slice(0, 6)).size).toBe(1);
});

test('a rotated secret works until its overlap ends, and no overlap ends every old one', async () => {
  const clock = manualClock();
  const bridge = await scratchBridge({ clock });
  const first = await bridge.account();
  async function rotate(overlap) {
    const issued = await rotateSecret(bridge.context, first.name, overlap);
    await bridge.access.refresh();
    return taxiiClient(bridge.url, issued);
  }
  const statuses = (...clients) => Promise.all(clients.map((client) => statusOf(client)));

  const second = await rotate(HOUR);
  clock.advance(HOUR - 1);
  expect(await statuses(first, second)).toEqual([200, 200]);
  const third = await rotate(HOUR);
  clock.advance(1);
  expect(await statuses(first, second, third)).toEqual([401, 200, 200]);
  const fourth = await rotate(0);
  expect(await statuses(second, third, fourth)).toEqual([401, 401, 200]);
});

test('an account stops at its expiry, and only the holder of its secret is told why', async () => {
  const clock = manualClock();
  const bridge = await scratchBridge({ clock });
  const client = await bridge.account([], { expiresAt: clock.now() + HOUR });
  expect(await statusOf(client)).toBe(200);
  clock.advance(HOUR);
  expect((await client.get(DISCOVERY)).body).toMatchObject({
    http_status: '401',
    description: 'The account has expired.',
  });
  const guess = await taxiiClient(bridge.url, { name: client.name, secret: 'guess' }).get(DISCOVERY);
  expect(guess.body.description).toBe('The name or secret is wrong.');
});

test('a new account of a removed name inherits neither its statuses nor its objects', async () => {
  const bridge = await scratchBridge();
  const collection = await addCollection(bridge.store);
  const old = await bridge.account();
  const object = indicator('a.example.com');
  const status = await old.post(collection.id, [object]);
  await removeAccount(bridge.context, old.name);
  const heir = await bridge.account(['*:read,write'], { name: old.name });
  expect((await heir.get(`/intel/status/${status.id}/`)).status).toBe(404);
  expect((await heir.call('DELETE', `${objectsOf(collection)}${object.id}/`)).status).toBe(403);
  expect(await statusOf(old)).toBe(401);
});

test('an allowlist is judged on the address that a trusted proxy reports', async () => {
  const bridge = await scratchBridge({ settings: BEHIND_PROXY });
  const client = await bridge.account([], { allowlist: ['192.0.2.0/24', '2001:db8::/32'] });
  for (const [forwarded, status] of [
    ['192.0.2.9', 200],
    ['192.0.2.9:50123', 200],
    ['::ffff:192.0.2.9', 200],
    ['[2001:db8::1]:443', 200],
    ['198.51.100.1', 401],
    // The client wrote the first entry; the proxy added the second.
    ['192.0.2.9, 198.51.100.1', 401],
    ['not an address', 401],
    [undefined, 401],
  ]) {
    expect(await statusOf(client, from(forwarded)), forwarded).toBe(status);
  }
});

test('forwarding headers are ignored unless their sender is a trusted proxy', async () => {
  for (const settings of [{}, { 'trust-proxy': '203.0.113.0/24' }]) {
    const bridge = await scratchBridge({ settings });
    const client = await bridge.account([], { allowlist: ['192.0.2.0/24'] });
    expect(await statusOf(client, from('192.0.2.9'))).toBe(401);
    await change(bridge, client, { allowlist: ['127.0.0.1'] });
    const headers = { 'x-forwarded-host': 'other.example', 'x-forwarded-proto': 'https' };
    expect((await client.call('GET', DISCOVERY, { headers })).body.default).toBe(`${bridge.url}/intel/`);
  }
});

test('failed logins are throttled by address, and never lock out a valid caller there', async () => {
  const clock = manualClock();
  const bridge = await scratchBridge({ clock, settings: BEHIND_PROXY });
  const client = await bridge.account();
  const guesser = taxiiClient(bridge.url, { name: client.name, secret: 'guess' });
  const statuses = [];
  for (let attempt = 0; attempt < 30; attempt++) statuses.push(await statusOf(guesser, from('192.0.2.1')));
  expect(statuses).toEqual([...Array(20).fill(401), ...Array(10).fill(429)]);
  expect((await guesser.call('GET', DISCOVERY, { headers: from('192.0.2.1') })).headers['retry-after']).toBe(
    '60',
  );

  expect(await statusOf(client, from('192.0.2.1'))).toBe(200);
  // A client that waits for a challenge before it sends its secret still gets one.
  expect(await statusOf(taxiiClient(bridge.url), from('192.0.2.1'))).toBe(401);
  expect(await statusOf(guesser, from('192.0.2.2'))).toBe(401);
  expect(await auditOf(bridge, 'login-failed')).toHaveLength(21);
  expect(await auditOf(bridge, 'login-throttled')).toMatchObject([
    { address: '192.0.2.1', account: client.name },
  ]);

  clock.advance(MINUTE);
  expect(await statusOf(guesser, from('192.0.2.1'))).toBe(401);
});

test('what a stranger types as a name is not recorded, since it may be a secret', async () => {
  const bridge = await scratchBridge();
  const { secret } = await addAccount(bridge.context, { name: 'soc' });
  await statusOf(taxiiClient(bridge.url, { name: secret, secret: 'soc' }));
  expect(await auditOf(bridge, 'login-failed')).toEqual([
    { time: expect.any(String), action: 'login-failed', address: '127.0.0.1', reason: 'unknown-account' },
  ]);
});

test('anonymous read is off until a collection turns it on, and serves TLP:CLEAR alone', async () => {
  const bridge = await scratchBridge();
  const anonymous = taxiiClient(bridge.url);
  const closed = await addCollection(bridge.store);
  expect(await statusOf(anonymous)).toBe(401);

  const open = await addCollection(bridge.store, { settings: { anonymousRead: true } });
  const objects = [marked('clear'), marked('green'), {}].map((marking, n) =>
    indicator(`h${n}.example.com`, marking),
  );
  await (await bridge.account()).post(open.id, objects);
  await bridge.access.refresh();

  expect(await anonymous.collections()).toMatchObject([{ id: open.id, can_read: true, can_write: false }]);
  expect(await anonymous.objects(open.id)).toEqual([objects[0]]);
  for (const [method, path] of [
    ['GET', objectsOf(closed)],
    ['POST', objectsOf(open)],
    ['DELETE', `${objectsOf(open)}${objects[0].id}/`],
  ]) {
    const { status, headers } = await anonymous.call(method, path);
    expect([status, headers['www-authenticate']]).toEqual([401, expect.stringContaining('Basic')]);
  }
  expect(await statusOf(anonymous, { authorization: 'Bearer wrong' }, objectsOf(open))).toBe(401);
  expect(await statusOf(anonymous, { authorization: basic({ name: '', secret: '' }) }, objectsOf(open))).toBe(
    200,
  );
});
