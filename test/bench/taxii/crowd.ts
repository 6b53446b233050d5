// Many enclaves and views, and a large POST beside small writes: `npm run bench:crowd -- [--postgres] [--only views|post]`.

import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { addAccount } from '../../../src/operations/accounts.js';
import { addCollection } from '../../../src/operations/collections.js';
import { addView } from '../../../src/operations/views.js';
import { withdraw } from '../../../src/operations/withdraw.js';
import { openStore } from '../../../src/store/open.js';
import { asOperator, taxiiClient } from '../../support/bridge.js';
import { startHub } from '../../support/hub.js';
import { startBridge } from './bridge.js';
import { benchClient, millis } from './client.js';
import { indicator, largestEnvelope } from './indicators.js';

const { postgres, only } = parseArgs({
  options: { postgres: { type: 'boolean' }, only: { type: 'string' } },
}).values;
const [ENCLAVES, VIEWS] = [300, 20];
const table = {};

async function withBridge(options, work) {
  const bridge = await startBridge({ postgres, ...options });
  const store = await openStore(bridge.location);
  try {
    const context = asOperator(store);
    const account = async (name) =>
      taxiiClient(bridge.url, await addAccount(context, { name, grants: ['*:read,write'] }));
    await work(bridge, context, account);
  } finally {
    await store.close();
    await bridge.close();
  }
}

/** Of the server's process, in seconds. Linux only. */
function cpuOf({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

if (only !== 'post') {
  const hub = await startHub();
  const enclaves = Array.from({ length: ENCLAVES }, (_, at) => hub.addEnclave(`Enclave ${at}`));
  const user = hub.addUser(enclaves);
  for (const [at, enclave] of enclaves.entries())
    await user.submit(enclave, { body: `host${at}.example.com` });
  const upstream = { ...user, url: hub.url, id: enclaves[0] };
  await withBridge(
    { upstream, args: ['--upstream-rate', '0', '--backfill', '2d'] },
    async (bridge, context, account) => {
      const client = await account('partner');
      while (!bridge.log().includes('backfill complete')) await setTimeout(200);
      const views = Array.from({ length: VIEWS }, (_, at) => `view-${at}`);
      async function everywhere(isThere) {
        for (const view of views)
          while (!isThere((await client.get(`/lists/${view}/domain.txt`)).text)) await setTimeout(20);
      }
      table['filling the views, ms'] = await millis(async () => {
        for (const view of views) await addView(context, view, { from: '*' });
        await everywhere((text) => text.split('\n').length > ENCLAVES);
      });
      // Their reports follow.
      await setTimeout(20_000);
      const before = cpuOf(bridge);
      // Long enough to hold a whole sync cycle.
      await setTimeout(60_000);
      table['idle, % of a core'] = ((cpuOf(bridge) - before) / 60) * 100;
      const times = [];
      for (let round = 0; round < 9; round++) {
        const pushed = indicator();
        await setTimeout(1000 + 60 * round);
        times.push(
          await millis(() =>
            client
              .post(enclaves[round * 30], [pushed])
              .then(() => everywhere((text) => text.includes(pushed.name))),
          ),
        );
      }
      table['a push to every view and list, slowest ms'] = Math.max(...times);
    },
  ).finally(hub.close);
}

if (only !== 'views') {
  await withBridge({}, async (bridge, context, account) => {
    await addCollection(context, 'other', {});
    const [small, large, body] = [await account('small'), benchClient(bridge), largestEnvelope()];
    let isPosting = true;
    async function repeatedly(work) {
      const times = [];
      for (; isPosting; await setTimeout(250)) times.push(await millis(work));
      return Math.max(...times);
    }
    const others = Promise.all([
      repeatedly(() => small.post('other', [indicator()])),
      repeatedly(() =>
        withdraw(context, { values: [indicator().name], reason: 'Bench', exact: false }, () => true),
      ),
    ]);
    table['a 64 MiB POST, ms'] = await millis(async () => {
      for await (const _ of (await large.open('', body)).body);
    });
    isPosting = false;
    [table['a small push meanwhile, slowest ms'], table['a withdrawal meanwhile, slowest ms']] = await others;
    table['peak MB'] = bridge.peakMemory();
    await large.close();
  });
}
console.table(
  Object.fromEntries(Object.entries(table).map(([name, value]) => [name, Number(value.toFixed(1))])),
);
