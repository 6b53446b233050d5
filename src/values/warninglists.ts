// MISP's warninglists hold millions of entries. Each list's names stay one sorted text, which takes a tenth of the
// memory of a `Set`, and loads at once.

import { hostsOf, NetworkSet, prefixOf, readNetwork, unmapped } from './networks.js';
import { publicSuffixOf } from './suffixes.js';
import { bareHostOf } from './url-hosts.js';

/** The strongest first. */
export const ACTIONS = ['suppress', 'guard', 'warn'] as const;
export type Action = (typeof ACTIONS)[number];

export type Kind = 'address' | 'name' | 'url' | 'email' | 'other';

/** What an entry stands for beside itself. Whatever else lies beneath an entry that is not `exact` is only warned of. */
export const SPAN = { exact: '0', shared: '1', subdomains: '2', everything: '3' } as const;
export type Span = (typeof SPAN)[keyof typeof SPAN];

/** A stored format. */
export interface ListContent {
  /** The kinds of value that it applies to. */
  readonly kinds: readonly Kind[];
  /** In order of key, a line each: the key, then the digit of its span. */
  readonly lines: string;
  /** Each as its `prefixOf`. */
  readonly networks: readonly string[];
}

export interface Hit {
  readonly list: string;
  readonly action: Action;
  /** Set when the value is a block, and the entry lies inside it. */
  readonly isInside?: boolean;
}

function hashOf(text: string, start = 0, end = text.length): number {
  let hash = 0x811c9dc5;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 15)) >>> 0;
}

export class ListEntries {
  /** A bit for each key's hash. It spares nineteen of twenty searches, of which a POST would need millions. */
  readonly #bits: Uint8Array;

  constructor(readonly content: ListContent) {
    const { lines } = content;
    this.#bits = new Uint8Array(2 ** Math.ceil(Math.log2(lines.length / 8 + 64)));
    for (
      let start = 0, end = lines.indexOf('\n');
      end >= 0;
      start = end + 1, end = lines.indexOf('\n', start)
    ) {
      const hash = hashOf(lines, start, end - 1);
      const at = (hash >>> 3) & (this.#bits.length - 1);
      this.#bits[at] = (this.#bits[at] ?? 0) | (1 << (hash & 7));
    }
  }

  spanOf(key: string, hash: number): Span | undefined {
    if (!((this.#bits[(hash >>> 3) & (this.#bits.length - 1)] ?? 0) & (1 << (hash & 7)))) return undefined;
    const { lines } = this.content;
    for (let low = 0, high = lines.length; low < high; ) {
      const end = lines.indexOf('\n', (low + high) >> 1);
      const start = lines.lastIndexOf('\n', end - 1) + 1;
      const listed = lines.slice(start, end - 1);
      if (listed === key) return lines[end - 1] as Span;
      if (listed < key) low = end + 1;
      else high = start;
    }
    return undefined;
  }
}

export interface Warninglist {
  readonly name: string;
  readonly action: Action;
  readonly entries: ListEntries;
}

/** The operator's warninglists, and the values that are excepted from them and from the built-in guards. */
export class Warninglists {
  readonly #networks: NetworkSet<Warninglist>[];
  readonly #byKind = new Map<Kind, Warninglist[]>();
  readonly suppresses: boolean;

  constructor(
    readonly lists: readonly Warninglist[],
    readonly exceptions: ReadonlySet<string>,
    readonly stamp = '',
  ) {
    this.suppresses = lists.some(({ action }) => action === 'suppress');
    this.#networks = ACTIONS.map(
      (action) =>
        new NetworkSet(
          lists.flatMap((list) =>
            list.action === action
              ? list.entries.content.networks.map((prefix) => [prefix, list] as const)
              : [],
          ),
        ),
    );
    for (const list of lists.filter(({ entries }) => entries.content.lines !== ''))
      for (const kind of list.entries.content.kinds)
        this.#byKind.set(kind, [...(this.#byKind.get(kind) ?? []), list]);
  }

  /** The strongest that any list says of the value with this key. */
  hit(given: string): Hit | undefined {
    if (this.lists.length === 0 || this.exceptions.has(given)) return undefined;
    const key = (/[/:]/.test(given) && bareHostOf(given)) || given;
    if (this.exceptions.has(key)) return undefined;
    const network = readNetwork(key);
    if (!network) return this.#named(key);
    const prefix = prefixOf(unmapped(network));
    for (const set of this.#networks) {
      const found = set.overlapping(prefix);
      if (found) return { list: found.label.name, action: found.label.action, isInside: found.isInside };
    }
    return undefined;
  }

  #named(key: string): Hit | undefined {
    const hosts = key.includes('.') ? hostsOf(key) : [];
    const [host] = hosts;
    const kind = !host ? 'other' : host === key ? 'name' : /[/?#]/.test(key) ? 'url' : 'email';
    let best: Hit | undefined;
    for (const candidate of kind === 'name' ? hosts : [key, ...hosts]) {
      const hash = hashOf(candidate);
      for (const list of this.#byKind.get(kind) ?? []) {
        const span = list.entries.spanOf(candidate, hash);
        if (!span || (span === SPAN.exact && candidate !== key)) continue;
        const isMeant =
          candidate === key ||
          (span >= (kind === 'name' ? SPAN.subdomains : SPAN.everything) &&
            // What is registered under a public suffix has an owner of its own.
            candidate.length > publicSuffixOf(host ?? '').length);
        const action = isMeant ? list.action : 'warn';
        if (!best || ACTIONS.indexOf(action) < ACTIONS.indexOf(best.action))
          best = { list: list.name, action };
      }
    }
    return best;
  }
}

export const NO_WARNINGLISTS = new Warninglists([], new Set());
