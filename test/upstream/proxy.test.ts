import { expect, test } from 'vitest';
import { proxyFor } from '../../src/http/proxy.js';
import { againstHub } from './against-hub.js';
import { connect } from './canned.js';
import { tunnelTo } from './tunnel.js';

const HTTPS_PROXY = 'http://proxy.example:3128';

test.each([
  ['https://intel.example', { HTTPS_PROXY }, true],
  ['https://intel.example', { https_proxy: 'proxy.example:3128' }, true],
  ['http://intel.example', { HTTPS_PROXY }, false],
  ['http://intel.example', { HTTP_PROXY: HTTPS_PROXY }, true],
  ['https://api.intel.example', { HTTPS_PROXY, NO_PROXY: 'other.example, .INTEL.example' }, false],
  ['https://api.intel.example', { HTTPS_PROXY, no_proxy: '*.intel.example' }, false],
  ['https://myintel.example', { HTTPS_PROXY, NO_PROXY: 'intel.example' }, true],
  ['https://intel.example', { HTTPS_PROXY, NO_PROXY: 'intel.example:8443' }, true],
  ['https://intel.example', { HTTPS_PROXY, NO_PROXY: 'intel.example:443' }, false],
  ['https://intel.example', { HTTPS_PROXY, NO_PROXY: '*' }, false],
  ['https://192.0.2.9', { HTTPS_PROXY, NO_PROXY: '2001:db8::/32,192.0.2.0/24' }, false],
  ['https://[2001:db8::1]', { HTTPS_PROXY, NO_PROXY: '2001:db8::1' }, false],
  ['https://localhost:8421', { HTTPS_PROXY }, false],
  ['https://127.0.0.2', { HTTPS_PROXY }, false],
  ['https://[::1]', { HTTPS_PROXY }, false],
])('%s with %j is proxied: %s', (url, env, proxied) => {
  expect(proxyFor(new URL(url), env)?.host).toBe(proxied ? 'proxy.example:3128' : undefined);
});

test('a proxy address that cannot be used is named without its password', () => {
  const choose = () =>
    proxyFor(new URL('https://intel.example'), { HTTPS_PROXY: 'socks5://a:hunter2@proxy.example' });
  expect(choose).toThrow(/^HTTPS_PROXY must be an http or https URL/);
  expect(choose).not.toThrow(/hunter2/);
});

test.for(['12#34', 'a/b', '1?'])(
  'the password %s, which would cut the address short, is refused with advice',
  (word) => {
    const env = { HTTPS_PROXY: `http://user:${word}@proxy.example` };
    expect(() => proxyFor(new URL('https://intel.example'), env)).toThrow(
      /^In HTTPS_PROXY, write a password's/,
    );
  },
);

test('calls go through the proxy with its credentials, except to this machine', async () => {
  const { hub, clock, credentials } = await againstHub();
  const proxy = await tunnelTo(new URL(hub.url).port);
  const options = { clock, ...credentials, env: { HTTP_PROXY: proxy.url.replace('//', '//user:word@') } };

  await connect({ url: hub.url, ...options }).service.enclaves();
  expect(proxy.tunnels).toEqual([]);

  const { items } = await connect({ url: 'http://intel.example', ...options }).service.enclaves();
  expect(items[0].name).toBe('Incidents');
  expect(proxy.tunnels[0]).toEqual(['intel.example:80', `Basic ${btoa('user:word')}`]);
});
