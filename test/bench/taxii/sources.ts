import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { indexedUpTo } from '../../../src/ledger/value-index.js';
import { lastDate } from '../../../src/store/ledger/dates.js';
import { countAfter } from '../../../src/store/ledger/followers.js';
import { openStore } from '../../../src/store/open.js';
import { findStoredSource } from '../../../src/store/sources/sources.js';
import { runCli } from '../../support/cli.js';
import { startBridge } from './bridge.js';
import { envelope, indicators } from './indicators.js';

// What following a list and another bridge costs: `npm run bench:sources -- [--lines N] [--objects N] [--postgres]`.

const { postgres, ...sizes } = parseArgs({
  options: {
    postgres: { type: 'boolean' },
    lines: { type: 'string', default: '1000000' },
    objects: { type: 'string', default: '200000' },
  },
}).values;
const [lines, objects] = [Number(sizes.lines), Number(sizes.objects)];
const table = {};

async function seconds(work) {
  const start = performance.now();
  await work();
  return Number(((performance.now() - start) / 1000).toFixed(1));
}

async function withBridge(work) {
  const bridge = await startBridge({ postgres });
  const store = await openStore(bridge.location);
  const env = { BRIDGE_DATA_DIR: bridge.location.dataDir, BRIDGE_DATABASE_URL: bridge.location.databaseUrl };
  async function run(...args) {
    const { code, stderr } = await runCli(args, { env });
    if (code !== 0) throw new Error(stderr);
  }
  /** Waits for the server's own next poll, and gives the time from when it fell due. */
  async function polled() {
    const { dueAt, state: before } = await findStoredSource(store.read, 'feed');
    for (;;) {
      await setTimeout(100);
      const { state } = await findStoredSource(store.read, 'feed');
      if (state.failure) throw new Error(state.failure.message);
      if (state.polledAt !== before.polledAt) return Number(((state.polledAt - dueAt) / 1000).toFixed(1));
    }
  }
  const call = (path, options = {}) =>
    fetch(bridge.url + path, {
      ...options,
      headers: {
        authorization: `Bearer ${bridge.token}`,
        'content-type': 'application/taxii+json;version=2.1',
      },
    });
  try {
    await work({ bridge, store, run, polled, call });
  } finally {
    await store.close();
    await bridge.close();
  }
}

// Half addresses and half names, in no order. The addresses are in 11.0.0.0/8, and nothing contacts them.
function valueAt(at) {
  const scattered = (at * 7_368_787) % 2 ** 24;
  return at % 2
    ? `11.${scattered >> 16}.${(scattered >> 8) & 255}.${scattered & 255}`
    : `${scattered.toString(36)}-host.example.com`;
}
const listFrom = (first) =>
  Buffer.from(Array.from({ length: lines }, (_, at) => `${valueAt(first + at)}\n`).join(''));

if (lines > 0) {
  let body = listFrom(0);
  const site = createServer((_, response) => response.end(body)).listen(0, '127.0.0.1');
  await once(site, 'listening');
  await withBridge(async ({ bridge, store, run, polled, call }) => {
    async function countServed() {
      let count = 0;
      for (const file of ['ip.txt', 'domain.txt'])
        count += (await (await call(`/lists/feed/${file}`)).text()).match(/^(?:11\.|\w+-host)/gm).length;
      if (count !== lines) throw new Error(`${count} of ${lines} values are served`);
    }
    const first = await seconds(async () => {
      await run(
        'source',
        'add',
        'feed',
        '--url',
        `http://127.0.0.1:${site.address().port}/`,
        '--format',
        'list',
      );
      await polled();
      await countServed();
    });
    table[`${lines} lines, from \`source add\` until both lists hold them`] = {
      seconds: first,
      'peak MB': Math.round(bridge.peakMemory()),
    };

    const indexing = await seconds(async () => {
      while ((await indexedUpTo(store.read)) < (await lastDate(store.read))) await setTimeout(100);
    });
    table['from then until the value index has them'] = { seconds: indexing };

    body = listFrom(lines / 100);
    const before = await lastDate(store.read);
    await run('source', 'set', 'feed', '--every', '2h');
    const again = await polled();
    await countServed();
    table['the same with 1% replaced'] = {
      seconds: again,
      'peak MB': Math.round(bridge.peakMemory()),
      'versions written': await countAfter(store.read, before),
    };
  }).finally(() => site.close().closeAllConnections());
}

if (objects > 0)
  await withBridge(async (theirs) => {
    await theirs.run('collection', 'add', 'local');
    const bodies = Array.from({ length: objects / 5000 }, () => envelope(indicators(5000)));
    const idle = theirs.bridge.cpuSeconds();
    const posted = await seconds(async () => {
      for (const body of bodies)
        await (
          await theirs.call('/intel/collections/local/objects/', { method: 'POST', body })
        ).arrayBuffer();
    });
    const postCpu = theirs.bridge.cpuSeconds() - idle;
    // Its value index must not compete for the processor.
    await theirs.run('lookup', '192.0.2.1').catch(() => undefined);
    process.env.PEER_SECRET = theirs.bridge.token;
    await withBridge(async ({ bridge, run, polled, store }) => {
      const start = bridge.cpuSeconds();
      const before = await lastDate(store.read);
      const url = `${theirs.bridge.url}/intel/collections/local/`;
      await run('source', 'add', 'feed', '--url', url, '--format', 'taxii', '--secret-env', 'PEER_SECRET');
      const followed = await polled();
      table[`${objects} objects by POST`] = { seconds: posted, 'CPU seconds': Number(postCpu.toFixed(1)) };
      table['following that bridge'] = {
        seconds: followed,
        'CPU seconds': Number((bridge.cpuSeconds() - start).toFixed(1)),
        'versions written': await countAfter(store.read, before),
        "% of POST's speed": Math.round((100 * posted) / followed),
      };
    });
  });
console.table(table);
