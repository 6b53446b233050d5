import type { Kind, ListFormat, ListOrigin } from './format.js';
import { KINDS } from './format.js';
import { webUrl, wholeUrl } from './urls.js';

type Spell = (url: string) => string | undefined;

const ADDRESSES = ['ip', 'ipv4', 'ipv6'] as const;
const HASHES = ['md5', 'sha1', 'sha256'] as const;
const LONGEST_URL = 254;

/** Nobody uses these. */
export const HARMLESS: Record<Kind, string> = {
  ip: '192.0.2.255',
  ipv4: '192.0.2.255',
  ipv6: '2001:db8:ffff::ffff',
  domain: 'empty-list.invalid',
  url: 'empty-list.invalid/',
  md5: '0'.repeat(32),
  sha1: '0'.repeat(40),
  sha256: '0'.repeat(64),
};

const unless = (pattern: RegExp, text: string | undefined): string | undefined =>
  text === undefined || pattern.test(text) ? undefined : text;

const withoutWildcard: Spell = (url) => unless(/\*/, webUrl(url)?.bare);

/** Other kinds have one spelling everywhere, and no character that could mean more. */
function listOf(kind: Kind, spellUrl?: Spell): ListFormat {
  return { syntaxes: KINDS[kind], spell: kind === 'url' && spellUrl ? spellUrl : (value) => value };
}

function neverEmpty(kind: Kind, spellUrl?: Spell): ListFormat {
  return { ...listOf(kind, spellUrl), placeholder: `${HARMLESS[kind]}\n` };
}

/** Many devices read a star as a wildcard. */
export function plainList(kind: Kind): ListFormat {
  return listOf(kind, (url) => unless(/\*/, wholeUrl(url)));
}

function paloAltoUrl(url: string): string | undefined {
  const parts = webUrl(url);
  return parts && !parts.port && parts.bare.length <= LONGEST_URL
    ? unless(/[*^]/, parts.bare.toLowerCase())
    : undefined;
}

function squidUrl(url: string): string | undefined {
  const parts = webUrl(url);
  if (!parts) return undefined;
  const pattern = `^${parts.scheme || 'https?://'}${parts.bare.replace(/[.*+?^$()[\]{}|\\]/g, '\\$&')}$`;
  // Squid reads its files in lines of a kilobyte, and would take the rest for another pattern.
  return pattern.length < 1000 ? pattern : undefined;
}

function nftables(kind: Kind): ListFormat {
  const families = (['ipv4', 'ipv6'] as const).filter((family) => kind === 'ip' || kind === family);
  const setOf = ({ alias }: ListOrigin, family: string): string =>
    `inet enclave_bridge ${family}_${alias.replace(/\W/g, '_')}`;
  return {
    ...listOf(kind),
    disjoint: true,
    head: (origin) =>
      `add table inet enclave_bridge\n${families
        .map(
          (family) =>
            `add set ${setOf(origin, family)} { type ${family}_addr; flags interval; }\nflush set ${setOf(origin, family)}\n`,
        )
        .join('')}`,
    sections: families.map((family) => ({
      syntaxes: KINDS[family],
      open: (origin) => `add element ${setOf(origin, family)} {\n`,
      close: '}\n',
    })),
    line: (value) => `${value},\n`,
  };
}

/** For each device, the kinds that it takes, and how. */
export const PROFILES = {
  paloalto: {
    kinds: [...ADDRESSES, 'domain', 'url'],
    format: (kind) => ({ ...listOf(kind, paloAltoUrl), placeholder: '#\n' }),
  },
  fortigate: {
    kinds: [...ADDRESSES, 'domain', 'url', ...HASHES],
    format: (kind) => neverEmpty(kind, withoutWildcard),
  },
  cisco: {
    kinds: [...ADDRESSES, 'domain', 'url', 'sha256'],
    format: (kind) => neverEmpty(kind, withoutWildcard),
  },
  pfsense: { kinds: [...ADDRESSES, 'domain'], format: neverEmpty },
  squid: {
    kinds: [...ADDRESSES, 'domain', 'url'],
    format: (kind) => ({
      ...neverEmpty(kind, squidUrl),
      ...(kind === 'url' ? { placeholder: `${squidUrl(HARMLESS.url)}\n` } : { disjoint: kind !== 'domain' }),
    }),
  },
  nftables: { kinds: ADDRESSES, format: nftables },
} satisfies Record<string, { kinds: readonly Kind[]; format(kind: Kind): ListFormat }>;
