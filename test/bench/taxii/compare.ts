// The bridge against OpenTAXII and a server of constant bytes: `npm run bench -- [--postgres] [--only NAME] [--measure NAME]`.
import { parseArgs } from 'node:util';
import { startBridge } from './bridge.js';
import { benchClient, median, PAGE, perSecond } from './client.js';
import { startConstant } from './constant.js';
import { startOpenTaxii } from './opentaxii.js';

const { values: options } = parseArgs({
  options: {
    objects: { type: 'string', default: '100000' },
    runs: { type: 'string', default: '5' },
    postgres: { type: 'boolean' },
    measure: { type: 'string', multiple: true },
    only: { type: 'string', multiple: true },
  },
});
const [objects, runs] = [options.objects, options.runs].map(Number);
const POLLERS = 8;
const LEAST_MS = 2000;

/** The rate of `work`, repeated for a least time: the constant server's first passes are far under its speed. */
function sustained(work, atOnce = 1) {
  return perSecond(async () => {
    let count = 0;
    const end = performance.now() + LEAST_MS;
    const repeat = async () => {
      while (performance.now() < end) {
        const done = await work();
        count += done;
      }
    };
    await Promise.all(Array.from({ length: atOnce }, repeat));
    return count;
  });
}

const read =
  (options) =>
  ({ client, name }) =>
    sustained(() => client.read(name === 'opentaxii' ? 10 : objects / PAGE, options));

const MEASURES = {
  'cold, parsed': read({ parse: true, isCold: true }),
  'cold, not parsed': read({ parse: false, isCold: true }),
  'repeated, parsed': read({ parse: true }),
  'repeated, not parsed': read({ parse: false }),
  'empty polls': ({ client }) => sustained(() => client.emptyPoll().then(() => 1), POLLERS),
  // Last, since it adds to what is stored.
  async POST({ client, posts, delivers }) {
    if (!posts) return undefined;
    const rate = await client.postRate(posts);
    if (delivers) await client.delivered();
    return rate;
  },
};

const RATIOS = [
  ...Object.keys(MEASURES)
    .slice(0, -1)
    .map((what) => [what, 'constant']),
  ...['cold, parsed', 'repeated, parsed', 'empty polls', 'POST'].map((what) => [what, 'opentaxii']),
];

const contenders = [
  { name: 'sqlite', start: () => startBridge(), posts: 20, delivers: true },
  { name: 'constant', start: startConstant },
  { name: 'opentaxii', start: () => startOpenTaxii(objects), posts: 2 },
  ...(options.postgres
    ? [{ name: 'postgres', start: () => startBridge({ postgres: true }), posts: 20, delivers: true }]
    : []),
].filter(({ name }) => options.only?.includes(name) ?? true);

const started = [];
const rates = Object.fromEntries(contenders.map(({ name }) => [name, {}]));
try {
  for (const contender of contenders) {
    console.error(`Starting ${contender.name}`);
    const server = await contender.start();
    const client = benchClient(server);
    started.push({ ...contender, server, client });
    if (contender.delivers) for (let count = 0; count < objects; count += PAGE) await client.postRate(1);
  }
  // No server works in the background of another.
  for (const { client, delivers } of started) if (delivers) await client.delivered();

  // The servers take turns in each round: a shared machine's speed drifts, by up to a half within minutes.
  for (const [what, measure] of Object.entries(MEASURES)) {
    if (options.measure?.includes(what) === false) continue;
    console.error(`Measuring ${what}`);
    for (let round = 0; round <= runs; round++) {
      for (const each of started) {
        const rate = await measure(each);
        // The first round warms up.
        if (round > 0 && rate) rates[each.name][what] = [...(rates[each.name][what] ?? []), rate];
      }
    }
  }
} finally {
  for (const { client, server } of started) await client.close().finally(server.close);
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
console.log(`Objects or polls a second, with ${objects} objects stored: medians of ${runs} rounds`);
console.table(mapValues(rates, (row) => mapValues(row, (all) => Math.round(median(all)))));

const ratios = {};
for (const name of ['sqlite', 'postgres'].filter((each) => rates[each])) {
  for (const [what, other] of RATIOS.filter(([what, each]) => rates[each]?.[what])) {
    const all = rates[name][what].map((rate, round) => rate / rates[other][what][round]);
    const [middle, least, most] = [median(all), Math.min(...all), Math.max(...all)].map((n) =>
      n.toPrecision(3),
    );
    ratios[`${what} / ${other}`] = {
      ...ratios[`${what} / ${other}`],
      [name]: `${middle} (${least} to ${most})`,
    };
  }
}
console.log('Ratios within a round: the median, and the range');
console.table(ratios);
