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

/** Of the ASCII characters alone, which are the same in a string and in UTF-8. */
function hashOf(codeAt: (at: number) => number, start: number, end: number): number {
  let hash = 0x811c9dc5;
  for (let at = start; at < end; at++) {
    const code = codeAt(at);
    if (code < 128) hash = Math.imul(hash ^ code, 0x01000193);
  }
  return (hash ^ (hash >>> 15)) >>> 0;
}

const REMEMBERED = 10_000;
const LINE_END = 10;

export interface ListEntries extends Omit<ListContent, 'lines'> {
  /** In UTF-8, outside the heap, which may grow by a share of what it holds. */
  readonly lines: Buffer;
}

function spanIn(lines: Buffer, key: string): Span | undefined {
  for (let low = 0, high = lines.length; low < high; ) {
    const end = lines.indexOf(LINE_END, (low + high) >> 1);
    const start = lines.lastIndexOf(LINE_END, end - 1) + 1;
    const listed = lines.toString('utf8', start, end - 1);
    if (listed === key) return lines.toString('utf8', end - 1, end) as Span;
    if (listed < key) low = end + 1;
    else high = start;
  }
  return undefined;
}

/** For each hash, the lists that may hold a key with it: a bit for each, by its place modulo 8. */
class Filter {
  readonly #slots: Uint8Array;

  constructor(lists: readonly Warninglist[]) {
    const bytes = lists.reduce((sum, { entries }) => sum + entries.lines.length, 0);
    this.#slots = new Uint8Array(2 ** Math.ceil(Math.log2(bytes / 4 + 1024)));
    for (const [
      place,
      {
        entries: { lines },
      },
    ] of lists.entries()) {
      const codeAt = (at: number): number => lines[at] ?? 0;
      for (let start = 0, end = 0; end < lines.length; end++) {
        if (lines[end] !== LINE_END) continue;
        for (const slot of this.#slotsOf(hashOf(codeAt, start, end - 1)))
          this.#slots[slot] = (this.#slots[slot] ?? 0) | (1 << (place % 8));
        start = end + 1;
      }
    }
  }

  bitsOf(key: string): number {
    const slots = this.#slotsOf(hashOf((at) => key.charCodeAt(at), 0, key.length));
    return slots.reduce((bits, slot) => bits & (this.#slots[slot] ?? 0), 255);
  }

  #slotsOf(hash: number): number[] {
    const [mask, step] = [this.#slots.length - 1, Math.imul(hash, 0x9e3779b1) >>> 7];
    return [hash & mask, (hash + step) & mask, (hash + 2 * step) & mask];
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
  /** It spares nearly every search, of which a POST would need millions. */
  readonly #filter: Filter;
  /** Nearly every name lies under `com`, or another entry that was found before. */
  readonly #found = new Map<string, readonly (readonly [Warninglist, Span])[]>();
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
            list.action === action ? list.entries.networks.map((prefix) => [prefix, list] as const) : [],
          ),
        ),
    );
    this.#filter = new Filter(lists);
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
      for (const [list, span] of this.#listing(kind, candidate)) {
        if (span === SPAN.exact && candidate !== key) continue;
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

  #listing(kind: Kind, key: string): readonly (readonly [Warninglist, Span])[] {
    const bits = this.#filter.bitsOf(key);
    const known = bits === 0 ? [] : this.#found.get(`${kind} ${key}`);
    if (known) return known;
    const found = this.lists.flatMap((list, place) => {
      const span =
        bits & (1 << (place % 8)) && list.entries.kinds.includes(kind) && spanIn(list.entries.lines, key);
      return span ? [[list, span] as const] : [];
    });
    if (this.#found.size >= REMEMBERED) this.#found.clear();
    if (found.length > 0) this.#found.set(`${kind} ${key}`, found);
    return found;
  }
}

export const NO_WARNINGLISTS = new Warninglists([], new Set());
