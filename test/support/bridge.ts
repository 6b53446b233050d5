import { pino } from 'pino';
import { request } from 'undici';
import { FULL_CLEARANCE } from '../../src/access/clearance.js';
import { systemClock } from '../../src/clock/clock.js';
import { resolveSettings } from '../../src/config/resolve.js';
import { variableOf } from '../../src/config/setting.js';
import { storeLocation } from '../../src/config/table.js';
import { createIntake } from '../../src/intake/intake.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { addAccount } from '../../src/operations/accounts.js';
import { withdraw } from '../../src/operations/withdraw.js';
import { createDuties } from '../../src/server/engine/duties.js';
import { startServer } from '../../src/server/server.js';
import { connectUpstream } from '../../src/service/client/client.js';
import { writeKeptSettings } from '../../src/store/kept-settings.js';
import { openStore } from '../../src/store/open.js';
import { databaseFor } from './postgres.js';
import { makeFolder } from './scratch.js';

export const TAXII = 'application/taxii+json;version=2.1';

const builtInMappings = loadMappings();

/** One account's side of the bridge at `url`. With no account it sends no credentials. */
export function taxiiClient(url, account?) {
  const authorization = account && `Basic ${btoa(`${account.name}:${account.secret}`)}`;

  /** Resolves to `{ status, headers, text, body }` whatever the status. A header set to undefined is left out. */
  async function call(method, path, { query = undefined, body = undefined, headers = {}, ...rest } = {}) {
    const given = Object.entries(query ?? {}).filter(([, value]) => value !== undefined);
    const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const reply = await request(`${url}${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`, {
      method,
      headers: { accept: TAXII, authorization, 'content-type': body && TAXII, ...headers },
      body: raw ? body : JSON.stringify(body),
      ...rest,
    });
    const bytes = Buffer.from(await reply.body.arrayBuffer());
    const text = bytes.toString();
    const isJson =
      text && reply.headers['content-type']?.includes('json') && !reply.headers['content-encoding'];
    return {
      status: reply.statusCode,
      headers: reply.headers,
      bytes,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  async function expecting(status, ...args) {
    const reply = await call(...args);
    if (reply.status !== status) throw new Error(`${args[0]} ${args[1]} gave ${reply.status}: ${reply.text}`);
    return reply.body;
  }

  return {
    ...account,
    call,
    get: (path, query?) => call('GET', path, { query }),
    collections: async () => (await expecting(200, 'GET', '/intel/collections/')).collections ?? [],
    /** Every object of a collection, paging by `next`. */
    async objects(collection, query = {}) {
      const objects = [];
      for (let page = { more: true, next: undefined }; page.more; ) {
        const path = `/intel/collections/${collection}/objects/`;
        page = await expecting(200, 'GET', path, { query: { ...query, next: page.next } });
        objects.push(...(page.objects ?? []));
      }
      return objects;
    },
    /** Posts a list of objects, or any other body as it is, and resolves to the status resource. */
    post: (collection, content) =>
      expecting(202, 'POST', `/intel/collections/${collection}/objects/`, {
        body: Array.isArray(content) ? { objects: content } : content,
      }),
    status: (id) => expecting(200, 'GET', `/intel/status/${id}/`),
  };
}

/** Whoever runs a command, for a test that calls an operation. */
export const asOperator = (store, clock = systemClock) => ({
  store,
  clock,
  operator: { ...FULL_CLEARANCE, name: '(test)' },
  progress: () => undefined,
});

/**
 * A real bridge on loopback, in this process, which syncs and delivers only when the test says so. Every test
 * starts its bridge here, or through `startScene`, unless it runs the built command.
 *
 * `upstream` is `{ url, apiKey, apiSecret }`; without it the test adds collections by hand. `settings` are keyed
 * as in the configuration file. `client` holds options for `connectUpstream`. `dutiesStore` may wrap the store that
 * the duties use, to make them crash. The data dir is temporary unless `settings` names one.
 */
export async function startBridge({
  upstream: service = undefined,
  settings: given = {},
  mappings: tables = undefined,
  client = {},
  dutiesStore = (store) => store,
  clock = systemClock,
  logger = pino({ level: 'error' }),
} = {}) {
  const folder = given['data-dir'] ? undefined : makeFolder();
  const written = { 'data-dir': folder?.path, port: 0, 'batch-quiet': 0, ...given };
  written['database-url'] ??= await databaseFor(written['data-dir']);
  const variables = Object.entries(written).map(([key, value]) => [
    variableOf(key),
    typeof value === 'object' ? JSON.stringify(value) : value?.toString(),
  ]);
  const settings = resolveSettings({ flags: {}, variables: Object.fromEntries(variables) });
  const mappings = tables ?? (settings.mappings ? loadMappings(settings.mappings) : builtInMappings);
  const location = storeLocation(settings);
  const store = await openStore(location);
  await store.write((tx) => writeKeptSettings(tx, settings.given.kept));
  const parts = { settings, store, mappings, clock, logger };

  const link = { url: service?.url ?? 'http://127.0.0.1:1', builtIn: false };
  const login = { key: service?.apiKey, secret: service?.apiSecret };
  const upstream = connectUpstream({ ...link, ...login, rate: 0, env: {}, clock, logger, ...client });
  const startDuties = (more = {}) => createDuties({ ...parts, store: dutiesStore(store), upstream, ...more });
  const intake = createIntake({ ...parts, batchQuietMs: settings['batch-quiet'] });
  const server = await startServer({ ...parts, intake, link });
  const context = asOperator(store, clock);
  let accounts = 0;

  const bridge = {
    url: server.url,
    dataDir: settings['data-dir'],
    location,
    /** The variables that point a command at its database. */
    env: { BRIDGE_DATA_DIR: location.dataDir, BRIDGE_DATABASE_URL: location.databaseUrl },
    store,
    /** The first argument of an operation. */
    context,
    access: server.access,
    intake,
    upstream,
    /** `await duties.pull.run()`, `duties.delivery.run()` and so on do one round, and say when the next is due. */
    duties: startDuties(),
    /** Gives the duties an empty memory, as a restart would. */
    restartDuties(more = {}) {
      bridge.duties = startDuties(more);
    },
    /** One round of every duty: delivery, then pull and what follows from it. */
    async sync() {
      const { delivery, ...others } = bridge.duties;
      for (const duty of [delivery, ...Object.values(others)]) await duty.run();
    },
    /** Adds an account, and resolves to its client. */
    async account(grants = ['*:read,write'], { name = `partner-${++accounts}`, ...options } = {}) {
      return taxiiClient(server.url, await addAccount(context, { name, grants, maxTlp: 'red', ...options }));
    },
    withdraw: (value, { reason = 'Ours', exact = false } = {}) =>
      withdraw(context, { values: [value], reason, exact }, () => true),
    async close() {
      await server.close();
      await upstream.close();
      await store.close();
      folder?.remove();
    },
  };
  return bridge;
}
