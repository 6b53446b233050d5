import { isIP } from 'node:net';
import type { Request } from 'express';
import ipaddr from 'ipaddr.js';

type Block = [ipaddr.IPv4 | ipaddr.IPv6, number];

/** The client's address, as the trusted proxies report it. */
export function addressOf(request: Request): string {
  const reported = request.ip ?? '';
  // Some proxies append the client's port.
  const address = /^(?:\[(.+)\](?::\d+)?|([\d.]+):\d+)$/.exec(reported)?.slice(1).join('') ?? reported;
  return isIP(address) ? address.replace(/^::ffff:(?=\d+\.)/i, '') : 'unknown';
}

/** An address or CIDR block as `network/prefix`; undefined when it is neither. */
export function canonicalBlock(text: string): string | undefined {
  const [, address = '', length] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text.trim()) ?? [];
  if (!isIP(address)) return undefined;
  const parsed = ipaddr.process(address);
  const width = parsed.kind() === 'ipv4' ? 32 : 128;
  const written = isIP(address) === 4 ? 32 : 128;
  const prefix = Number(length ?? written) - (written - width);
  if (prefix < 0 || prefix > width) return undefined;
  const family = width === 32 ? ipaddr.IPv4 : ipaddr.IPv6;
  return `${family.networkAddressFromCIDR(`${parsed}/${prefix}`)}/${prefix}`;
}

/** A test for membership in canonical blocks. With no blocks it admits every address. */
export function allowlistOf(blocks: readonly string[]): (address: string) => boolean {
  if (blocks.length === 0) return () => true;
  const parsed = blocks.map((block): Block => ipaddr.parseCIDR(block));
  return (text) => {
    if (!ipaddr.isValid(text)) return false;
    const address = ipaddr.process(text);
    return parsed.some((block) => block[0].kind() === address.kind() && address.match(block));
  };
}
