import ipaddr from 'ipaddr.js';
import { recognise } from './syntaxes.js';

const ADDRESS = /^(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]*:[0-9a-f:.]+)(?:\/\d{1,3})?$/;
const BINARY = Array.from({ length: 256 }, (_, byte) => byte.toString(2).padStart(8, '0'));
const HOST = /^(?:[a-z][a-z0-9+.-]*:\/\/)?(?:[^/?#]*@)?(?:\[([0-9a-f:.]+)\]|([^/?#:@\s]+))(?:[:/?#]|$)/;

/** An address or a CIDR block. */
export interface Network {
  readonly bytes: readonly number[];
  /** Of its prefix, in bits. */
  readonly length: number;
}

export function readNetwork(key: string): Network | undefined {
  const plain = plainIpv4(key);
  if (plain) return { bytes: plain, length: 32 };
  const [address = '', length] = ADDRESS.test(key) ? key.split('/') : [];
  if (address === '' || !ipaddr.isValid(address)) return undefined;
  const bytes = ipaddr.parse(address).toByteArray();
  const bits = length === undefined ? bytes.length * 8 : Number(length);
  return bits <= bytes.length * 8 ? { bytes, length: bits } : undefined;
}

/** The library takes twenty times as long, and a list asks about a million addresses. */
function plainIpv4(key: string): number[] | undefined {
  const bytes: number[] = [];
  let byte = -1;
  for (let at = 0; at <= key.length; at++) {
    const digit = key.charCodeAt(at) - 48;
    if (digit >= 0 && digit <= 9 && byte !== 0) byte = Math.max(byte, 0) * 10 + digit;
    else if ((at === key.length || key[at] === '.') && byte >= 0 && byte < 256) {
      bytes.push(byte);
      byte = -1;
    } else return undefined;
  }
  return bytes.length === 4 ? bytes : undefined;
}

/** The length of its prefix, if the key is a CIDR block's. */
export function blockLength(key: string): number | undefined {
  return /\/\d{1,3}$/.test(key) ? readNetwork(key)?.length : undefined;
}

/** The family and the prefix as binary digits, so that a block's text begins that of every network inside it. */
export function prefixOf({ bytes, length }: Network): string {
  const digits = bytes.reduce((text, byte) => text + BINARY[byte], '');
  return `${bytes.length}:${digits.slice(0, length)}`;
}

/** Wider blocks are a large part of the internet. */
export function widestLength({ bytes }: Network): number {
  return bytes.length === 4 ? 8 : 19;
}

/** Some networks, each with a label. Of two that are nested, the outer one stands for both. */
export class NetworkSet<Label> {
  readonly #prefixes: string[] = [];
  readonly #labels: Label[] = [];

  /** Each network is given as its `prefixOf`. */
  constructor(networks: readonly (readonly [prefix: string, label: Label])[]) {
    for (const [prefix, label] of networks.toSorted(([a], [b]) => (a < b ? -1 : Number(a > b)))) {
      if (prefix.startsWith(this.#prefixes.at(-1) ?? '-')) continue;
      this.#prefixes.push(prefix);
      this.#labels.push(label);
    }
  }

  /** One that lies around the network with this prefix, or else inside it. */
  overlapping(prefix: string): { label: Label; isInside: boolean } | undefined {
    let [low, high] = [0, this.#prefixes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#prefixes[middle] ?? '') <= prefix) low = middle + 1;
      else high = middle;
    }
    if (prefix.startsWith(this.#prefixes[low - 1] ?? '-'))
      return { label: this.#labels[low - 1] as Label, isInside: false };
    return this.#prefixes[low]?.startsWith(prefix)
      ? { label: this.#labels[low] as Label, isInside: true }
      : undefined;
  }
}

/** The IPv4 network that `::ffff:192.0.2.1` spells, and any other as it is. */
export function unmapped(network: Network): Network {
  const { bytes, length } = network;
  const isMapped = length >= 96 && bytes.slice(0, 12).every((byte, at) => byte === (at < 10 ? 0 : 255));
  return isMapped ? { bytes: bytes.slice(12), length: length - 96 } : network;
}

/** The key of the block of this length that holds the network. */
export function enclosingKey({ bytes }: Network, length: number): string {
  const masked = bytes.map((byte, at) => byte & (0xff00 >> Math.min(Math.max(length - at * 8, 0), 8)));
  const address = bytes.length === 4 ? masked.join('.') : ipaddr.fromByteArray(masked).toString();
  return recognise(`${address}/${length}`).value;
}

/** The host of a domain, URL or mail address, and then each domain above it. */
export function hostsOf(key: string): string[] {
  const [, bracketed, plain] = ADDRESS.test(key) ? [] : (HOST.exec(key) ?? []);
  const host = (bracketed ?? plain)?.replace(/\.$/, '');
  if (host === undefined || ADDRESS.test(host)) return host ? [host] : [];
  const labels = host.split('.');
  return labels.map((_, start) => labels.slice(start).join('.'));
}
