import { expect } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { TAXII, taxiiClient } from '../support/bridge.js';

// What each product sends, stores and trips over, as far as its source or manual shows. None is the product itself.
// Each takes a connection and gives the function that its scheduler would call, which resolves to what it took in.

const LAST = 'x-taxii-date-added-last';

function session(account, headers) {
  return async (url, query = {}, more = {}) => {
    const reply = await taxiiClient('', account).call('GET', url, {
      query,
      headers: { ...headers, ...more },
    });
    if (reply.status !== 200) throw Object.assign(new Error(`${url} gave ${reply.status}`), reply);
    expect(reply.headers['content-type']).toBe(TAXII);
    return reply;
  };
}

/** The OASIS library's way to a collection's objects. */
async function discover(get, { url }, isWanted) {
  const { body: server } = await get(`${url}/taxii2/`);
  expect(server.api_roots).toContain(server.default);
  const root = new URL(server.default, url).href;
  expect(Object.keys((await get(root)).body)).toEqual(
    expect.arrayContaining(['title', 'versions', 'max_content_length']),
  );
  const collection = (await get(`${root}collections/`)).body.collections.find(isWanted);
  expect(collection).toMatchObject({ can_read: true, can_write: expect.any(Boolean) });
  return `${root}collections/${collection.id}/objects/`;
}

/** The OASIS pager: it repeats the filters beside `next`, and shrinks `limit` to the first page's size. */
async function asPages(get, objectsUrl, query) {
  const pages = [(await get(objectsUrl, query)).body];
  const limit = pages[0].objects?.length;
  while (pages.at(-1).more)
    pages.push((await get(objectsUrl, { ...query, limit, next: pages.at(-1).next })).body);
  return pages.flatMap((page) => page.objects ?? []);
}

const direct = ({ url, id }) => `${url}/intel/collections/${id}/objects/`;

function taxii2Client(connection) {
  const get = session(undefined, { authorization: `Token ${connection.account.secret}` });
  let added_after: string | undefined;
  return async () => {
    const started = new Date(connection.clock.now()).toISOString().replace('.000Z', 'Z');
    const objects = await asPages(get, await discover(get, connection, ({ id }) => id === connection.id), {
      limit: 400,
      added_after,
    });
    added_after = started;
    return objects;
  };
}

function stix2Source(connection) {
  const get = session(connection.account, {});
  return () => asPages(get, direct(connection), { limit: 5000 });
}

function openctiFeed(connection) {
  const accept = 'application/json, text/plain, */*';
  const get = session(undefined, { accept, authorization: `Bearer ${connection.account.secret}` });
  let state = {};
  return async () => {
    const { body, headers } = await get(direct(connection), state);
    if (!body.objects) state = { ...state, next: undefined };
    else if (body.more) state = { ...state, next: body.next };
    else state = { added_after: new Date(headers[LAST]).toISOString() };
    for (const { valid_from, valid_until } of body.objects ?? []) {
      if (valid_until) expect(Date.parse(valid_until)).toBeGreaterThan(Date.parse(valid_from));
    }
    return body.objects ?? [];
  };
}

function openctiConnector(connection) {
  const get = session(connection.account, {});
  // One set of filters for every collection and run, whose `next` is never cleared.
  const filters = { limit: 300 };
  let lastRun: string | undefined;
  async function poll(title) {
    const objectsUrl = await discover(get, connection, (collection) => collection.title === title);
    const objects = [];
    for (filters.added_after = lastRun; ; filters.added_after = undefined) {
      const { body } = await get(objectsUrl, filters);
      objects.push(...(body.objects ?? []));
      if (!body.more) return objects;
      filters.next = body.next;
    }
  }
  return async () => {
    if (connection.otherTitle) await poll(connection.otherTitle);
    const objects = await poll(connection.title);
    lastRun = new Date(connection.clock.now()).toISOString();
    return objects;
  };
}

function elastic(connection) {
  const get = session(connection.accountWithEmptyLists, { 'content-type': 'application/json' });
  let added_after = '2020-01-01T00:00:00Z';
  return async () => {
    const objects = [];
    let reply = await get(direct(connection), { added_after });
    for (;;) {
      // Fails when `objects` is absent, and follows `next` whatever `more` says.
      objects.push(...reply.body.objects);
      added_after = reply.headers[LAST];
      if (!reply.body.next) return objects;
      reply = await get(direct(connection).slice(0, -1), { next: reply.body.next });
    }
  };
}

function xsoar(connection) {
  const get = session(connection.account, {});
  let added_after: string | undefined;
  return async () => {
    const objectsUrl = await discover(get, connection, ({ title }) => title === connection.title);
    const query = { limit: 100, added_after, 'match[type]': 'indicator,report,relationship' };
    const objects = await asPages(get, objectsUrl, query);
    for (const { modified } of objects) if (modified > (added_after ?? '')) added_after = modified;
    return objects;
  };
}

/** With _Full Feed Fetch_, its default, every run starts at the _First Fetch Time_. */
export function xsoarFullFetch(connection) {
  const get = session(connection.account, {});
  return async () => {
    const objectsUrl = await discover(get, connection, ({ title }) => title === connection.title);
    const added_after = new Date(connection.clock.now() - 365 * DAY).toISOString();
    return asPages(get, objectsUrl, { limit: 100, added_after, 'match[type]': 'indicator' });
  };
}

function minemeld(connection) {
  const get = session(connection.account, { accept: 'application/taxii+json; version=2.1' });
  let added_after: string | undefined;
  return async () => {
    const probe = get(
      `${connection.url}/taxii2/`,
      {},
      { accept: 'application/vnd.oasis.taxii+json; version=2.0' },
    );
    await expect(probe).rejects.toMatchObject({ status: 406 });
    const [root] = (await get(`${connection.url}/taxii2/`)).body.api_roots;
    const { collections } = (await get(`${root}collections/`)).body;
    const id = /^.{14}[34]/.test(connection.id) ? connection.id : collections[0].id;
    const objects = [];
    for (let query = { added_after }; ; ) {
      const { body, headers } = await get(`${root}collections/${id}/objects/`, { ...query, limit: 100 });
      objects.push(...(body.objects ?? []));
      added_after = headers[LAST];
      if (!body.more) return objects;
      query = 'next' in body ? { ...query, next: body.next } : { added_after };
    }
  };
}

/** Sentinel and EclecticIQ: a root and an id, then the standard's paging by date. */
function closedProduct(connection) {
  const get = session(connection.account, {});
  let added_after = '1970-01-01T00:00:00.000Z';
  return async () => {
    expect((await get(`${connection.url}/intel/`)).body.versions).toContain(TAXII);
    const objects = [];
    for (let more = true; more; ) {
      const { body, headers } = await get(direct(connection), { added_after, limit: 100 });
      objects.push(...(body.objects ?? []));
      added_after = headers[LAST];
      more = body.more;
    }
    return objects;
  };
}

/** `refetches` marks a client that keeps no exact position, and so is sent some versions again. */
export const POLLERS = [
  { name: 'taxii2-client', start: taxii2Client },
  { name: 'the python-stix2 source', start: stix2Source, refetches: true },
  { name: "OpenCTI's built-in feed", start: openctiFeed },
  { name: "OpenCTI's taxii2 connector", start: openctiConnector },
  { name: 'Elastic', start: elastic },
  { name: 'Cortex XSOAR', start: xsoar, refetches: true },
  { name: 'MineMeld', start: minemeld },
  { name: 'a client that pages by date', start: closedProduct },
];
