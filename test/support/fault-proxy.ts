import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { Pool } from 'undici';
import { systemClock } from '../../src/clock/clock.js';
import { seededRandom } from './random.js';
import {
  errorReply,
  json,
  OUTSIDE_QUOTA,
  tooManyRequests,
  type Variant,
  varied,
} from './service-variants.js';

/** Faults that stop a request before the hub sees it. */
const BEFORE = {
  'rate-limit': ({ waitMs = 2000 }) => tooManyRequests(waitMs),
  'server-error': ({ status = 503 }) => errorReply(status, 'Server Error', 'Try again later'),
  'expired-token': () =>
    json(400, { error: 'invalid_token', error_description: 'Expired oauth2 access token' }),
  'not-found': () => errorReply(404, 'Not Found', 'Not found'),
  /** Any answer: `{ kind: 'reply', status: 413, body: {...} or 'text' }`. */
  reply: ({ status = 200, body = '', headers }) => ({
    ...(typeof body === 'string' ? { status, type: 'text/plain', text: body } : json(status, body)),
    headers,
  }),
  reset: () => ({ reset: true }),
  /** Silence until the client gives up, or for `ms` of real time; then the connection closes. */
  timeout: ({ ms = 50 }) => ({ reset: true, afterMs: ms }),
};

/** Faults that let the request take effect. `ask` passes it to the hub. */
const AROUND = {
  drop: async (ask) => ({ ...(await ask()), reset: true }),
  'error-after': async (ask) => ask().then(() => errorReply(504, 'Gateway Timeout', '')),
  /** As `reply`, once the hub has had the request. */
  'reply-after': (ask, fault) => ask().then(() => BEFORE.reply(fault)),
  cut: async (ask) => ({ ...(await ask()), cut: true }),
  delay: (ask, { ms = 20 }) => delay(ms).then(ask),
  repeat: (ask) => ask().then(ask),
  /** A listing, or any other list, comes back with nothing in it. */
  empty: async (ask) => rewriteList(await ask(), () => []),
  /** The first record of a list loses the fields that make it readable. */
  malformed: async (ask) =>
    rewriteList(await ask(), (items) =>
      items.map((item, index) =>
        index > 0 ? item : { ...item, created: 'x', indicatorType: 7, type: 7, name: 7, severityLevel: 'x' },
      ),
    ),
  /** `{ kind: 'rewrite', change: (parsedBody) => newBody }` */
  rewrite: async (ask, { change }) => {
    const reply = await ask();
    return json(reply.status, await change(JSON.parse(reply.text)));
  },
};

const READS_BY_POST = /(search|summaries|metadata|redaction\/report|oauth\/token)$/;

const EVERYDAY_FAULTS = [
  'rate-limit',
  'server-error',
  'expired-token',
  'reset',
  'timeout',
  'drop',
  'error-after',
  'cut',
  'delay',
  'repeat',
];

/** The clock of a service that is `ms` ahead. Give it to both the hub and the proxy. */
export function skewedClock(clock, ms) {
  return { ...clock, now: () => clock.now() + ms };
}

/**
 * Stands between the bridge and a hub. `clock` is the hub's, and sets the Date header.
 *
 * A fault is a name from the tables above or `{ kind, ...options }`. A `match` is a RegExp or substring for a call's
 * route (`GET /1.3/reports/{id}`) or a function of the call; without one, every call but the token request matches.
 * `around(answer, call)` wraps the answering of every call, faulty or not.
 */
export async function startFaultProxy(
  hubUrl,
  { clock = systemClock, variant = {} as Variant, around = (answer, _call) => answer() } = {},
) {
  const hub = new Pool(new URL(hubUrl).origin);
  const calls = [];
  const tokenRequests = [];
  let rules = [];

  async function forward({ method, path, query, headers, body }) {
    const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined));
    const isJson = typeof body === 'object';
    const reply = await hub.request({
      method,
      path: parameters.size > 0 ? `${path}?${parameters}` : path,
      headers: {
        authorization: headers.authorization,
        'content-type': isJson ? 'application/json' : headers['content-type'],
      },
      body: isJson ? JSON.stringify(body) : body,
    });
    return { status: reply.statusCode, type: reply.headers['content-type'], text: await reply.body.text() };
  }
  const answer = varied(forward, variant, clock);

  async function handle(request, response) {
    const call = describe(request, await readText(request), clock.now());
    (call.route === 'POST /oauth/token' ? tokenRequests : calls).push(call);
    let fault: { kind: string } | undefined;
    for (const rule of rules) fault ??= rule(call);
    call.fault = fault?.kind;
    const ask = () => answer(call);
    const spoil = async () => BEFORE[fault.kind]?.(fault) ?? AROUND[fault.kind](ask, fault);
    const reply = await around(fault ? spoil : ask, call);
    call.status = reply.status;
    call.counted = !OUTSIDE_QUOTA.test(call.route) && reply.status !== 429 && call.fault !== 'expired-token';
    await send(response, reply, clock.now());
  }

  const server = createServer((request, response) =>
    handle(request, response).catch(() => response.destroy()),
  );
  // An idle connection that the server closes can race the client's next request: a fault that no test asked for.
  server.keepAliveTimeout = 600_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  function add(rule) {
    rules.push(rule);
    return () => {
      rules = rules.filter((other) => other !== rule);
    };
  }

  /** Spoils the next `times` matching calls, after letting `skip` pass. Returns the function that stops it. */
  function inject(fault, { match, times = 1, skip = 0 } = {}) {
    const spoil = toFault(fault);
    let seen = 0;
    return add((call) => (matches(match, call) && ++seen > skip && seen <= skip + times ? spoil : undefined));
  }

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** `{ at, method, path, route, query, headers, body, writes, status, fault, counted }`, token requests apart. */
    calls,
    tokenRequests,
    /** May be changed at any time. */
    variant,
    inject,
    /** Spoils a share of the matching calls. Returns the function that stops it. */
    injectAtRandom({ seed, rate = 0.2, faults = EVERYDAY_FAULTS, match }) {
      const random = seededRandom(seed);
      const choices = faults.map(toFault);
      return add((call) => (matches(match, call) && random.chance(rate) ? random.pick(choices) : undefined));
    },
    /** Every request fails until the returned function is called. */
    outage: (fault = 'reset') => inject(fault, { match: () => true, times: Number.POSITIVE_INFINITY }),
    /** Ends every fault. */
    calm() {
      rules = [];
    },
    /** The calls that `work` causes. */
    async during(work) {
      const start = calls.length;
      await work();
      return calls.slice(start);
    },
    async close() {
      server.closeAllConnections();
      await Promise.all([new Promise((resolve) => server.close(resolve)), hub.destroy()]);
    },
  };
}

function toFault(fault) {
  const full = typeof fault === 'string' ? { kind: fault } : fault;
  if (!(full.kind in BEFORE || full.kind in AROUND)) throw new Error(`there is no fault named ${full.kind}`);
  return full;
}

function matches(match, call) {
  if (match === undefined) return call.route !== 'POST /oauth/token';
  if (typeof match === 'function') return match(call);
  return typeof match === 'string' ? call.route.includes(match) : match.test(call.route);
}

function describe({ method, url, headers }, text, at) {
  const { pathname: path, searchParams } = new URL(url, 'http://localhost');
  const template = path
    .replace(/^\/api/, '')
    .replace(
      /\/(reports\/(?:copy|move)|reports?|safelist-libraries)\/(?!(?:upsert|search|correlated|tags|extract)$)[^/]+/,
      '/$1/{id}',
    );
  const route = `${method} ${template}`;
  const body = text && headers['content-type']?.includes('json') ? JSON.parse(text) : text || undefined;
  const writes = method !== 'GET' && !READS_BY_POST.test(route);
  return { at, method, path, route, query: Object.fromEntries(searchParams), headers, body, writes };
}

function rewriteList(reply, change) {
  if (reply.status !== 200 || !/^[[{]/.test(reply.text)) return reply;
  const body = JSON.parse(reply.text);
  if (Array.isArray(body)) return json(200, change(body));
  const field = ['items', 'content', 'entries'].find((name) => name in body);
  if (!field) return reply;
  const items = change(body[field]);
  const ended = { hasNext: false, last: true, totalElements: 0, responseMetadata: {} };
  return json(200, { ...body, [field]: items, ...(items.length === 0 && ended) });
}

async function send(response, reply, now) {
  if (reply.afterMs)
    await Promise.race([once(response, 'close'), delay(reply.afterMs, undefined, { ref: false })]);
  const body = Buffer.from(reply.text ?? '');
  if (reply.reset || (reply.cut && body.length < 2)) return response.destroy();
  response.writeHead(reply.status, {
    date: new Date(now).toUTCString(),
    'content-type': reply.type ?? 'text/plain',
    'content-length': body.length,
    ...reply.headers,
  });
  if (reply.cut) response.write(body.subarray(0, body.length >> 1), () => response.destroy());
  else response.end(body);
}
