// Lists of a million values: `npm run bench:lists -- [--postgres] [--size 1000000] [--addresses]`.

import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Pool } from 'undici';
import { runCli } from '../../support/cli.js';
import { startBridge } from './bridge.js';
import { benchClient, median, millis, quantile } from './client.js';
import { fill } from './fill.js';
import { envelope, indicator } from './indicators.js';

const { values: options } = parseArgs({
  options: {
    size: { type: 'string', default: '1000000' },
    postgres: { type: 'boolean' },
    addresses: { type: 'boolean' },
  },
});
const DEVICES = 200;
const newValue = () =>
  options.addresses
    ? [randomInt(11, 100), randomInt(256), randomInt(256), randomInt(256)].join('.')
    : `${crypto.randomUUID().slice(-12)}.example.com`;
const indicatorOf = (value, fields = {}) =>
  indicator({
    name: value,
    pattern: `[${options.addresses ? 'ipv4-addr' : 'domain-name'}:value = '${value}']`,
    ...fields,
  });

const bridge = await startBridge({ postgres: options.postgres });
const table = {};
const note = (name, value) => {
  table[name] = Number(value.toFixed(1));
};
const constant = fork(new URL('constant-server.js', import.meta.url), { execArgv: [], silent: true });
try {
  await bridge.restart(() =>
    fill(bridge, Number(options.size), () => Array.from({ length: 1000 }, () => indicatorOf(newValue()))),
  );
  const indexing = benchClient(bridge);
  await indexing.indexed();
  await indexing.close();
  // So that nothing is in memory, and the peak is that of the lists.
  await bridge.restart(() => undefined);
  const client = benchClient(bridge);
  const pool = new Pool(bridge.url);
  const path = `/lists/${bridge.collectionId}/${options.addresses ? 'ip' : 'domain'}.txt`;

  async function get({ from = pool, at = path, headers = {}, keep = false } = {}) {
    const reply = await from.request({
      method: 'GET',
      path: at,
      headers: { authorization: `Bearer ${bridge.token}`, ...headers },
    });
    let [bytes, first] = [0, undefined];
    const chunks = [];
    for await (const chunk of reply.body) {
      bytes += chunk.length;
      first ??= chunk.toString('latin1', 0, 100).split('\n')[0];
      if (keep) chunks.push(chunk);
    }
    if (reply.statusCode !== (headers['if-none-match'] ? 304 : 200))
      throw new Error(`${at} gave ${reply.statusCode}`);
    return { headers: reply.headers, bytes, first, chunks };
  }

  const started = performance.now();
  const list = await get({ keep: true });
  note('first build, ms', performance.now() - started);
  note('values', Number(list.headers['x-list-count']));

  constant.stdin.end(Buffer.concat(list.chunks));
  const limit = new Pool(`http://127.0.0.1:${(await once(constant, 'message'))[0]}`);
  const shares = [];
  for (let round = 0; round < 31; round++)
    shares.push((await millis(() => get({ from: limit, at: '/' }))) / (await millis(get)));
  note('unchanged, % of constant bytes', 100 * median(shares));
  const times = [];
  for (let round = 0; round < 301; round++)
    times.push(await millis(() => get({ headers: { 'if-none-match': list.headers.etag } })));
  note('304, ms', median(times));

  const [added, withdrawn] = [[], []];
  const showing = async (isShown) => {
    if (!isShown((await get()).first)) throw new Error('The change is not in the list');
  };
  for (let round = 0; round < 5; round++) {
    const value = options.addresses ? `203.0.113.${round}` : newValue();
    await client.post(envelope([indicatorOf(value, { confidence: 100 })]));
    added.push(await millis(() => showing((first) => first === value)));
    await runCli(['withdraw', value, '--reason', 'Bench'], {
      env: { BRIDGE_DATA_DIR: bridge.location.dataDir, BRIDGE_DATABASE_URL: bridge.location.databaseUrl },
    });
    withdrawn.push(await millis(() => showing((first) => first !== value)));
  }
  note('a pushed value, slowest ms', Math.max(...added));
  note('a withdrawal, slowest ms', Math.max(...withdrawn));

  // The devices are a process of their own, or this one's polls would wait for their reads.
  await client.post(envelope([indicatorOf(newValue())]));
  const devices = fork(
    new URL('devices.js', import.meta.url),
    [bridge.url + path, bridge.token, `${DEVICES}`],
    { execArgv: [] },
  );
  const polls = [];
  const timer = setInterval(() => polls.push(millis(() => client.get('?limit=10'))), 10);
  note(
    `${DEVICES} devices after a change, ms`,
    await millis(async () => {
      if ((await once(devices, 'exit'))[0] !== 0) throw new Error('A device failed');
    }),
  );
  clearInterval(timer);
  note('polls meanwhile, p99 ms', quantile(await Promise.all(polls), 0.99));
  note('peak MB', bridge.peakMemory());

  for (const at of [
    `/lists/${bridge.collectionId}/rpz.zone`,
    `/lists/${bridge.collectionId}/zeek.intel`,
    `/misp/${bridge.collectionId}/manifest.json`,
  ]) {
    note(`${at.split('/')[3]} first, ms`, await millis(() => get({ at })));
    await setTimeout(1000);
    await client.post(envelope([indicatorOf(newValue())]));
    note(`${at.split('/')[3]} after a change, ms`, await millis(() => get({ at })));
  }
  note('peak MB with those', bridge.peakMemory());
  await Promise.all([client.close(), pool.close(), limit.close()]);
} finally {
  constant.kill();
  await bridge.close();
  console.table(table);
}
