// Look-up as a collection grows: `npm run bench:lookup -- [--postgres] [--sizes 100000,1000000]`.
import { randomInt, randomUUID } from 'node:crypto';
import { parseArgs } from 'node:util';
import { startBridge } from './bridge.js';
import { benchClient, median, millis } from './client.js';
import { fill } from './fill.js';

const { values: options } = parseArgs({
  options: { sizes: { type: 'string', default: '100000,1000000' }, postgres: { type: 'boolean' } },
});
const sizes = options.sizes.split(',').map(Number);
const VALUES = 1000;
const [WARM_UP, ROUNDS] = [10, 41];

const domainOf = (id) => `${id.slice(-12)}.example.com`;
const someValue = (ids) => domainOf(ids[randomInt(ids.length)]);

function timeLookUp(client, make, state) {
  const values = Array.from({ length: VALUES }, make);
  return millis(async () => {
    const results = await client.lookUp(values);
    if (results.length !== VALUES || results.some(({ standing }) => standing.state !== state))
      throw new Error(`Not every value is ${state}`);
  });
}

function timeFilter(client, field, value, count) {
  return millis(async () => {
    const { objects = [] } = await client.get(`?match[${field}]=${value}`);
    if (objects.length !== count) throw new Error(`match[${field}] gave ${objects.length} objects`);
  });
}

const MEASURES = {
  '1,000 values that are held': ({ client, ids }) => timeLookUp(client, () => someValue(ids), 'active'),
  '1,000 that are not': ({ client }) => timeLookUp(client, () => domainOf(randomUUID()), 'unknown'),
  'match[name], one object': ({ client, ids }) => timeFilter(client, 'name', someValue(ids), 1),
  'match[value], none': ({ client }) => timeFilter(client, 'value', domainOf(randomUUID()), 0),
};

const started = [];
const table = { 'indexing it all': {} };
try {
  for (const size of sizes) {
    const each = { size, bridge: await startBridge({ postgres: options.postgres }) };
    started.push(each);
    each.ids = (await each.bridge.restart(() => fill(each.bridge, size))).ids;
    each.client = benchClient(each.bridge);
    table['indexing it all'][size] = Math.round(await millis(() => each.client.indexed()));
  }
  // The sizes take turns in each round, since a shared machine's speed drifts.
  for (const [name, measure] of Object.entries(MEASURES)) {
    const times = started.map(() => []);
    for (let round = 0; round < WARM_UP + ROUNDS; round++)
      for (const [at, each] of started.entries()) times[at].push(await measure(each));
    const medians = times.map((all) => Number(median(all.slice(WARM_UP)).toFixed(1)));
    table[name] = Object.fromEntries(sizes.map((size, at) => [size, medians[at]]));
  }
} finally {
  for (const { client, bridge } of started) {
    await client?.close();
    await bridge.close();
  }
}
for (const row of Object.values(table)) row.ratio = Number((row[sizes.at(-1)] / row[sizes[0]]).toFixed(2));
console.log('Median milliseconds, by the number of objects stored');
console.table(table);
