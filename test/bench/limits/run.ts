// What one caller costs the others: `npm run bench:limits -- [--build FOLDER] [--only TEXT]`. Linux only.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { taxiiClient } from '../../support/bridge.js';
import { runCli, spawnServer } from '../../support/cli.js';
import { makeFolder } from '../../support/scratch.js';
import { envelope, indicators } from '../taxii/indicators.js';
import { CASES } from './cases.js';

const options = { build: { type: 'string', default: '.' }, only: { type: 'string', default: '' } } as const;
const { build, only } = parseArgs({ options }).values;
const program = resolve(build, 'dist/cli/main.js');

const CAP = ['prlimit', '--data=2147483648', '--core=0'];
const GOAL = { megabytes: 600, waitMs: 2000 };
const LONGEST_CASE_MS = 90_000;
const PUSH_EVERY_MS = 100;

function peakMegabytes({ pid }) {
  try {
    return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
  } catch {
    return 0;
  }
}

/** Pushes one object again and again, plain and gzipped in turn, and resolves to the longest wait. */
async function pushUntil(signal, client, path) {
  let longest = 0;
  for (let count = 0; !signal.aborted; count++) {
    const plain = envelope(indicators(1));
    const sent =
      count % 2 ? { body: gzipSync(plain), headers: { 'content-encoding': 'gzip' } } : { body: plain };
    const start = performance.now();
    const { status } = await client.call('POST', path, sent).catch(() => ({ status: 0 }));
    if (status !== 202) return Number.POSITIVE_INFINITY;
    longest = Math.max(longest, performance.now() - start);
    await setTimeout(PUSH_EVERY_MS);
  }
  return longest;
}

async function measure({ prepare = undefined, env = {}, run }) {
  const folder = makeFolder();
  const place = ['--data-dir', folder.path];
  const cli = async (...words) => (await runCli([...words, ...place, '--json'], { program })).json();
  const serve = (given) => spawnServer(['serve', ...place, '--rate-limit', '0'], { program, ...given });
  let added = 0;
  const add = (grant) => cli('account', 'add', `bench-${++added}`, '--grant', grant, '--max-tlp', 'red');

  let server = await serve({});
  try {
    const [reader, other] = [await add('*:read'), await add('*:read,write')];
    const { account } = server;
    const collection = (await taxiiClient(server.url, account).collections()).find(
      (each) => each.can_write,
    ).id;
    const site = () => ({
      cli,
      collection,
      url: server.url,
      path: `/intel/collections/${collection}/objects/`,
      caller: taxiiClient(server.url, account),
      reader: taxiiClient(server.url, reader),
      async accounts(count) {
        const accounts = [];
        while (accounts.length < count) accounts.push(await add('*:read,write'));
        return accounts;
      },
    });
    const prepared = await prepare?.(site());
    await server.stop();
    server = await serve({ env, launcher: CAP });

    // Sampled, because a process that has aborted leaves nothing to read.
    let megabytes = 0;
    const sample = () => {
      megabytes = Math.max(megabytes, peakMegabytes(server.child));
    };
    const sampler = setInterval(sample, 20);
    const done = new AbortController();
    const pushing = pushUntil(done.signal, taxiiClient(server.url, other), site().path);
    const deadline = setTimeout(LONGEST_CASE_MS, 'not done in time', { ref: false });
    const start = performance.now();
    const answer = await Promise.race([run(site(), prepared).catch((error) => error.message), deadline]);
    const seconds = (performance.now() - start) / 1000;
    done.abort();
    const waitMs = await Promise.race([pushing, deadline.then(() => Number.POSITIVE_INFINITY)]);
    clearInterval(sampler);
    sample();
    const died = await Promise.race([server.ended.then(() => true), setTimeout(500, false)]);
    return { answer: died ? 'the server died' : answer, seconds, megabytes, waitMs, died };
  } finally {
    await server.stop('SIGKILL');
    folder.remove();
  }
}

const table = {};
for (const each of CASES.filter(({ name }) => name.includes(only))) {
  const { answer, seconds, megabytes, waitMs, died } = await measure(each).catch((error) => ({
    answer: error.message.slice(0, 60),
    died: true,
  }));
  const met = !died && megabytes < GOAL.megabytes && waitMs < GOAL.waitMs;
  table[each.name] = {
    answer,
    seconds: Math.round(seconds * 10) / 10,
    'peak MB': Math.round(megabytes),
    'longest push ms': Math.round(waitMs),
    goal: met ? 'met' : 'missed',
  };
  console.error(each.name, JSON.stringify(table[each.name]));
  if (!met) process.exitCode = 1;
}
console.table(table);
