// POST beside another built checkout: `npm run bench:release -- --build FOLDER [--postgres]`.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { startBridge } from './bridge.js';
import { benchClient, median, millis, PAGE } from './client.js';

const { values: options } = parseArgs({
  options: {
    build: { type: 'string' },
    objects: { type: 'string', default: '100000' },
    runs: { type: 'string', default: '7' },
    postgres: { type: 'boolean' },
  },
});
if (!options.build) throw new Error('Name the other checkout with --build FOLDER');
const POSTS = 20;

const builds = [{ name: 'this' }, { name: 'other', program: resolve(options.build, 'dist/cli/main.js') }];

/** Resolves to the time that it took. Both builds deliver throughout, but only this one has an index to finish. */
const settle = ({ client, program }) => (program ? 0 : millis(() => client.indexed()));

try {
  for (const build of builds) {
    build.bridge = await startBridge({ postgres: options.postgres, program: build.program });
    build.client = benchClient(build.bridge);
    build.rounds = [];
    for (let count = 0; count < Number(options.objects); count += PAGE) await build.client.postRate(1);
  }
  for (const build of builds) await settle(build);
  // The first round warms up.
  for (let round = 0; round <= Number(options.runs); round++) {
    for (const build of round % 2 ? builds : builds.toReversed()) {
      const rate = await build.client.postRate(POSTS);
      const indexed = (POSTS * PAGE) / ((POSTS * PAGE) / rate + (await settle(build)) / 1000);
      if (round > 0) build.rounds.push({ answered: rate, indexed });
    }
  }
} finally {
  for (const { client, bridge } of builds) {
    await client?.close();
    await bridge?.close();
  }
}

const table = {};
for (const until of ['answered', 'indexed']) {
  const [own, other] = builds.map(({ rounds }) => rounds.map((round) => round[until]));
  const shares = own.map((rate, round) => Math.round((100 * rate) / other[round]));
  table[`until ${until}`] = {
    this: Math.round(median(own)),
    other: Math.round(median(other)),
    'share within a round': `${median(shares)}% (${Math.min(...shares)}% to ${Math.max(...shares)}%)`,
  };
}
console.log('Objects posted a second: medians');
console.table(table);
