import ipaddr from 'ipaddr.js';

const WILDCARDS = new Map([
  ['0.0.0.0', '127.0.0.1'],
  ['::', '::1'],
]);

/** `--host` takes an IPv6 address with or without brackets. */
export function bareHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

/** Where this machine reaches a server that listens on the host. */
export function localHost(host: string): string {
  return WILDCARDS.get(bareHost(host)) ?? bareHost(host);
}

export function isLoopback(address: string): boolean {
  return ipaddr.process(address).range() === 'loopback';
}
