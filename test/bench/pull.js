// How fast pull publishes, against intake: `npm run bench:pull -- [objects] [runs]`.
// With BRIDGE_DATABASE_URL set, each run makes and drops a database of its own on that server.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { pino } from 'pino';
import { FULL_CLEARANCE } from '../../dist/access/clearance.js';
import { systemClock as clock } from '../../dist/clock/clock.js';
import { DAY } from '../../dist/clock/duration.js';
import { createIntake } from '../../dist/intake/intake.js';
import { loadMappings } from '../../dist/mapping/tables/load.js';
import { withdraw } from '../../dist/operations/withdraw.js';
import { connectUpstream } from '../../dist/service/client/client.js';
import { createPull } from '../../dist/service/pull/pull.js';
import { findCollection } from '../../dist/store/collections.js';
import { openStore } from '../../dist/store/open.js';
import { countPublishedSince } from '../../dist/store/sync/status.js';

const [objects = 100_000, runs = 3] = process.argv.slice(2).map(Number);
const parts = { mappings: loadMappings(), clock, logger: pino({ level: 'warn' }) };

async function withStore(work) {
  const dataDir = mkdtempSync(join(tmpdir(), 'enclave-bridge-'));
  const server = process.env.BRIDGE_DATABASE_URL;
  const admin = server && new pg.Pool({ connectionString: server });
  const name = `bench_${randomUUID().slice(0, 8)}`;
  if (admin) await admin.query(`create database ${name}`);
  const databaseUrl = server && Object.assign(new URL(server), { pathname: name }).href;
  const store = await openStore({ dataDir, databaseUrl });
  try {
    return await work(store);
  } finally {
    await store.close();
    rmSync(dataDir, { recursive: true });
    if (admin) await admin.query(`drop database ${name}`).finally(() => admin.end());
  }
}

function withPull(shape, work) {
  return withStore(async (store) => {
    const child = fork(new URL('pull-upstream.js', import.meta.url), [JSON.stringify(shape)], {
      execArgv: [],
    });
    const [port] = await once(child, 'message');
    const login = { url: `http://127.0.0.1:${port}`, key: 'key', secret: 'secret', rate: 0, env: {} };
    const upstream = connectUpstream({ ...parts, ...login });
    const pull = createPull({
      ...parts,
      store,
      service: upstream.service('pull'),
      settings: { backfill: 2 * DAY },
    });
    try {
      return await work(pull, store);
    } finally {
      await upstream.close();
      child.disconnect();
    }
  });
}

async function timed(work) {
  const [start, usage] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(usage);
  return { seconds: (performance.now() - start) / 1000, cpu: (user + system) / 1e6 };
}

function backfill(shape) {
  return withPull(shape, async (pull, store) => {
    const time = await timed(() => pull.runOnce());
    const { bench: count } = await countPublishedSince(store.read, 0);
    if (!(count >= shape.reports * (shape.values + 1)))
      throw new Error(`Only ${count} objects were published`);
    if (!shape.shared) return { ...time, count };
    const value = 'everywhere.example.com';
    const withdrawal = await timed(async () => {
      const context = {
        store,
        clock,
        operator: { ...FULL_CLEARANCE, name: 'bench' },
        progress: () => undefined,
      };
      await withdraw(context, { values: [value], reason: 'Benchmark', exact: false }, () => true);
      await pull.publishOnce();
    });
    return { ...time, count, withdrawal };
  });
}

/** Intake alone, without the HTTP in front of it, which flatters POST. */
function post() {
  return withPull({ reports: 0, values: 0 }, async (pull, store) => {
    await pull.runOnce();
    const collectionId = (await findCollection(store.read, 'bench')).id;
    const intake = createIntake({ ...parts, store, batchQuietMs: 1000 });
    const pusher = { id: randomUUID(), name: 'bench', read: true, manage: false, maxTlp: 4 };
    const bodies = Array.from({ length: Math.ceil(objects / 1000) }, () =>
      Buffer.from(JSON.stringify({ objects: Array.from({ length: 1000 }, indicator) })),
    );
    let count = 0;
    const time = await timed(async () => {
      for (const body of bodies) {
        const { counts } = await intake.post({ collectionId, pusher, body });
        count += counts.total - counts.failure;
      }
    });
    return { ...time, count };
  });
}

function indicator() {
  const [id, now] = [randomUUID(), new Date().toISOString()];
  const name = `${id.slice(0, 13)}.example.com`;
  return {
    type: 'indicator',
    spec_version: '2.1',
    id: `indicator--${id}`,
    created: now,
    modified: now,
    name,
    indicator_types: ['malicious-activity'],
    pattern: `[domain-name:value = '${name}']`,
    pattern_type: 'stix',
    valid_from: now,
    confidence: 85,
    labels: ['severity-high'],
    object_marking_refs: ['marking-definition--34098fce-860f-48ae-8e50-ebd3cc5e41da'],
  };
}

const cases = {
  POST: post,
  'pull, 20 values a report': () => backfill({ reports: Math.ceil(objects / 21), values: 20 }),
  'pull, 200 values a report': () => backfill({ reports: Math.ceil(objects / 201), values: 200 }),
};
const results = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
for (let run = 0; run < runs; run++) for (const name in cases) results[name].push(await cases[name]());

const rate = (name, unit) =>
  results[name].map((result) => result.count / result[unit]).sort((a, b) => a - b)[runs >> 1];
const ratio = (name, unit) => Number((rate(name, unit) / rate('POST', unit)).toFixed(2));
console.table(
  Object.keys(cases).map((name) => ({
    median: name,
    'objects/s': Math.round(rate(name, 'seconds')),
    'of POST': ratio(name, 'seconds'),
    'objects/CPU s': Math.round(rate(name, 'cpu')),
    'of POST, by CPU': ratio(name, 'cpu'),
  })),
);

const growth = [];
for (const reports of [objects / 40, objects / 10].map(Math.ceil)) {
  const { cpu, withdrawal } = await backfill({ reports, values: 0, shared: true });
  growth.push({
    'reports with one value': reports,
    'backfill, CPU µs a report': Math.round((cpu / reports) * 1e6),
    'withdrawal, CPU µs a report': Math.round((withdrawal.cpu / reports) * 1e6),
  });
}
console.table(growth);
