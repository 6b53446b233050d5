import { hash } from 'node:crypto';
import { valueKey } from './key.js';
import type { Network } from './networks.js';
import { NetworkSet, prefixOf, readNetwork, unmapped, widestLength } from './networks.js';
import { isPublicSuffix } from './suffixes.js';
import { bareHostOf } from './url-hosts.js';
import type { Warninglists } from './warninglists.js';
import type { WellKnown } from './well-known.js';

/** The ranges for documentation are left out: sample data lives in them, and blocking them harms nobody. */
const SPECIAL_SPACE = {
  'unspecified address space': ['0.0.0.0/8', '::'],
  'loopback address space': ['127.0.0.0/8', '::1'],
  'private address space': ['10.0.0.0/8', '100.64.0.0/10', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'],
  'link-local address space': ['169.254.0.0/16', 'fe80::/10'],
  'multicast address space': ['224.0.0.0/4', 'ff00::/8'],
  'reserved address space': ['192.0.0.0/24', '192.88.99.0/24', '198.18.0.0/15', '240.0.0.0/4', '2001:2::/48'],
};
const GLOBAL_IPV6 = '16:001';

const EMPTY_FILE = new Set(
  ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512', 'sha3-256', 'sha3-512'].map((algorithm) =>
    hash(algorithm, ''),
  ),
);

export const ONLY_IN_URL = 'its reports name it only as the host of a URL with a path';

/** Says which values are dangerous to block. Each reason completes "It is guarded, because". */
export class Guards {
  readonly #names = new Map<string, string>();
  readonly #networks: NetworkSet<string>;

  constructor(
    { resolvers, platforms, hosting }: WellKnown,
    readonly lists: Warninglists,
  ) {
    const networks: [string, string][] = [];
    for (const [what, entries] of Object.entries({
      ...SPECIAL_SPACE,
      'a well-known public resolver': resolvers,
      'a well-known platform': [...platforms, ...hosting],
    })) {
      for (const key of entries.map(valueKey)) {
        const network = readNetwork(key);
        if (network) networks.push([prefixOf(network), what]);
        else this.#names.set(key.replace(/^www\./, ''), what);
      }
    }
    this.#networks = new NetworkSet(networks);
  }

  isExcepted(key: string): boolean {
    return this.lists.exceptions.has(key);
  }

  /** Why the value with this key is guarded, if it is. */
  on(key: string): string | undefined {
    const found = this.examine(key);
    return found?.action === 'guard' ? found.reason : undefined;
  }

  /** The same, or else what a warninglist that only warns says of it. */
  examine(key: string): { action: 'guard' | 'warn'; reason: string } | undefined {
    if (this.isExcepted(key)) return undefined;
    const reason = this.#builtIn(key);
    if (reason) return { action: 'guard', reason };
    const hit = this.lists.hit(key);
    if (!hit || hit.action === 'suppress') return undefined;
    const relation = hit.isInside ? 'contains an entry of' : 'is on';
    return { action: hit.action, reason: `it ${relation} the warninglist ${JSON.stringify(hit.list)}` };
  }

  #builtIn(key: string): string | undefined {
    if (!/[.:]/.test(key)) return EMPTY_FILE.has(key) ? 'it is the hash of an empty file' : undefined;
    const host = readNetwork(key) || !/[/:@?#]/.test(key) ? key : bareHostOf(key);
    if (host === undefined || this.isExcepted(host)) return undefined;
    const network = readNetwork(host);
    if (network) return this.#onNetwork(unmapped(network));
    const known = this.#names.get(host.replace(/^www\./, ''));
    if (known) return `it is ${known}`;
    return isPublicSuffix(host) ? 'it is a public suffix, under which anyone can have a name' : undefined;
  }

  #onNetwork(network: Network): string | undefined {
    const prefix = prefixOf(network);
    const found = this.#networks.overlapping(prefix);
    if (found && !found.isInside) return `it is ${found.label.endsWith('space') ? 'in ' : ''}${found.label}`;
    if (network.length < widestLength(network)) return `it is wider than /${widestLength(network)}`;
    if (found) return `it contains ${found.label}`;
    return network.bytes.length > 4 && !prefix.startsWith(GLOBAL_IPV6)
      ? 'it is in reserved address space'
      : undefined;
  }
}
