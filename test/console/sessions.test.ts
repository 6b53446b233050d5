import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DAY, HOUR } from '../../src/clock/duration.js';
import { ACTIONS, PAGES } from '../../src/console/pages/routes.js';
import { changeAccount, removeAccount, rotateSecret } from '../../src/operations/accounts.js';
import { startBridge } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { auditOf } from './rig.js';
import { signedIn, visitor } from './visitor.js';

const clock = manualClock();
let bridge: Awaited<ReturnType<typeof startBridge>>;
beforeAll(async () => {
  bridge = await startBridge({ clock });
});
afterAll(() => bridge.close());

const operator = (on = bridge) => on.account(['*:read'], { operator: true });
const filled = (paths) => Object.keys(paths).map((path) => path.replace(/:\w+/g, 'x'));

test('no page or action is open to a stranger, or to credentials without a session', async () => {
  const { name, secret } = await operator();
  const headers = { authorization: `Basic ${btoa(`${name}:${secret}`)}` };
  const stranger = visitor(bridge.url, `bridge_console=${'0'.repeat(64)}`);
  for (const [method, paths] of [
    ['GET', PAGES],
    ['POST', ACTIONS],
  ]) {
    for (const path of filled(paths)) {
      const { status, location } = await stranger.call(method, path, { headers });
      expect([path, status, location?.split('?')[0]]).toEqual([path, 303, '/console/sign-in']);
    }
  }
});

test('only an account with the right secret signs in, and each attempt is audited', async () => {
  const account = await operator();
  const client = visitor(bridge.url);
  const wrong = await client.signIn({ ...account, secret: 'wrong' });
  expect(wrong.text).toContain('The name or secret is wrong');
  expect(wrong.headers['www-authenticate']).toBeUndefined();
  expect(wrong.field('name')).toBe(account.name);
  expect((await client.signIn({ name: account.secret, secret: account.name })).markup).not.toContain(
    account.secret,
  );
  expect((await client.signIn({ name: '', secret: '' })).status).toBe(400);
  expect(await client.isSignedIn()).toBe(false);

  const { headers } = await client.signIn({ ...account, secret: `${account.secret}\r\n` });
  expect(headers['set-cookie']).toMatch(/; Path=\/console; HttpOnly; SameSite=Lax$/);
  const stolen = visitor(bridge.url, client.cookie);
  expect(await stolen.isSignedIn()).toBe(true);
  await client.post('/sign-out');
  expect(await stolen.isSignedIn()).toBe(false);
  const actions = (await auditOf(bridge, { account: account.name })).map(({ action }) => action);
  expect(actions).toEqual(['account-added', 'login-failed', 'console-login', 'console-logout']);
});

test.each([
  ['/explain?value=a%2Fb', '/console/explain?value=a%2Fb'],
  ['//elsewhere.example', '/console/'],
  ['https://elsewhere.example/', '/console/'],
  ['/x/../..//elsewhere.example', '/console/'],
  ['/x/%2e%2e/%2e%2e/api', '/console/'],
])('signing in with next=%s goes on to %s', async (next, location) => {
  expect((await visitor(bridge.url).signIn(await operator(), { next })).location).toBe(location);
});

describe('a session', () => {
  const change = (name, changes) => changeAccount(bridge.context, name, changes);
  test.each([
    [
      'its account is disabled, even for a moment',
      async (name) => {
        await change(name, { disabled: true });
        await change(name, { disabled: false });
      },
    ],
    ['its secret is rotated, even with an overlap', (name) => rotateSecret(bridge.context, name, DAY)],
    ['its account expires', (name) => change(name, { expiresAt: clock.now() })],
    ['its address is no longer allowed', (name) => change(name, { allowlist: ['192.0.2.0/24'] })],
    ['its account is removed', (name) => removeAccount(bridge.context, name)],
    ['twelve hours have passed', () => clock.advance(12 * HOUR)],
  ])('ends when %s', async (_, end) => {
    const account = await operator();
    const client = await signedIn(bridge.url, account);
    expect(await client.isSignedIn()).toBe(true);
    await end(account.name);
    expect(await client.isSignedIn()).toBe(false);
  });

  test('loses a role at once', async () => {
    const account = await operator();
    const client = await signedIn(bridge.url, account);
    await change(account.name, { operator: false });
    expect([(await client.get('/partners')).status, (await client.get('/account')).status]).toEqual([
      403, 200,
    ]);
  });

  test('begun with a replaced secret ends with that secret', async () => {
    const account = await operator();
    await rotateSecret(bridge.context, account.name, HOUR);
    const client = await signedIn(bridge.url, account);
    expect(await client.isSignedIn()).toBe(true);
    clock.advance(HOUR);
    expect(await client.isSignedIn()).toBe(false);
  });

  test('holds on another replica, and ends on both', async () => {
    const replica = await startBridge({ clock, settings: { 'data-dir': bridge.dataDir } });
    onTestFinished(replica.close);
    const here = await signedIn(bridge.url, await operator());
    const token = (await here.get('/')).field('token');
    await visitor(replica.url, here.cookie).call('POST', '/sign-out', { form: { token } });
    expect(await here.isSignedIn()).toBe(false);
  });
});

test("every action needs this session's token", async () => {
  const [client, other] = [
    await signedIn(bridge.url, await operator()),
    await signedIn(bridge.url, await operator()),
  ];
  const token = (await other.get('/')).field('token');
  for (const path of [...filled(ACTIONS), '/sign-out']) {
    for (const form of [{}, { token }])
      expect((await client.call('POST', path, { form })).text).toContain('from another session');
  }
});

test.each([
  [{ 'sec-fetch-site': 'cross-site' }],
  [{ 'sec-fetch-site': 'same-site' }],
  [{ origin: 'http://elsewhere.example' }],
  [{ origin: 'null' }],
])('a sign-in form sent with %j is refused', async (headers) => {
  const { name, secret } = await operator();
  const send = (given) =>
    visitor(bridge.url).call('POST', '/sign-in', { form: { name, secret }, headers: given });
  expect((await send(headers)).text).toContain('from another site');
  expect((await send({ origin: bridge.url })).status).toBe(303);
});

test('pages forbid inline and outside content, and are never cached', async () => {
  const client = await signedIn(bridge.url, await operator());
  for (const path of ['/', '/sign-in', '/nothing', '/partners/%E0%A4%A']) {
    const { headers } = await client.get(path);
    expect(headers['content-security-policy']).toContain("default-src 'none'");
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|https?:|data:/);
    expect(headers).toMatchObject({
      'cache-control': 'no-store',
      'content-type': 'text/html; charset=utf-8',
    });
  }
  expect((await client.get('/partners/%E0%A4%A')).status).toBe(400);
  expect((await client.post('/revocations/withdraw', { value: 'x'.repeat(300_000) })).status).toBe(413);
});

test('under a public URL, links, redirects and the cookie carry its prefix', async () => {
  const behind = await startBridge({ settings: { 'public-url': 'https://intel.example.org/bridge' } });
  onTestFinished(behind.close);
  const account = await operator(behind);
  for (const url of [behind.url, `${behind.url}/bridge`]) {
    const client = visitor(url);
    expect((await client.get('/pushes')).location).toBe('/bridge/console/sign-in?next=%2Fpushes');
    const { headers, location } = await client.signIn(account);
    expect(location).toBe('/bridge/console/');
    expect(headers['set-cookie']).toContain('Path=/bridge/console; HttpOnly; Secure');
    const { markup } = await client.get(`/partners/${account.name}`);
    expect(markup).toContain('https://intel.example.org/bridge/taxii2/');
    expect(markup.match(/(?:href|src|action)="(?!#|\/bridge\/console\/)[^"]*/g)).toBeNull();
  }
});
