// How long a change in the built-in hub takes to reach a view, in a real `serve`. An argument sets the reports held.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { hubUser } from '../support/hub.js';
import { makeFolder } from '../support/scratch.js';

const REPORTS = Number(process.argv[2] ?? 100);
const ROUNDS = 5;
const folder = makeFolder();
const env = { BRIDGE_DATA_DIR: folder.path };
const run = async (...args) => (await runCli([...args, '--json'], { env })).json();

const enclave = await run('hub', 'enclave', 'add', 'Incidents');
const login = await run('hub', 'user', 'add', 'ana@example.org', '--grant', 'Incidents:read,create,update');
const server = await spawnServer(['serve', '--no-sample', '--rate-limit', '0'], { env });
try {
  const analyst = hubUser(server.url, login);
  const poller = taxiiClient(server.url, server.account);
  const times = {};
  const served = new Map();
  let after = '2000-01-01T00:00:00Z';
  /** From the moment that the change has been made until the view says so. */
  async function time(name, value, isExpected) {
    const start = performance.now();
    for (;;) {
      const { body, headers } = await poller.get('/intel/collections/block/objects/', {
        'match[type]': 'indicator',
        added_after: after,
      });
      after = headers['x-taxii-date-added-last'] ?? after;
      for (const object of body.objects ?? []) served.set(object.id, object);
      if (
        isExpected(
          [...served.values()].find(({ pattern, revoked }) => !revoked && pattern.includes(`'${value}'`)),
        )
      )
        break;
      if (performance.now() - start > 10_000) throw new Error(`${name} did not arrive.`);
      await sleep(25);
    }
    times[name] = [...(times[name] ?? []), Math.round(performance.now() - start)];
  }
  async function importSource(...values) {
    const file = join(folder.path, 'feed.csv');
    writeFileSync(file, `value,severity\n${values.map((value) => `${value},high\n`).join('')}`);
    await run('hub', 'source', 'import', file, '--name', 'Feed', '--replace');
  }

  await run('sync');
  await run('view', 'add', 'block', '--from', '*');
  const oldest = [];
  for (let at = 0; at < REPORTS; at++)
    oldest.push(await analyst.submit(enclave.id, { body: `old-${at}.example.com` }));
  await run('sync');
  await sleep(3000);
  for (let round = 0; round < ROUNDS; round++) {
    const [value, edited, listed, filed] = ['new', 'edited', 'listed', 'filed'].map(
      (name) => `${name}-${round}.example.com`,
    );
    const id = await analyst.submit(enclave.id, { body: value });
    await time('A report', value, Boolean);
    await analyst.edit(id, { body: edited });
    await time('An edit', value, (live) => !live);
    await importSource(edited, listed);
    await time('A new score', edited, (live) => live?.confidence === 85);
    await time('(wait)', listed, Boolean);
    await importSource(edited);
    await time('An entry that --replace removes', listed, (live) => !live);
    await importSource(edited, `${round}${listed}`);
    await time('An entry that an import adds', `${round}${listed}`, Boolean);
    await analyst.remove(oldest[round]);
    await time('The deletion of an old report', `old-${round}.example.com`, (live) => !live);
    writeFileSync(join(folder.path, 'report.txt'), filed);
    await run('report', 'add', join(folder.path, 'report.txt'), '--collection', 'incidents');
    await time('report add', filed, Boolean);
  }
  const rows = Object.entries(times).filter(([name]) => name !== '(wait)');
  console.table(
    rows.map(([change, all]) => ({
      change,
      'median ms': all.toSorted((a, b) => a - b)[ROUNDS >> 1],
      'most ms': Math.max(...all),
    })),
  );
} finally {
  await server.stop();
  folder.remove();
}
