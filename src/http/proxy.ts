import { unescape as percentDecode } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import type { Dispatcher } from 'undici';
import { Agent, ProxyAgent } from 'undici';

export type Environment = Readonly<Record<string, string | undefined>>;

/** The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a URL. This machine is never reached through one. */
export function proxyFor(url: URL, env: Environment): URL | undefined {
  const variable = (name: string): string => (env[name] || env[name.toUpperCase()] || '').trim();
  const secure = url.protocol === 'https:';
  const name = secure ? 'https_proxy' : 'http_proxy';
  const proxy = variable(name);
  const host = withoutBrackets(url.hostname);
  const port = url.port || (secure ? '443' : '80');
  const exemptions = variable('no_proxy')
    .toLowerCase()
    .split(/[\s,]+/);
  if (!proxy || isThisMachine(url) || exemptions.some((entry) => covers(entry, host, port))) return undefined;
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  // These end the host, so the start of the password would be taken for the proxy's port.
  if (/:\/\/.*[/?#].*@/.test(address))
    throw new Error(`In ${name.toUpperCase()}, write a password's / as %2F, ? as %3F and # as %23`);
  // The value may hold a password, so the message leaves it out.
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    throw new Error(`${name.toUpperCase()} must be an http or https URL, such as http://proxy.example:3128`);
  return new URL(address);
}

/** For requests to a URL: through the environment's proxy, if it names one. */
export function dispatcherFor(
  url: URL,
  env: Environment,
  tls: { cert?: Buffer; key?: Buffer; ca?: Buffer } = {},
): Dispatcher {
  const proxy = proxyFor(url, env);
  return proxy
    ? new ProxyAgent({ uri: proxy.origin, token: authorizationOf(proxy), requestTls: tls })
    : new Agent({ connect: tls });
}

/** The proxy's own credentials as a header. A `%` that starts no escape stands for itself. */
function authorizationOf({ username, password }: URL): string | undefined {
  if (!username) return undefined;
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`;
}

export function isThisMachine(url: URL): boolean {
  const host = withoutBrackets(url.hostname);
  if (!ipaddr.isValid(host)) return host === 'localhost' || host.endsWith('.localhost');
  return ['loopback', 'unspecified'].includes(ipaddr.process(host).range());
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    if (!ipaddr.isValid(host)) return false;
    const [address, block] = [ipaddr.parse(host), ipaddr.parseCIDR(entry)];
    return address.kind() === block[0].kind() && address.match(block);
  }
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const domain = withoutBrackets(name).replace(/^\*?\./, '');
  return domain !== '' && onlyPort === port && (host === domain || host.endsWith(`.${domain}`));
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
