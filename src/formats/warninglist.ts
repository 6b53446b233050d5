import { z } from 'zod';
import { valueKey } from '../values/key.js';
import { hostsOf, prefixOf, readNetwork, unmapped } from '../values/networks.js';
import type { Kind, ListContent, Span } from '../values/warninglists.js';
import { SPAN } from '../values/warninglists.js';
import type { WellKnown } from '../values/well-known.js';
import { parseJson } from './json.js';

/** A site's rank says nothing of what others host beneath it: Tranco lists `pages.dev` and `duckdns.org`. */
const OF_POPULAR_SITES = /\btop[ _-]?\d|tranco|alexa|majestic|crux|popular|most.used/i;
const MOST_HAND_PICKED = 100_000;
/** These name the services that attackers use, and not what is safe. */
const OF_SHARED_HOSTS = /dynamic.dns|living.off|shortener|link.in.bio|ipfs|disposable/i;

const ATTRIBUTES: Record<Kind, RegExp> = {
  address: /\bip\b/,
  name: /domain|hostname/,
  url: /\bur[il]\b/,
  email: /email/,
  other: /^(?!ip-|domain|hostname|ur[il]$)|^.*\|(?!ip|port)/,
};

const word = z.string().trim().toLowerCase();
const listFile = z.object({
  name: z.string().trim().min(1).max(200),
  type: word.pipe(z.enum(['string', 'substring', 'hostname', 'cidr', 'regex'])).default('string'),
  matching_attributes: z.array(word).nullish(),
  list: z.array(z.string()),
});

export interface ReadList {
  readonly name: string;
  /** Undefined for a list of regular expressions, which are not run. */
  readonly content: ListContent | undefined;
  readonly size: number;
  /** Entries of a list of networks that are none. */
  readonly unread: readonly string[];
}

/** Reads a MISP warninglist's `list.json`. `exact` keeps every name from standing for those beneath it. */
export function readWarninglist(text: string, wellKnown: WellKnown, exact: boolean): ReadList {
  const { data, error } = listFile.safeParse(parseJson(text));
  if (!data) {
    const [issue] = error?.issues ?? [];
    throw new SyntaxError(
      `it is no MISP warninglist (${issue?.path.join('.') || 'the file'}: ${issue?.message})`,
    );
  }
  const { name, type, matching_attributes: attributes, list } = data;
  if (type === 'regex') return { name, content: undefined, size: 0, unread: [] };

  const isExact = exact || OF_POPULAR_SITES.test(name) || list.length > MOST_HAND_PICKED;
  const [hosting, platforms] = [new Set(wellKnown.hosting), new Set(wellKnown.platforms)];
  function spanOf(key: string, entry: string): Span {
    if (isExact || (type === 'string' && !/^[*.]/.test(entry))) return SPAN.exact;
    const above = hostsOf(key);
    if (OF_SHARED_HOSTS.test(name) || above.some((host) => hosting.has(host))) return SPAN.shared;
    return above.some((host) => platforms.has(host)) ? SPAN.subdomains : SPAN.everything;
  }

  const spans = new Map<string, Span>();
  const networks = new Set<string>();
  const unread: string[] = [];
  for (const entry of list
    .map((each) => each.trim())
    .filter((each) => each !== '' && !each.startsWith('#'))) {
    const bare = entry.replace(/^\*?\.|\.$/g, '');
    // Most entries are their own key, and finding one out takes ten times as long as this test.
    const key = /^[a-z\d.-]{0,250}[a-z]$/.test(bare) ? bare : valueKey(bare);
    const network = readNetwork(key);
    if (network) networks.add(prefixOf(unmapped(network)));
    else if (type === 'cidr' || key === '') unread.push(entry);
    else if (spanOf(key, entry) > (spans.get(key) ?? '')) spans.set(key, spanOf(key, entry));
  }
  const kinds = (Object.keys(ATTRIBUTES) as Kind[]).filter(
    (kind) => !attributes?.length || attributes.some((attribute) => ATTRIBUTES[kind].test(attribute)),
  );
  const content = {
    kinds,
    lines: [...spans.keys()]
      .sort()
      .map((key) => `${key}${spans.get(key)}\n`)
      .join(''),
    networks: kinds.includes('address') ? [...networks].sort() : [],
  };
  return { name, content, size: spans.size + content.networks.length, unread };
}
