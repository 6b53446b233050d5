// Latency and memory as a collection grows: `npm run bench:scale -- [--postgres] [--sizes 100000,1000000]`.
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startBridge } from './bridge.js';
import { benchClient, median, millis, PAGE, quantile } from './client.js';
import { fill, RARE } from './fill.js';

const { values: options } = parseArgs({
  options: { sizes: { type: 'string', default: '100000,1000000' }, postgres: { type: 'boolean' } },
});
const sizes = options.sizes.split(',').map(Number);
const SAMPLES = 201;
const POLLERS = { all: 50, slow: 10, seconds: 30 };

async function latencies(client, ids, lastPage) {
  // Each request has a limit of its own, so none is answered from a page that another built.
  const cold = (query, sample) => `?${query}&limit=${PAGE + sample}`;
  const expecting = (count, suffix) => async (sample) => {
    const { objects = [] } = await client.get(
      typeof suffix === 'string' ? cold(suffix, sample) : suffix(sample),
    );
    if (objects.length !== count) throw new Error(`${suffix} gave ${objects.length} objects, not ${count}`);
  };
  const requests = {
    'first page': (sample) => client.skim(`?added_after=${new Date(sample).toISOString()}`),
    'last page': (sample) => client.skim(cold(`added_after=${lastPage}`, sample)),
    'empty poll': client.emptyPoll,
    'get by id': expecting(1, (sample) => `${ids[(sample * 7919) % ids.length]}/`),
    'rare type': expecting(RARE, 'match[type]=campaign'),
    'rare label': expecting(RARE, 'match[labels]=rare'),
    'rare confidence': expecting(RARE, 'match[confidence]=99'),
    'rare TLP': expecting(RARE, 'match[tlp]=green'),
  };
  await expecting(PAGE, `added_after=${lastPage}`)(0);
  const times = Object.fromEntries(Object.keys(requests).map((name) => [name, []]));
  for (let sample = 0; sample < SAMPLES * 5; sample++) {
    for (const name in requests) times[name].push(await millis(() => requests[name](sample)));
  }
  // The first four fifths warm the server up.
  return Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all.slice(-SAMPLES))]));
}

/** Polls while a filter that no index serves reads the whole collection. */
async function duringScan(client) {
  let scan = 0;
  const scanning = millis(() => client.get('?match[pattern]=absent')).then((ms) => {
    scan = ms;
  });
  const polls = [];
  while (scan === 0) {
    polls.push(await millis(client.emptyPoll));
    await setTimeout(5);
  }
  await scanning;
  return { 'unindexed filter': scan, 'poll p99 meanwhile': quantile(polls, 0.99) };
}

async function manyPollers(client, marks) {
  const end = performance.now() + POLLERS.seconds * 1000;
  let pages = 0;
  const poll = async (_, poller) => {
    const pause = poller < POLLERS.slow ? () => setTimeout(200) : undefined;
    // Each starts elsewhere, so that together they read all over the collection.
    let suffix = `?added_after=${marks[Math.floor((poller / POLLERS.all) * marks.length)]}`;
    for (; performance.now() < end; pages++) suffix = `?next=${(await client.skim(suffix, pause)) ?? ''}`;
  };
  await Promise.all(Array.from({ length: POLLERS.all }, poll));
  return Math.round((pages * PAGE) / POLLERS.seconds);
}

// Each size is a bridge of its own, so that the same number of rare objects lies evenly spread in each.
const table = {};
for (const size of sizes) {
  const bridge = await startBridge({ postgres: options.postgres });
  let client: ReturnType<typeof benchClient>;
  try {
    const { ids, marks } = await bridge.restart(() => fill(bridge, size));
    client = benchClient(bridge);
    await client.indexed();
    const row = { ...(await latencies(client, ids, marks.at(-1))), ...(await duringScan(client)) };
    row['objects/s to 50 pollers'] = await manyPollers(client, marks);
    row['peak MB'] = bridge.peakMemory();
    row['objects/s posted'] = await client.postRate(20);
    for (const [name, value] of Object.entries(row))
      table[name] = { ...table[name], [size]: Number(value.toFixed(2)) };
  } finally {
    await client?.close();
    await bridge.close();
  }
}
for (const row of Object.values(table)) row.ratio = Number((row[sizes.at(-1)] / row[sizes[0]]).toFixed(2));
console.log('Median milliseconds, unless named otherwise, by the number of objects stored');
console.table(table);
