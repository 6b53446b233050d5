import { setTimeout } from 'node:timers/promises';
import { Pool } from 'undici';
import { envelope, indicators } from './indicators.js';

const TAXII = 'application/taxii+json;version=2.1';
export const PAGE = 1000;

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
export const median = (values) => quantile(values, 0.5);

/** Resolves to how many of something `work` did in a second. */
export async function perSecond(work) {
  const start = performance.now();
  return (await work()) / ((performance.now() - start) / 1000);
}

export async function millis(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The one client that every server is measured with. It checks each reply, so that no error counts as work. */
export function benchClient({ url, path, token }) {
  const pool = new Pool(url, { headersTimeout: 0, bodyTimeout: 0 });
  const headers = { accept: TAXII, authorization: `Bearer ${token}` };

  async function open(suffix, body?) {
    const reply = await pool.request({
      method: body ? 'POST' : 'GET',
      path: path + suffix,
      headers: body ? { ...headers, 'content-type': TAXII } : headers,
      body,
    });
    if (reply.statusCode !== (body ? 202 : 200))
      throw new Error(`${reply.statusCode}: ${await reply.body.text()}`);
    return reply;
  }

  const get = async (suffix) => (await open(suffix)).body.json();

  let lastStatus = '';
  let coldPasses = 0;

  async function post(body) {
    const status = await (await open('', body)).body.json();
    if (status.failure_count > 0) throw new Error(`Refused: ${JSON.stringify(status.failures[0])}`);
    lastStatus = status.id;
    return status.total_count;
  }

  /** Reads a page without parsing it, and resolves to its `next`, which stands at one end of the text. */
  async function skim(suffix, pause?) {
    const ends = [];
    for await (const chunk of (await open(suffix)).body) {
      ends[Math.min(ends.length, 1)] = chunk;
      if (pause) await pause();
    }
    const text =
      ends[0].latin1Slice(0, Math.min(600, ends[0].length)) + ends.at(-1).subarray(-600).toString('latin1');
    return /"next": ?"([^"]+)"/.exec(text)?.[1];
  }

  return {
    open,
    get,
    post,
    skim,
    /** Pages from the start, and resolves to the number of objects. A cold pass skips a few, so each of its pages is new. */
    async read(pages, { parse, isCold = false }) {
      let next = isCold ? await skim(`?limit=${++coldPasses}`) : '';
      const count = isCold ? pages - 1 : pages;
      for (let page = 0; page < count; page++) {
        const suffix = `?limit=${PAGE}${next && `&next=${encodeURIComponent(next)}`}`;
        const body = parse ? await get(suffix) : { next: await skim(suffix) };
        if ((parse && body.objects.length !== PAGE) || (!body.next && page < count - 1))
          throw new Error('A page is short');
        next = body.next;
      }
      return count * PAGE;
    },

    /** Objects a second over some POSTs, one after another. The bodies are made beforehand. */
    postRate(posts, suffix?) {
      const bodies = Array.from({ length: posts }, () => envelope(indicators(PAGE, suffix)));
      return perSecond(async () => {
        let count = 0;
        for (const body of bodies) count += await post(body);
        return count;
      });
    },
    /** Waits until a bridge has passed on all that was posted. */
    async delivered() {
      const request = { method: 'GET', path: `/intel/status/${lastStatus}/`, headers };
      while ((await (await pool.request(request)).body.json()).pending_count > 0) await setTimeout(500);
    },
    /** Resolves to the results, or to undefined while the value index is behind. */
    async lookUp(values) {
      const { statusCode, body } = await pool.request({
        method: 'POST',
        path: '/values/lookup',
        headers: { ...headers, accept: 'application/json', 'content-type': 'application/json' },
        body: JSON.stringify({ values }),
      });
      const reply = await body.json();
      if (![200, 503].includes(statusCode)) throw new Error(`${statusCode}: ${JSON.stringify(reply)}`);
      return reply.results;
    },
    async indexed() {
      while (!(await this.lookUp(['absent.example.com']))) await setTimeout(100);
    },
    async emptyPoll() {
      if ((await get('?added_after=2099-01-01T00:00:00.000000Z')).objects?.length)
        throw new Error('Not empty');
    },
    close: () => pool.destroy(),
  };
}
