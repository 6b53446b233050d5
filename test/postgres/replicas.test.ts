import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';
import { startSite } from '../support/site.js';

const LEADS = 'now syncs and delivers';
const TIME = '2026-01-01T00:00:00.000Z';
const eventually = (check) => vi.waitFor(check, { timeout: 150_000, interval: 200 });
const sdo = (type, fields) => ({
  type,
  spec_version: '2.1',
  id: `${type}--${crypto.randomUUID()}`,
  created: TIME,
  modified: TIME,
  ...fields,
});
const patternOf = (value) => `[domain-name:value = '${value}']`;

/** Three replicas that start together on a new database, in front of one hub. */
async function cluster() {
  const [postgres, hub] = await Promise.all([startPostgres({ durable: true }), startHub()]);
  onTestFinished(() => Promise.all([postgres.close(), hub.close()]));
  const enclave = hub.addEnclave('Shared');
  const user = hub.addUser([enclave]);
  const env = {
    BRIDGE_DATABASE_URL: postgres.url,
    ...upstreamVariables(hub, user),
    BRIDGE_UPSTREAM_RATE: '0',
    BRIDGE_SYNC_INTERVAL: '300ms',
    BRIDGE_BATCH_QUIET: '100ms',
    BRIDGE_RATE_LIMIT: '0',
  };
  const replicas = await Promise.all(
    [1, 2, 3].map(async () => {
      const replica = await spawnServer(['serve', '--data-dir', scratchFolder()], { env });
      onTestFinished(() => replica.stop('SIGKILL'));
      return replica;
    }),
  );
  const accounts = replicas.flatMap(({ account }) => account ?? []);
  expect(accounts).toHaveLength(1);
  await eventually(async () =>
    expect(await taxiiClient(replicas[0].url, accounts[0]).collections()).toHaveLength(1),
  );
  return { postgres, enclave, user, env, replicas, account: accounts[0] };
}

test('three replicas lose, double and skip nothing through a kill -9 of the syncing one and a database crash', {
  timeout: 400_000,
}, async () => {
  const { postgres, enclave, user, env, replicas, account } = await cluster();
  const path = `/intel/collections/${enclave}/objects/`;
  const leaders = () => replicas.filter(({ output }) => output.stderr.includes(LEADS));
  let turn = 0;
  let running = true;
  let faults = 0;
  onTestFinished(() => {
    running = false;
  });

  /** A load balancer, and a client that tries again when there is no answer or a 5xx. */
  async function anyReplica(method, target, options = {}) {
    for (let tries = 0; tries < 1500; tries++) {
      const client = taxiiClient(replicas[turn++ % replicas.length].url, account);
      const reply = await client.call(method, target, options).catch(() => undefined);
      if (reply && reply.status < 500) return reply;
      faults += 1;
      await setTimeout(50);
    }
    throw new Error('No replica answers');
  }

  const [pushed, submitted, statuses] = [[], [], []];
  async function push(pusher) {
    for (let number = 0; running; number++) {
      const value = `pushed-${pusher}-${number}.example.com`;
      const indicator = sdo('indicator', {
        pattern: patternOf(value),
        pattern_type: 'stix',
        valid_from: TIME,
      });
      const report = sdo('report', {
        name: `Report on ${value}`,
        published: TIME,
        labels: ['pushed'],
        object_refs: [indicator.id],
      });
      const { status, body } = await anyReplica('POST', path, { body: { objects: [indicator, report] } });
      expect([status, body.failure_count]).toEqual([202, 0]);
      pushed.push({ value, indicator, report });
      statuses.push(body.id);
      await setTimeout(150);
    }
  }
  async function submit() {
    for (let number = 0; running; number++) {
      submitted.push(`pulled-${number}.example.com`);
      await user.submit(enclave, { title: `Analyst ${number}`, body: submitted.at(-1) });
      await setTimeout(400);
    }
  }

  const pollers = ['next', 'date'].map((by) => ({ by, query: {}, received: [] }));
  async function poll(poller) {
    for (let more = true; more; ) {
      const query = { ...poller.query, limit: 7, 'match[version]': 'all' };
      const { status, body, headers } = await anyReplica('GET', path, { query });
      expect(status).toBe(200);
      poller.received.push(...(body.objects ?? []));
      more = body.more;
      poller.query =
        poller.by === 'next' && more
          ? { next: body.next }
          : { added_after: headers['x-taxii-date-added-last'] };
    }
  }
  async function keepPolling(poller) {
    while (running) await poll(poller).then(() => setTimeout(50));
  }

  const traffic = Promise.all([push('a'), push('b'), push('c'), submit(), ...pollers.map(keepPolling)]);
  const someTraffic = (target = pushed.length + 12) =>
    Promise.race([traffic, eventually(() => expect(pushed.length).toBeGreaterThan(target))]);

  await someTraffic();
  expect(leaders()).toHaveLength(1);
  await leaders()[0].stop('SIGKILL');
  await eventually(() => expect(leaders()).toHaveLength(2));
  await someTraffic();
  await postgres.restart();
  await someTraffic();
  running = false;
  await traffic;
  expect(faults).toBeGreaterThan(0);
  expect(replicas.filter(({ child }) => child.exitCode === null && !child.killed)).toHaveLength(2);

  for (const id of statuses) {
    await eventually(async () =>
      expect((await anyReplica('GET', `/intel/status/${id}/`)).body).toMatchObject({
        status: 'complete',
        success_count: 2,
      }),
    );
  }
  const upstream = (await user.reports(enclave)).filter(({ title }) => !title.startsWith('Analyst'));
  expect(upstream.map(({ title, values, tags }) => [title, values, tags.includes('pushed')]).sort()).toEqual(
    pushed.map(({ report, value }) => [report.name, [value], true]).sort(),
  );

  const values = [...submitted, ...pushed.map(({ value }) => value)];
  for (const poller of pollers) {
    await eventually(async () => {
      await poll(poller);
      const indicators = new Map(
        poller.received.filter(({ pattern }) => pattern).map(({ id, pattern }) => [id, pattern]),
      );
      expect([...indicators.values()].sort()).toEqual(values.map(patternOf).sort());
      const reports = new Set(poller.received.filter(({ type }) => type === 'report').map(({ id }) => id));
      expect(reports.size).toBe(values.length);
    });
    const versions = poller.received.map(({ id, modified }) => `${id} ${modified}`);
    expect(new Set(versions).size).toBe(versions.length);
  }

  // An account and its rate limit hold on every replica.
  const added = await runCli(['account', 'add', 'slow', '--grant', '*:read', '--rate-limit', '6', '--json'], {
    env,
  });
  const [one, other] = replicas
    .filter(({ child }) => !child.killed)
    .map(({ url }) => taxiiClient(url, added.json()));
  for (let request = 0; request < 6; request++) expect((await one.get('/taxii2/')).status).toBe(200);
  const answers = [];
  // Counting alone, the other replica would answer all of these.
  while (answers.length < 6 && !answers.includes(429)) {
    await setTimeout(1000);
    answers.push((await other.get('/taxii2/')).status);
  }
  expect(answers).toContain(429);
});

test('with a source, review and lists in use, three replicas survive kill -9, a frozen holder and a database crash', {
  timeout: 400_000,
}, async () => {
  const { postgres, env, replicas, account } = await cluster();
  const site = await startSite();
  const [listed, pushed, statuses] = [['listed-0.example.com'], [], []];
  site.pages['/feed.txt'] = (response) => response.end(`${listed.join('\n')}\n`);
  for (const command of [
    'collection add inbox --review all',
    `source add feed --url ${site.url}/feed.txt --format list --every 1s`,
    'view add block --from inbox,feed',
  ])
    expect((await runCli(command.split(' '), { env })).code, command).toBe(0);

  const inService = new Set(replicas);
  let [turn, running] = [0, true];
  onTestFinished(() => {
    running = false;
  });
  const anyReplica = (method, path, options = {}) =>
    vi.waitFor(
      async () => {
        const { url } = [...inService][turn++ % inService.size];
        const reply = await taxiiClient(url, account).call(method, path, {
          ...options,
          headersTimeout: 3000,
        });
        expect(reply.status).toBeLessThan(500);
        return reply;
      },
      { timeout: 150_000, interval: 100 },
    );
  const names = async () =>
    (await anyReplica('GET', '/lists/block/domain.txt')).text.split('\n').slice(0, -1).sort();
  const repeatedly = async (pause, work) => {
    for (; running; await setTimeout(pause)) await work();
  };
  let served = [];
  const traffic = Promise.all([
    repeatedly(300, async () => {
      const value = `pushed-${pushed.length}.example.com`;
      const objects = [
        sdo('indicator', { pattern: patternOf(value), pattern_type: 'stix', valid_from: TIME }),
      ];
      statuses.push(
        (await anyReplica('POST', '/intel/collections/inbox/objects/', { body: { objects } })).body.id,
      );
      pushed.push(value);
      listed.push(`listed-${listed.length}.example.com`);
    }),
    repeatedly(2000, () => runCli(['review', 'approve', '--all'], { env })),
    // Nothing is ever taken back here, so a list that lacks a value of the one before is a short one.
    repeatedly(200, async () => {
      const now = await names();
      expect(served.filter((name) => !now.includes(name))).toEqual([]);
      served = now;
    }),
  ]);
  function flowing(last = pushed.length + 2) {
    const wanted = [`pushed-${last}.example.com`, `listed-${last}.example.com`];
    return Promise.race([traffic, eventually(() => expect(served).toEqual(expect.arrayContaining(wanted)))]);
  }
  const holder = () => [...inService].find(({ output }) => output.stderr.includes(LEADS));

  await flowing();
  const frozen = holder();
  inService.delete(frozen);
  frozen.child.kill('SIGSTOP');
  await flowing();
  frozen.child.kill('SIGCONT');
  const killed = holder();
  inService.add(frozen);
  await flowing();
  inService.delete(killed);
  await killed.stop('SIGKILL');
  await flowing();
  await postgres.restart();
  await flowing();
  running = false;
  await traffic;

  await runCli(['review', 'approve', '--all'], { env });
  const all = [...listed, ...pushed].sort();
  await eventually(async () => expect(await names()).toEqual(all));
  const clients = [...inService].map(({ url }) => taxiiClient(url, account));
  for (const [collection, values] of Object.entries({ block: all, feed: listed, inbox: pushed })) {
    const objects = await clients[0].objects(collection, { 'match[type]': 'indicator' });
    expect(objects.map(({ pattern }) => pattern).sort(), collection).toEqual(values.map(patternOf).sort());
  }
  for (const id of statuses) expect((await clients[1].status(id)).success_count).toBe(1);
  const zones = await Promise.all(clients.map((client) => client.get('/lists/block/rpz.zone')));
  expect(zones[0].headers.etag).toBe(zones[1].headers.etag);
});
