import { blockLength, hostsOf, NetworkSet, prefixOf, readNetwork } from './networks.js';
import { NO_WARNINGLISTS } from './warninglists.js';

export type SuppressionOrigin = 'withdrawn' | 'never-publish' | 'whitelist' | 'safelist' | 'warninglist';

/** An entry that stops values from being served anywhere. */
export interface Suppression {
  readonly origin: SuppressionOrigin;
  /** The key of the entry, which for a block or a domain may differ from the value that it covers. */
  readonly entry: string;
  /** The operator's reason, or the name of the safelist library or the warninglist. */
  readonly reason?: string;
  /** It covers its own key and no other. */
  readonly exact?: boolean;
}

const PRECEDENCE: readonly SuppressionOrigin[] = ['withdrawn', 'never-publish', 'whitelist', 'safelist'];

/**
 * Every value that must not be served. An address or a block also covers the blocks around it, since blocking one
 * of those would block it, and a block covers what is inside it. An entry of the never-publish list also covers the
 * URLs and mail addresses at its host, and a domain's subdomains.
 */
export class Suppressions {
  readonly #exact = new Map<string, Suppression>();
  readonly #blocks = new Map<string, Suppression>();
  readonly #blockLengths = new Set<number>();
  readonly #hosts: Suppressions | undefined;
  #networks: NetworkSet<Suppression> | undefined;

  constructor(
    readonly entries: readonly Suppression[],
    readonly stamp = '',
    readonly lists = NO_WARNINGLISTS,
    coverHosts = true,
  ) {
    const weakestFirst = entries.toSorted(
      (a, b) => PRECEDENCE.indexOf(b.origin) - PRECEDENCE.indexOf(a.origin),
    );
    for (const suppression of weakestFirst) {
      this.#exact.set(suppression.entry, suppression);
      const block = isBlock(suppression) && readNetwork(suppression.entry);
      if (!block) continue;
      this.#blocks.set(prefixOf(block), suppression);
      this.#blockLengths.add(block.length);
    }
    const configured = coverHosts ? entries.filter(({ origin }) => origin === 'never-publish') : [];
    this.#hosts =
      configured.length > 0 ? new Suppressions(configured, '', NO_WARNINGLISTS, false) : undefined;
  }

  get isEmpty(): boolean {
    return this.entries.length === 0 && !this.lists.suppresses;
  }

  /** Why the value with this key is not served, if it is not. */
  covering(key: string): Suppression | undefined {
    if (this.isEmpty) return undefined;
    return (
      this.#exact.get(key) ?? this.#around(key) ?? this.#inside(key) ?? this.#atHost(key) ?? this.#listed(key)
    );
  }

  /** The entries that only one of the two has. */
  differenceFrom(other: Suppressions): Suppressions {
    const only = (these: Suppressions, others: Suppressions): Suppression[] => {
      const names = new Set(others.entries.map(nameOfEntry));
      return these.entries.filter((each) => !names.has(nameOfEntry(each)));
    };
    return new Suppressions(other === this ? [] : only(this, other).concat(only(other, this)));
  }

  #listed(key: string): Suppression | undefined {
    const hit = this.lists.suppresses ? this.lists.hit(key) : undefined;
    return hit?.action === 'suppress' ? { origin: 'warninglist', entry: key, reason: hit.list } : undefined;
  }

  #around(key: string): Suppression | undefined {
    const network = this.#blocks.size > 0 && readNetwork(key);
    if (!network) return undefined;
    const prefix = prefixOf(network);
    for (const length of this.#blockLengths) {
      const found =
        length <= network.length &&
        this.#blocks.get(prefix.slice(0, prefix.length - network.length + length));
      if (found) return found;
    }
    return undefined;
  }

  #inside(key: string): Suppression | undefined {
    const block = blockLength(key) !== undefined && readNetwork(key);
    if (!block) return undefined;
    // Sorted only when a block is asked about, since a whitelist may hold a million addresses.
    this.#networks ??= new NetworkSet(
      this.entries.flatMap((each): [string, Suppression][] => {
        const network = !each.exact && readNetwork(each.entry);
        return network ? [[prefixOf(network), each]] : [];
      }),
    );
    return this.#networks.overlapping(prefixOf(block))?.label;
  }

  #atHost(key: string): Suppression | undefined {
    for (const host of this.#hosts ? hostsOf(key) : []) {
      const found = this.#hosts?.covering(host);
      if (found) return found;
    }
    return undefined;
  }
}

/** The same for two entries that cover the same values, from the same origin. */
export function nameOfEntry({ origin, entry, exact }: Suppression): string {
  return `${origin} ${exact} ${entry}`;
}

function isBlock({ entry, exact }: Suppression): boolean {
  return !exact && blockLength(entry) !== undefined;
}

/** Where to look for what these entries cover, beside their own keys. */
export function searchFor({ entries, lists }: Suppressions): { keyPrefixes: string[]; blocks: boolean } {
  if (lists.suppresses) return { keyPrefixes: [''], blocks: false };
  const prefixes = new Set(
    entries.filter((each) => each.origin === 'never-publish' || isBlock(each)).map(keyPrefix),
  );
  return {
    keyPrefixes: prefixes.has('') ? [''] : [...prefixes],
    blocks: entries.some(({ entry, exact }) => !exact && readNetwork(entry)),
  };
}

/** How every key inside an entry begins: the whole octets of an IPv4 block, or the first group of an IPv6 one. */
function keyPrefix({ origin, entry }: Suppression): string {
  const length = origin === 'never-publish' ? 0 : (blockLength(entry) ?? 0);
  if (entry.includes(':')) return length >= 16 ? (/^[1-9a-f][^:]*:/.exec(entry)?.[0] ?? '') : '';
  return entry.split('.', Math.floor(length / 8)).join('.');
}

export function suppressedBecause(suppression: Pick<Suppression, 'origin'> | undefined): string {
  return {
    withdrawn: 'An operator withdrew it.',
    'never-publish': 'The never-publish setting covers it.',
    whitelist: "It is on the service's whitelist.",
    safelist: 'It is on a safelist in the service.',
    warninglist: 'It is on a warninglist that suppresses.',
  }[suppression?.origin ?? 'safelist'];
}
