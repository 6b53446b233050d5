// What all of MISP's warninglists cost: `npm run bench:warninglists`. It needs Python, to fetch them.

import { mispWarninglists } from '../../interop/warninglists.js';
import { runCli } from '../../support/cli.js';
import { startBridge } from './bridge.js';
import { benchClient, median, millis } from './client.js';

const [ROUNDS, POSTS] = [15, 5];
// A list names `example.com`, so with `-- example.com` every object is a hit and gets a remark.
const SUFFIX = process.argv[2] ?? 'com';
const bridges = { without: await startBridge(), with: await startBridge() };
const clients = Object.values(bridges).map(benchClient);
try {
  const folder = await mispWarninglists();
  const flags = ['--action', 'guard', '--data-dir', bridges.with.location.dataDir, '--json'];
  const loadMs = await millis(async () => {
    const { lists } = (await runCli(['warninglist', 'add', folder, ...flags])).json();
    console.log(`${lists.length} lists, ${lists.reduce((sum, { entries }) => sum + entries, 0)} entries`);
  });
  const rates = [[], []];
  for (let round = 0; round <= ROUNDS; round++) {
    for (const at of round % 2 ? [0, 1] : [1, 0]) {
      const rate = await clients[at].postRate(POSTS, SUFFIX);
      if (round > 0) rates[at].push(rate);
      // One bridge's background work must not fall into the other's turn. A look-up also loads the lists into the main thread.
      await clients[at].indexed();
      await clients[at].delivered();
    }
  }
  console.table(
    Object.fromEntries(
      Object.entries(bridges).map(([name, bridge], at) => [
        name,
        { 'objects a second': Math.round(median(rates[at])), 'peak MB': Math.round(bridge.peakMemory()) },
      ]),
    ),
  );
  const shares = rates[1].map((rate, round) => Math.round((100 * rate) / rates[0][round]));
  console.log(
    `With the lists: ${median(shares)}% (${Math.min(...shares)}% to ${Math.max(...shares)}%). Loading took ${Math.round(loadMs)} ms.`,
  );
} finally {
  for (const each of [...clients, ...Object.values(bridges)]) await each.close();
}
