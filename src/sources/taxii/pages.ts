import type { Envelope } from '../../intake/envelope.js';
import { EnvelopeError, MAX_BODY_BYTES, readEnvelope } from '../../intake/envelope.js';
import { isJsonObject } from '../../stix/object.js';
import { formatTimestamp, isTimestamp } from '../../stix/timestamp.js';
import type { Reply, SourceClient } from '../client.js';
import { jsonOfReply } from '../client.js';
import { digestOf } from '../items.js';
import { SourceError } from '../source.js';

// Walks a TAXII server's objects or manifest, whatever it does about paging.

export const ACCEPT = {
  '2.1': { taxii: 'application/taxii+json;version=2.1', stix: 'application/taxii+json;version=2.1' },
  '2.0': {
    taxii: 'application/vnd.oasis.taxii+json; version=2.0',
    stix: 'application/vnd.oasis.stix+json; version=2.0',
  },
} as const;
export type TaxiiVersion = keyof typeof ACCEPT;

export const FIRST_LIMIT = 5000;
/** What any server should take. */
const MODEST_LIMIT = 100;
const MOST_RESTARTS = 2;
const MOST_EMPTY_PAGES = 1000;

export interface Remote {
  readonly client: SourceClient;
  readonly version: TaxiiVersion;
  /** The collection's, with its closing slash. */
  readonly url: URL;
  /** The page size, which a walk lowers to what the server takes. */
  limit: number;
}

export interface TaxiiPage extends Envelope {
  /** When its last object was added, in epoch milliseconds, if the server says. */
  readonly last: number | undefined;
}

interface Fetched extends TaxiiPage {
  readonly more: boolean;
  readonly next: string | undefined;
  /** `last` as the server wrote it, which may be finer. */
  readonly lastText: string | undefined;
  readonly reply: Reply;
}

export class Walk {
  /** False once it has gone by dates, which some servers do not keep in order. Only the manifest can say what it missed. */
  isSure = true;
  /** Why it has certainly not seen everything. */
  gap: string | undefined;

  constructor(
    readonly remote: Remote,
    readonly endpoint: 'objects' | 'manifest',
    readonly query: { after?: number | undefined; ids?: readonly string[] } = {},
  ) {}

  /** Each page is asked for while the one before is being stored. */
  async *pages(): AsyncGenerator<TaxiiPage> {
    const pages = this.remote.version === '2.0' ? this.#byRange() : this.#byNextOrDate();
    for (let coming = pages.next(); ; ) {
      const { done, value } = await coming;
      if (done) return;
      coming = pages.next();
      coming.catch(() => undefined);
      yield value;
    }
  }

  async *#byNextOrDate(): AsyncGenerator<TaxiiPage> {
    // `added_after` is exclusive, and several objects may share a date.
    let after = overlapping(this.query.after);
    let [next, reached]: [string | undefined, number | undefined] = [undefined, undefined];
    let [restarts, empties, stalls] = [0, 0, 0];
    let { limit } = this.remote;
    const seen = new Set<string>();
    for (;;) {
      let page: Fetched;
      try {
        page = await this.#fetch({ added_after: after, limit: String(limit), next });
      } catch (error) {
        const status = error instanceof SourceError ? error.status : undefined;
        const isStale = next !== undefined && [400, 404, 410, 416, 422].includes(status ?? 0);
        if (isStale && reached !== undefined) restarts++;
        else if (stalls === 1 && (status === 400 || status === 413)) [limit, stalls] = [this.remote.limit, 2];
        else if (!isStale && this.#lowerLimit(status)) limit = this.remote.limit;
        else throw error;
        // A cursor holds only for the query that it came with.
        if (next !== undefined) {
          [after, next] = [overlapping(reached ?? this.query.after), undefined];
          this.isSure = false;
          seen.clear();
        }
        continue;
      }
      const print = printOf(page);
      const isRepeat = page.objects.length > 0 && seen.has(print);
      seen.add(print);
      if (!isRepeat) yield page;
      empties = page.objects.length === 0 ? empties + 1 : 0;
      const advances = page.last !== undefined && page.last > (reached ?? Number.NEGATIVE_INFINITY);
      if (advances) [reached, stalls] = [page.last, 0];
      // Some set `next` on the last page too, so `more` decides.
      if (!page.more) return;
      if (page.next && restarts <= MOST_RESTARTS && !isRepeat && empties < MOST_EMPTY_PAGES) {
        next = page.next;
        continue;
      }
      // Its cursor is lacking or leads nowhere, so the date is all that is left.
      if (next !== undefined) restarts = MOST_RESTARTS + 1;
      else if (!advances) stalls++;
      next = undefined;
      this.isSure = false;
      if (reached === undefined || stalls > 3) {
        this.gap = 'it says that there is more, and gives no way to reach it';
        return;
      }
      // More objects share one date than fit a page: a larger page may hold them, or else the date is passed.
      if (stalls === 0) after = overlapping(reached);
      else if (stalls === 1) limit *= 10;
      else {
        after = stalls === 2 && isTimestamp(page.lastText) ? page.lastText : formatTimestamp(reached + 1);
        this.gap = 'more of its objects share one date than fit a page';
      }
    }
  }

  async *#byRange(): AsyncGenerator<TaxiiPage> {
    const seen = new Set<string>();
    // The standard spells it with a space, and HTTP with an equals sign.
    const spellings = ['items=', 'items '];
    for (let start = 0; ; ) {
      const range = `${spellings[0]}${start}-${start + this.remote.limit - 1}`;
      let page: Fetched;
      try {
        page = await this.#fetch({ added_after: overlapping(this.query.after) }, range);
      } catch (error) {
        const status = error instanceof SourceError ? error.status : undefined;
        if (status === 416) break;
        if (status === 400 && spellings.length > 1) spellings.shift();
        else if (!this.#lowerLimit(status)) throw error;
        continue;
      }
      const [, total] = /\/(\d+)$/.exec(page.reply.header('content-range') ?? '') ?? [];
      const isWhole = page.reply.status === 200 && total === undefined;
      if (page.objects.length === 0) break;
      if (seen.has(printOf(page))) {
        if (spellings.length > 1) spellings.shift();
        else if (isWhole) break;
        else {
          this.gap = 'it sends the same page for every range';
          return;
        }
        continue;
      }
      seen.add(printOf(page));
      yield page;
      start += page.objects.length;
      if (start >= Number(total)) break;
    }
  }

  /** Says whether there is a smaller page to try. */
  #lowerLimit(status: number | undefined): boolean {
    const { limit } = this.remote;
    if (status === 413) this.remote.limit = Math.ceil(limit / 2);
    else if (status === 400 || status === 422) this.remote.limit = Math.min(limit, MODEST_LIMIT);
    return this.remote.limit < limit;
  }

  async #fetch(parameters: Record<string, string | undefined>, range?: string): Promise<Fetched> {
    const { client, version, url: collection } = this.remote;
    const url = new URL(`${this.endpoint}/${collection.search}`, collection);
    for (const [name, value] of Object.entries({ ...parameters, 'match[id]': this.query.ids?.join() }))
      if (value !== undefined) url.searchParams.set(name, value);
    // An encoded comma is part of one value (TAXII 2.1 section 3.4).
    if (this.query.ids) url.search = url.search.replaceAll('%2C', ',');
    const accept = ACCEPT[version][this.endpoint === 'objects' ? 'stix' : 'taxii'];
    const reply = await client.get(url, { accept, range }, MAX_BODY_BYTES);
    const envelope = readPage(reply);
    const lastText = reply.header('x-taxii-date-added-last');
    // One server writes it as JavaScript prints a date.
    const last = envelope.objects.length > 0 ? Date.parse(lastText?.replace(/ \(.*/, '') ?? '') : Number.NaN;
    const { more, next } = envelope.wrapper;
    return {
      ...envelope,
      reply,
      lastText,
      last: last > 0 ? last : undefined,
      more: more === true || more === 'true',
      next: (typeof next === 'string' || typeof next === 'number') && next !== '' ? String(next) : undefined,
    };
  }
}

const overlapping = (date: number | undefined): string | undefined =>
  date === undefined ? undefined : formatTimestamp(date - 1);

/** An envelope, a bundle or `{}`. */
function readPage(reply: Reply): Envelope {
  try {
    return readEnvelope(reply.body, { mayBeEmpty: true });
  } catch (error) {
    if (!(error instanceof EnvelopeError)) throw error;
    if (error.status === 400) jsonOfReply(reply);
    throw new SourceError(`The reply is no TAXII envelope. ${error.message}`);
  }
}

function printOf({ objects }: TaxiiPage): string {
  const nameOf = (each: unknown): unknown =>
    isJsonObject(each) ? [each.id, each.modified ?? each.version] : each;
  return digestOf(objects.map(nameOf));
}
