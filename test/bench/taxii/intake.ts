// Polls and memory while much is taken in: `npm run bench:intake -- [--postgres]`.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startBridge } from './bridge.js';
import { benchClient, millis, quantile } from './client.js';
import { largestEnvelope } from './indicators.js';

const { postgres } = parseArgs({ options: { postgres: { type: 'boolean' } } }).values;
const POLL_EVERY_MS = 10;
const table = {};

/** Polls go out on time whether or not earlier ones are answered, so a stall counts for each that it delays. */
async function pollDuring(name, bridge, client, work) {
  const polls = [];
  const timer = setInterval(() => polls.push(millis(() => client.get('?limit=10'))), POLL_EVERY_MS);
  const ms = await millis(work).finally(() => clearInterval(timer));
  const times = await Promise.all(polls);
  const row = {
    seconds: ms / 1000,
    'poll p50 ms': quantile(times, 0.5),
    'poll p99 ms': quantile(times, 0.99),
    'slowest ms': Math.max(...times),
    'peak MB': bridge.peakMemory(),
  };
  table[name] = Object.fromEntries(
    Object.entries(row).map(([column, value]) => [column, Number(value.toFixed(1))]),
  );
}

async function withBridge(options, work) {
  const bridge = await startBridge({ postgres, ...options });
  const client = benchClient(bridge);
  try {
    await work(bridge, client);
  } finally {
    await client.close();
    await bridge.close();
  }
}

await withBridge({}, async (bridge, client) => {
  const [body, ...others] = Array.from({ length: 5 }, largestEnvelope);
  const revised = Buffer.from(`${body}`.replaceAll('"modified":"2026-01', '"modified":"2026-02'));
  // The statuses are read and not parsed, which would stall this process's own polls.
  const post = async (each) => {
    for await (const _ of (await client.open('', each)).body);
  };
  await client.postRate(1);
  for (let poll = 0; poll < 1000; poll++) await client.get('?limit=10');
  await pollDuring('idle', bridge, client, () => setTimeout(10_000));
  await pollDuring('a 64 MiB POST', bridge, client, () => post(body));
  await pollDuring('four more at once', bridge, client, () => Promise.all(others.map(post)));
  await pollDuring('new versions of the first', bridge, client, () => post(revised));
});

const shape = JSON.stringify({ reports: 5000, values: 20 });
const service = fork(new URL('../pull-upstream.js', import.meta.url), [shape], { execArgv: [] });
const [port] = await once(service, 'message');
const upstream = { url: `http://127.0.0.1:${port}`, id: 'bench', apiKey: 'key', apiSecret: 'secret' };
await withBridge({ upstream, args: ['--upstream-rate', '0', '--backfill', '2d'] }, (bridge, client) =>
  pollDuring('a backfill of 105,000 objects', bridge, client, async () => {
    while (!bridge.log().includes('backfill complete')) await setTimeout(100);
  }),
).finally(() => service.disconnect());

console.table(table);
