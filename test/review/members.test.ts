import { expect, test } from 'vitest';
import { setCollection } from '../../src/operations/collections.js';
import { listReview } from '../../src/operations/review/queue.js';
import { report } from '../push/objects.js';
import { address, valuesScene } from '../values/rig.js';

const inEnclave = async (scene) =>
  (await scene.analyst.reports(scene.ids[0])).flatMap(({ values }) => values).sort();

test('attribution survives removal, and a later account of that name inherits nothing', async () => {
  const scene = await valuesScene();
  const gone = await scene.bridge.account(undefined, {
    name: 'acme',
    organisation: 'Acme',
    maxConfidence: 30,
  });
  await gone.post('local', [address('203.0.113.1', { confidence: 100 })]);
  await scene.run('account', 'remove', 'acme');
  await scene.bridge.account(undefined, { name: 'acme' });
  await scene.settle();
  expect((await scene.run('explain', '203.0.113.1')).stdout).toContain('acme (Acme, removed)');
  expect(await scene.indicators('all')).toMatchObject([{ confidence: 30 }]);
});

test.each(['as-sent', 'republish'])(
  'a purge takes what only that account gave, from a collection that serves pushes %s',
  async (contributions) => {
    const scene = await valuesScene();
    await setCollection(scene.bridge.context, 'alpha', { contributions });
    const leaver = await scene.bridge.account(undefined, { name: 'leaver' });
    const [own, inReport, shared, sameId] = [1, 2, 3, 4].map((host) => address(`203.0.113.${host}`));
    await scene.submit('203.0.113.5');
    await leaver.post('alpha', [own, inReport, report([inReport]), shared, sameId, address('203.0.113.5')]);
    await scene.partner.post('alpha', [address('203.0.113.3'), { ...sameId, description: 'Ours too' }]);
    await scene.feedback(leaver, '203.0.113.5', 'false-positive');
    await scene.settle();
    await scene.settle();
    expect(await scene.blocked('all')).toHaveLength(5);
    await scene.blocked('alpha');
    await scene.bridge.access.audit.flush();

    const { purged } = (await scene.run('account', 'remove', 'leaver', '--purge', '--json')).json();
    expect(purged).toMatchObject([
      { collection: 'alpha', untoldPollers: contributions === 'as-sent' ? [scene.partner.name] : [] },
    ]);
    await scene.settle();
    await scene.settle();
    const left = ['203.0.113.3', '203.0.113.4', '203.0.113.5'];
    expect([
      await scene.blocked('all'),
      await scene.blocked('alpha'),
      [...new Set(await inEnclave(scene))],
    ]).toEqual([left, left, left]);
    const revoked = await scene.partner.objects('all', {
      'match[type]': 'indicator',
      'match[revoked]': 'true',
    });
    expect(revoked.map(({ pattern }) => pattern)).toEqual(
      expect.arrayContaining([own.pattern, inReport.pattern]),
    );
    expect(await listReview(scene.bridge.context)).toEqual([]);
  },
);

test('a purge rejects what waits for review, and works after a removal', async () => {
  const scene = await valuesScene();
  const leaver = await scene.bridge.account(undefined, { name: 'leaver' });
  await leaver.post('local', [address('203.0.113.1')]);
  await setCollection(scene.bridge.context, 'local', { review: 'all' });
  await leaver.post('local', [address('203.0.113.2')]);
  await scene.run('account', 'remove', 'leaver');
  expect((await scene.run('account', 'remove', 'leaver', '--purge')).code).toBe(0);
  expect([await scene.blocked('local'), await listReview(scene.bridge.context)]).toEqual([[], []]);
});

test('the report gives each organisation what it contributed and fetched, as JSON, CSV or a table', async () => {
  const scene = await valuesScene();
  const north = await scene.bridge.account(undefined, { organisation: '=North' });
  const south = await scene.bridge.account(undefined, { organisation: 'South' });
  await north.post(
    'local',
    [1, 2, 3].map((host) => address(`203.0.113.${host}`)),
  );
  await south.post('local', [address('203.0.113.1')]);
  await scene.feedback(south, '203.0.113.2', 'seen');
  await scene.feedback(south, '203.0.113.3', 'false-positive');
  await south.objects('local');
  await scene.bridge.access.audit.flush();

  const contributions = (...flags) =>
    scene.run('contributions', '--until', '2099-01-01', '--since', '1d', ...flags);
  expect((await contributions('--json')).json().organisations.slice(0, 2)).toMatchObject([
    { organisation: '=North', contributed: 3, unique: 2, sighted: 1, falsePositives: 1, fetched: 0 },
    {
      organisation: 'South',
      contributed: 1,
      unique: 0,
      sightingsGiven: 1,
      falsePositivesGiven: 1,
      fetched: 4,
    },
  ]);
  expect((await contributions('--format', 'csv')).stdout).toContain(`\n'=North,${north.name},3,2,1,1,`);
  expect((await contributions()).stdout).toMatch(/South +\S+ +1 +0/);
  const earlier = await scene.run(
    'contributions',
    '--since',
    '2020-01-01',
    '--until',
    '2020-02-01',
    '--json',
  );
  expect(earlier.json().organisations.map(({ contributed }) => contributed)).toEqual([0, 0, 0]);
});
