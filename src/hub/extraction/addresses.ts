import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { Entity } from './entity.js';

const INTERNAL_RANGES = new Set([
  'private',
  'loopback',
  'unspecified',
  'broadcast',
  'linkLocal',
  'uniqueLocal',
]);

/** An IP address or CIDR block. */
export function address(text: string): Entity | undefined {
  const [, written, prefix] = /^([\da-f:.]{2,45})(?:\/(\d{1,3}))?$/i.exec(text) ?? [];
  // Lists pad octets to three digits to make them sort. "1.02.3.4" is a version.
  const host =
    written && /^\d{3}(?:\.\d{3}){3}$/.test(written) ? written.split('.').map(Number).join('.') : written;
  // Node's test is strict where ipaddr.js would also take "1.2", octal and hex.
  const family = isIP(host ?? '');
  if (!host || !family || (family === 6 && !ipaddr.isValid(host))) return undefined;
  const value = family === 4 ? host : ipaddr.IPv6.parse(host).toRFC5952String();
  if (prefix === undefined) return { type: family === 4 ? 'IP4' : 'IP6', value };
  if (Number(prefix) > (family === 4 ? 32 : 128)) return undefined;
  return { type: 'CIDR_BLOCK', value: `${value}/${Number(prefix)}` };
}

const isAddress = ({ type }: Entity): boolean => type === 'IP4' || type === 'IP6' || type === 'CIDR_BLOCK';

/** An address that means something only inside one network, or a netmask. */
export function isInternal(entity: Entity): boolean {
  if (!isAddress(entity)) return false;
  // Parsing is slow, and few addresses begin as an internal one does.
  if (!/^(?:0|10|127|169|172|192|255)\.|:/.test(entity.value)) return false;
  const host = entity.value.replace(/\/\d+$/, '');
  return host.startsWith('255.') || INTERNAL_RANGES.has(ipaddr.parse(host).range());
}

/** Where a block that covers the range can start: at the range's own start, with any of its last bits cleared. */
export function coveringStarts(rangeStart: string): string[] {
  const [family, digits] = [rangeStart.charAt(0), rangeStart.slice(1)];
  const starts = [rangeStart];
  for (let start = BigInt(`0x${digits}`); start > 0n; ) {
    start &= start - 1n;
    starts.push(family + start.toString(16).padStart(digits.length, '0'));
  }
  return starts;
}

/** The first and last address that a value covers, as text that sorts within its family. */
export function rangeOf(entity: Entity): { rangeStart: string | null; rangeEnd: string | null } {
  if (!isAddress(entity)) return { rangeStart: null, rangeEnd: null };
  const [host = '', prefix] = entity.value.split('/');
  const bytes = ipaddr.parse(host).toByteArray();
  const bits = prefix === undefined ? bytes.length * 8 : Number(prefix);
  const hostBits = (index: number): number => 0xff >> Math.min(8, Math.max(0, bits - index * 8));
  const text = (edge: number[]): string =>
    `${bytes.length === 4 ? 4 : 6}${Buffer.from(edge).toString('hex')}`;
  return {
    rangeStart: text(bytes.map((byte, index) => byte & ~hostBits(index))),
    rangeEnd: text(bytes.map((byte, index) => byte | hostBits(index))),
  };
}
