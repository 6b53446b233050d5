import { isDeepStrictEqual } from 'node:util';
import type { ApiRequest, Caller } from './caller.js';
import { failedAs, UpstreamError } from './error.js';
import type { Choice, Offered, Way } from './offered.js';
import type { Listing, Page } from './records.js';
import type { Operation } from './service.js';

// A service may give smaller pages than it is asked for, so time and memory each have a limit.
const MOST_PAGES = 10_000;
const MOST_RECORDS = 1_000_000;

/** What the operations are written with. */
export class Lane {
  readonly #caller: Caller;
  readonly #offered: Offered;

  constructor(caller: Caller, offered: Offered) {
    this.#caller = caller;
    this.#offered = offered;
  }

  /** A 404 means "no such route" unless the request names something that may be missing. */
  async send<T>(operation: Operation, request: ApiRequest<T>, namesSubject = 'id' in request): Promise<T> {
    try {
      return await this.#caller.call(operation, request);
    } catch (error) {
      if (namesSubject || !failedAs(error, 'not-found')) throw error;
      throw new UpstreamError('unsupported', (error as Error).message, { status: 404 });
    }
  }

  choose<T>(operation: Operation, choice: Choice<T>): Promise<T> {
    return this.#offered.choose(operation, choice);
  }

  /** An operation that the bridge needs, by the first of these documented requests that the service offers. */
  required<T>(operation: Operation, ...requests: readonly ApiRequest<T>[]): Promise<T> {
    return this.choose(operation, {
      ways: requests.map((request) => ({ run: () => this.send(operation, request) })),
    });
  }

  optional<T>(operation: Operation, request: ApiRequest<T>): Promise<T> {
    return this.choose(operation, { optional: true, ways: [this.undocumented(operation, request)] });
  }

  undocumented<T>(operation: Operation, request: ApiRequest<T>, namesSubject?: boolean): Way<T> {
    return { undocumented: true, run: () => this.send(operation, request, namesSubject) };
  }
}

export interface PagedListing<T> extends Listing<T> {
  readonly pages: number;
  /** Why it is not whole. */
  readonly cut?: string | undefined;
}

/** A list's pages, for as long as they lead anywhere. */
export async function readPages<T>(read: (page: number) => Promise<Page<T>>): Promise<PagedListing<T>> {
  const pages: Page<T>[] = [];
  let records = 0;
  let cut: string | undefined;
  while (!cut) {
    const page = await read(pages.length);
    const size = page.items.length + page.malformed.length;
    const stalled = size === 0 || isDeepStrictEqual(page, pages.at(-1));
    pages.push(page);
    records += size;
    if (!page.hasNext) break;
    if (stalled) cut = 'its pages do not end';
    else if (pages.length >= MOST_PAGES) cut = `it has more than ${MOST_PAGES} pages`;
    else if (records >= MOST_RECORDS) cut = `it has more than ${MOST_RECORDS} entries`;
  }
  return { ...joined(pages), pages: pages.length, cut };
}

export async function everyPage<T>(read: (page: number) => Promise<Page<T>>): Promise<Listing<T>> {
  const { items, malformed, cut } = await readPages(read);
  // Part of a list would read as values that were taken out.
  if (cut) throw new UpstreamError('bad-reply', `a list cannot be read whole: ${cut}`);
  return { items, malformed };
}

export function joined<T>(parts: readonly Listing<T>[]): Listing<T> {
  return { items: parts.flatMap((part) => part.items), malformed: parts.flatMap((part) => part.malformed) };
}

export async function unlessNotFound<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (failedAs(error, 'not-found')) return undefined;
    throw error;
  }
}
