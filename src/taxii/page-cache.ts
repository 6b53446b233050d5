import type { Pieces } from '../access/room.js';
import { ORDINARY_BYTES } from '../access/room.js';
import type { Page } from '../store/ledger/page.js';

const MOST_BYTES = 80 * 2 ** 20;
const MOST_REMEMBERED = 10_000;

/** A page that several replies may send, so its bytes are never freed. */
export interface SharedPage extends Page<Buffer> {
  /** The whole of the last reply that asked for gzip, and the text that it began with. */
  gzipped?: { readonly start: string; readonly pieces: Promise<Pieces> };
}

/**
 * Pages that were asked for twice. One client that reads a large collection once would only churn it. A page is kept
 * under a name that holds all it depends on, the collection's revision included, so none is ever out of date.
 */
export class PageCache {
  /** The least recently used first, in both. */
  readonly #pages = new Map<string, SharedPage>();
  readonly #asked = new Set<string>();
  #bytes = 0;

  /** The last page of a collection holds only until more is added. */
  get(name: string, newest: number): SharedPage | undefined {
    for (const key of [name, `${name} ${newest}`]) {
      const page = this.#pages.get(key);
      if (!page) continue;
      this.#pages.delete(key);
      this.#pages.set(key, page);
      return page;
    }
    return undefined;
  }

  /** Gives the page as it is kept, if it is. */
  offer(name: string, newest: number, page: Page<Buffer | string>): SharedPage | undefined {
    const key = page.more ? name : `${name} ${newest}`;
    if (page.content.length > ORDINARY_BYTES || this.#pages.has(key)) return undefined;
    if (!this.#asked.delete(key)) {
      if (this.#asked.size >= MOST_REMEMBERED) this.#asked.clear();
      this.#asked.add(key);
      return undefined;
    }
    const shared = {
      ...page,
      content: typeof page.content === 'string' ? Buffer.from(page.content) : page.content,
    };
    this.#pages.set(key, shared);
    this.#bytes += sizeOf(shared);
    for (const [oldest, each] of this.#pages) {
      if (this.#bytes <= MOST_BYTES) break;
      this.#pages.delete(oldest);
      this.#bytes -= sizeOf(each);
    }
    return shared;
  }
}

/** With room for its gzip, and for the pool that a small buffer keeps alive. */
function sizeOf({ content }: SharedPage): number {
  return content.length * 1.2 + 10_000;
}
