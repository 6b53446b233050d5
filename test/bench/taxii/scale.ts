// Latency and memory as a collection grows: `npm run bench:scale -- [--postgres] [--sizes 100000,1000000]`.
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { sql } from 'kysely';
import { markingRank, tlpMarking } from '../../../src/stix/tlp.js';
import { findCollection } from '../../../src/store/collections.js';
import { appendVersions } from '../../../src/store/ledger/append.js';
import { openStore } from '../../../src/store/open.js';
import { formatDateAdded } from '../../../src/taxii/date-added.js';
import { startBridge } from './bridge.js';
import { benchClient, median, millis, PAGE, quantile } from './client.js';
import { indicator, indicators } from './indicators.js';

const { values: options } = parseArgs({
  options: { sizes: { type: 'string', default: '100000,1000000' }, postgres: { type: 'boolean' } },
});
const sizes = options.sizes.split(',').map(Number);
const RARE = 20;
const PAGES_PER_COMMIT = 100;
const SAMPLES = 201;
const POLLERS = { all: 50, slow: 10, seconds: 30 };

function rareObjects() {
  const { type, id, indicator_types, pattern, pattern_type, valid_from, ...common } = indicator();
  return [
    { ...common, type: 'campaign', id: id.replace(type, 'campaign') },
    indicator({ labels: ['rare'] }),
    indicator({ confidence: 99 }),
    indicator({ object_marking_refs: [tlpMarking('green').id] }),
  ];
}

async function latencies(client, ids, lastPage) {
  const expecting = (count, suffix) => async (sample) => {
    const { objects = [] } = await client.get(typeof suffix === 'string' ? suffix : suffix(sample));
    if (objects.length !== count) throw new Error(`${suffix} gave ${objects.length} objects, not ${count}`);
  };
  const requests = {
    'first page': () => client.skim(''),
    'last page': () => client.skim(`?added_after=${lastPage}`),
    'empty poll': client.emptyPoll,
    'get by id': expecting(1, (sample) => `${ids[(sample * 7919) % ids.length]}/`),
    'rare type': expecting(RARE, '?match[type]=campaign'),
    'rare label': expecting(RARE, '?match[labels]=rare'),
    'rare confidence': expecting(RARE, '?match[confidence]=99'),
    'rare TLP': expecting(RARE, '?match[tlp]=green'),
  };
  await expecting(PAGE, `?added_after=${lastPage}`)();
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
  const scanning = millis(() => client.get('?match[name]=absent')).then((ms) => {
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

/** Writes straight to the ledger, which is several times quicker than posting. Notes an id and a date in each page. */
async function fill({ location, collectionId }, size) {
  const store = await openStore(location);
  const { key } = await findCollection(store.read, collectionId);
  const [ids, marks] = [[], []];
  const pages = size / PAGE;
  for (let start = 0; start < pages; start += PAGES_PER_COMMIT) {
    await store.write(async (tx) => {
      if (store.dialect === 'sqlite') await sql`pragma cache_size = -2000000`.execute(tx);
      for (let page = start; page < Math.min(start + PAGES_PER_COMMIT, pages); page++) {
        const objects = indicators(PAGE);
        if (page % (pages / RARE) === 0) objects.splice(0, 4, ...rareObjects());
        const versions = objects.map((object) => ({
          object,
          tlpRank: markingRank(object, () => undefined),
          owner: 'bench',
        }));
        const [first] = await appendVersions(tx, key, versions, Date.now());
        marks.push(formatDateAdded(first - 1));
        ids.push(objects.at(-1).id);
      }
    });
  }
  // As a database that grew over months would be. Otherwise its vacuum runs beside the measuring.
  if (store.dialect === 'postgres') await sql`vacuum analyze`.execute(store.read);
  await store.close();
  return { ids, marks };
}

// Each size is a bridge of its own, so that the same number of rare objects lies evenly spread in each.
const table = {};
for (const size of sizes) {
  const bridge = await startBridge({ postgres: options.postgres });
  let client: ReturnType<typeof benchClient>;
  try {
    const { ids, marks } = await bridge.restart(() => fill(bridge, size));
    client = benchClient(bridge);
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
