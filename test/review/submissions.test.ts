import { expect, onTestFinished, test } from 'vitest';
import { setCollection } from '../../src/operations/collections.js';
import { approve } from '../../src/operations/review/decide.js';
import { listReview } from '../../src/operations/review/queue.js';
import { domains, entryOf, indicator, marked, report, revise } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';
import { address, valuesScene } from '../values/rig.js';

async function reviewScene(review, collection = 'alpha') {
  const scene = await valuesScene();
  await setCollection(scene.bridge.context, collection, { review });
  return { ...scene, items: () => listReview(scene.bridge.context) };
}

test('a held submission reaches no poller, view or enclave, and an approved one all three, as it was sent', async () => {
  const scene = await reviewScene('all');
  const sent = address('203.0.113.1', { confidence: 90 });
  const objects = [sent, report([sent])];
  const first = await scene.partner.post('alpha', objects);
  const repeat = await scene.partner.post('alpha', objects);
  await scene.settle();
  expect([first.pending_count, repeat.pending_count]).toEqual([2, 2]);
  expect([
    await scene.live('alpha'),
    await scene.live('all'),
    await scene.analyst.reports(scene.ids[0]),
  ]).toEqual([[], [], []]);
  expect((await scene.lookUp(['203.0.113.1']))[0].found).toBe(false);
  expect((await scene.run('explain', '203.0.113.1')).stdout).toContain('waits for review');
  expect((await scene.run('status')).stdout).toContain('Waiting for review: 1 submission of 2 objects');

  const { items } = (await scene.run('review', 'list', '--json')).json();
  expect(items).toMatchObject([{ kind: 'submission', values: ['203.0.113.1'] }]);
  expect((await scene.run('review', 'approve', items[0].id)).code).toBe(0);
  await scene.settle();
  expect(await scene.indicators('alpha')).toEqual([sent]);
  expect(await scene.indicators('all')).toMatchObject([{ confidence: 90 }]);
  expect(await scene.analyst.reports(scene.ids[0])).toMatchObject([{ values: ['203.0.113.1'] }]);
  for (const { id } of [first, repeat])
    expect(await scene.partner.status(id)).toMatchObject({ status: 'complete', success_count: 2 });
  expect(await scene.run('review', 'approve', items[0].id)).toMatchObject({
    stderr: expect.stringContaining('Nothing waits'),
  });
});

test('flagged holds only what a guard hits, and a trusted account skips review', async () => {
  const scene = await reviewScene('flagged', 'local');
  const trusted = await scene.bridge.account(undefined, { trusted: true });
  const status = await scene.partner.post('local', [address('8.8.8.8'), address('203.0.113.1')]);
  await trusted.post('local', [address('10.0.0.1')]);
  expect([status.pending_count, status.success_count]).toEqual([1, 1]);
  expect(await scene.blocked('local')).toEqual(['10.0.0.1', '203.0.113.1']);

  const done = await approve(scene.bridge.context, { kind: 'submission' });
  await scene.settle();
  expect([done.guarded, await scene.blocked('all')]).toEqual([['8.8.8.8'], ['203.0.113.1']]);
});

test("a reviewer decides by object, and a rejection's reason reaches the status and a repeat", async () => {
  const scene = await reviewScene('all', 'local');
  const [good, bad, later] = ['203.0.113.1', '203.0.113.2', '203.0.113.3'].map((value) => address(value));
  const { id } = await scene.partner.post('local', [good, bad, later]);
  expect((await scene.run('review', 'approve', good.id, 'indicator--typo')).code).not.toBe(0);
  expect(await scene.blocked('local')).toEqual([]);
  await scene.run('review', 'approve', good.id);
  await scene.run(
    'review',
    'reject',
    (await scene.items())[0].id,
    '--object',
    bad.id,
    '--reason',
    'Our own relay',
  );

  const status = await scene.partner.status(id);
  expect([good, bad, later].map((each) => entryOf(status, each).outcome)).toEqual([
    'successes',
    'failures',
    'pendings',
  ]);
  for (const each of [status, await scene.partner.post('local', [bad])])
    expect(entryOf(each, bad).message).toContain('"Our own relay".');
  expect(await scene.items()).toMatchObject([{ values: ['203.0.113.3'] }]);
});

test("setting review shows none of a view's settings", async () => {
  const scene = await valuesScene();
  const { stdout } = await scene.run('collection', 'set', 'alpha', '--review', 'all');
  expect(stdout).toMatch(/review +all/);
  expect(stdout).not.toMatch(/guards|inherited/);
});

test('thousands are approved at once', async () => {
  const scene = await reviewScene('all', 'local');
  const statuses = [];
  for (const prefix of ['a', 'b'])
    statuses.push(
      await scene.partner.post(
        'local',
        domains(2100, prefix).map((name) => indicator(name)),
      ),
    );
  expect((await scene.run('review', 'approve', '--all', '--json')).json().objects).toBe(4200);
  for (const { id } of statuses) expect((await scene.partner.status(id)).success_count).toBe(2100);
  expect(await scene.items()).toEqual([]);
});

test('a revocation and a stricter marking are never held, and overtake what waits', async () => {
  const scene = await valuesScene();
  const green = await scene.bridge.account(undefined, { maxTlp: 'green' });
  const [a, b, c] = ['203.0.113.1', '203.0.113.2', '203.0.113.3'].map((value) =>
    address(value, marked('green')),
  );
  await scene.partner.post('local', [a, b, c]);
  await setCollection(scene.bridge.context, 'local', { review: 'all' });
  const edit = revise(a, { confidence: 99 });
  const waiting = await scene.partner.post('local', [edit]);
  await scene.partner.post('local', [
    revise(edit, { revoked: true }),
    revise(b, marked('red')),
    revise(c, { ...marked('red'), description: 'New, and unreviewed' }),
  ]);

  expect(await green.objects('local', { 'match[type]': 'indicator' })).toMatchObject([
    { id: a.id, revoked: true },
  ]);
  expect((await scene.indicators('local')).map(({ description }) => description)).toEqual([
    undefined,
    undefined,
  ]);
  expect((await scene.partner.status(waiting.id)).status).toBe('complete');
  expect(await listReview(scene.bridge.context)).toMatchObject([{ values: ['203.0.113.3'], tlp: 'red' }]);
});

test('a value withdrawn while it waits is not served on approval, and turning review off serves nothing that waits', async () => {
  const scene = await reviewScene('all', 'local');
  await scene.partner.post('local', [address('203.0.113.1'), address('203.0.113.2')]);
  await setCollection(scene.bridge.context, 'local', { review: 'off' });
  await scene.bridge.withdraw('203.0.113.1');
  await scene.settle();
  expect(await scene.blocked('local')).toEqual([]);
  await approve(scene.bridge.context, { kind: 'submission' });
  expect(await scene.blocked('local')).toEqual(['203.0.113.2']);
});

test('a reviewer sees only the collections that they manage, within their ceiling', async () => {
  const scene = await reviewScene('all', 'local');
  await scene.partner.post('local', [address('203.0.113.1', marked('red'))]);
  const [{ id }] = await scene.items();
  const as = (collection, maxTlp) => ({
    ...scene.bridge.context,
    operator: { name: 'reviewer', maxTlp, grants: [{ collection, rights: ['read', 'manage'] }] },
  });
  for (const context of [as('alpha', 'red'), as('local', 'amber')]) {
    expect(await listReview(context)).toEqual([]);
    await expect(approve(context, { ids: [id] })).rejects.toThrow('Nothing waits');
  }
  expect((await approve(as('local', 'red'), { ids: [id] })).objects).toBe(1);
});

test('what is held survives kill -9, and is decided while another process serves', async () => {
  const dataDir = scratchFolder();
  const env = { BRIDGE_DATA_DIR: dataDir, BRIDGE_DATABASE_URL: await databaseFor(dataDir) };
  async function serve() {
    const server = await spawnServer(['serve', '--no-sample'], { env });
    onTestFinished(() => server.stop('SIGKILL'));
    return server;
  }
  const first = await serve();
  await runCli(['collection', 'add', 'inbox', '--review', 'all'], { env });
  const { id } = await taxiiClient(first.url, first.account).post('inbox', [address('203.0.113.1')]);
  // On PostgreSQL the second is a replica, which runs beside the first.
  const replica = env.BRIDGE_DATABASE_URL && (await serve());
  await first.stop('SIGKILL');

  const client = taxiiClient((replica || (await serve())).url, first.account);
  expect([(await client.status(id)).status, await client.objects('inbox')]).toEqual(['pending', []]);
  await runCli(['review', 'approve', '--all'], { env });
  expect([(await client.status(id)).success_count, (await client.objects('inbox')).length]).toEqual([1, 1]);
});
