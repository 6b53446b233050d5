import { request } from 'undici';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { changeAccount } from '../../src/operations/accounts.js';
import { startBridge } from '../support/bridge.js';
import { providerScene } from './provider.js';
import { auditOf } from './rig.js';
import { visitor } from './visitor.js';

const PEOPLE = {
  ana: { email: 'Ana@Example.org', email_verified: true },
  unverified: { email: 'ana@example.org', email_verified: false },
  silent: { email: 'ana@example.org' },
  stranger: { email: 'nobody@example.org', email_verified: true },
  nameless: {},
};

let scene: Awaited<ReturnType<typeof providerScene>>;
beforeAll(async () => {
  scene = await providerScene(PEOPLE);
  await scene.bridge.account(['*:read'], { name: 'ana', sso: 'ana@example.org' });
});
afterAll(() => scene.close());

/** Goes to the provider and through it. Resolves to the path by which it sends the browser back. */
async function viaProvider(client, subject, on = scene) {
  on.signedInAs = subject;
  const jar = new Map();
  let url = (await client.get('/sso', { next: '/account' })).location;
  while (url.startsWith(on.issuer)) {
    const { headers, body } = await request(url, { headers: { cookie: [...jar.values()].join('; ') } });
    await body.dump();
    for (const cookie of [headers['set-cookie'] ?? []].flat())
      jar.set(cookie.split('=')[0], cookie.split(';')[0]);
    url = new URL(headers.location, url).href;
  }
  return url.replace(`${on.bridge.url}/console`, '');
}

async function signOn(subject, on = scene) {
  const client = visitor(on.bridge.url);
  return { client, page: await client.follow(await client.get(await viaProvider(client, subject, on))) };
}

test('a verified address signs in to its account, until the account is linked to another', async () => {
  const { client, page } = await signOn('ana');
  expect(page.text).toContain('Your account ana');
  expect(await auditOf(scene.bridge, { actions: ['console-login'] })).toMatchObject([
    { account: 'ana', detail: { sso: 'ana@example.org' } },
  ]);
  await changeAccount(scene.bridge.context, 'ana', { sso: 'successor@example.org' });
  expect(await client.isSignedIn()).toBe(false);
  await changeAccount(scene.bridge.context, 'ana', { sso: 'ana@example.org', disabled: true });
  expect((await signOn('ana')).page.text).toContain('The account is disabled');
  await changeAccount(scene.bridge.context, 'ana', { disabled: false });
  await expect(scene.bridge.account([], { sso: 'ANA@example.org' })).rejects.toThrow(
    'already signs in as ana',
  );
});

test.each([
  ['unverified', 'has not verified'],
  ['silent', 'has not verified'],
  ['stranger', 'No account belongs to nobody@example.org'],
  ['nameless', 'no claim named email'],
  [undefined, 'did not sign you in'],
])('%s is turned away', async (subject, words) => {
  const { client, page } = await signOn(subject);
  expect([page.status, page.text, await client.isSignedIn()]).toEqual([
    403,
    expect.stringContaining(words),
    false,
  ]);
});

test('the way back works once, and only in the browser that set out', async () => {
  const [client, other] = [visitor(scene.bridge.url), visitor(scene.bridge.url)];
  const back = await viaProvider(client, 'ana');
  const again = visitor(scene.bridge.url, client.cookie);
  await other.get('/sso');
  expect([
    (await other.get(back)).status,
    (await client.get(back)).status,
    (await again.get(back)).status,
  ]).toEqual([400, 303, 502]);
});

test('another claim can be chosen, and secrets work while the provider is down', async () => {
  const own = await providerScene(PEOPLE, { 'oidc-claim': 'sub' });
  onTestFinished(own.close);
  const account = await own.bridge.account(['*:read'], { name: 'by-subject', sso: 'nameless' });
  expect((await signOn('nameless', own)).page.text).toContain('Your account by-subject');
  const client = visitor(own.bridge.url);
  const back = await viaProvider(client, 'nameless', own);
  own.stopProvider();
  expect((await client.get(back)).text).toContain('A secret still works');
  expect((await client.signIn(account)).status).toBe(303);
});

test('half a configuration, or a provider over plain HTTP elsewhere, is refused at the start', async () => {
  await expect(startBridge({ settings: { 'oidc-client-id': 'bridge' } })).rejects.toThrow(
    'both oidc-issuer and oidc-client-id',
  );
  await expect(
    startBridge({ settings: { 'oidc-issuer': 'http://login.example.org', 'oidc-client-id': 'x' } }),
  ).rejects.toThrow('expected https');
});
