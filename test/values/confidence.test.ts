import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../src/clock/duration.js';
import { changeAccount } from '../../src/operations/accounts.js';
import { setCollection } from '../../src/operations/collections.js';
import { report, revise } from '../push/objects.js';
import { hasShared, sharedFolder } from '../support/shared.js';
import { address, valuesScene } from './rig.js';

const confidences = async (scene, collection) =>
  Object.fromEntries(
    (await scene.indicators(collection)).map(({ pattern, confidence }) => [
      pattern.split("'")[1],
      confidence,
    ]),
  );

test("a source's score comes first, then the report's tag, then the collection's default", async () => {
  const scene = await valuesScene({ views: { all: { from: 'alpha' } } });
  scene.hub.score('203.0.113.1', 1);
  const id = await scene.submit('203.0.113.1 203.0.113.2', { tags: ['Severity-High'] });
  await scene.submit('203.0.113.3');
  await scene.settle();
  expect(await confidences(scene, 'all')).toEqual({
    '203.0.113.1': 15,
    '203.0.113.2': 85,
    '203.0.113.3': undefined,
  });

  await scene.run('collection', 'set', 'alpha', '--default-severity', 'medium');
  await scene.analyst.remove(id);
  await scene.submit('203.0.113.2', { tags: ['severity-low'] });
  for (let round = 0; round < 3; round++) {
    scene.clock.advance(6 * HOUR);
    await scene.settle();
  }
  expect(await confidences(scene, 'all')).toEqual({ '203.0.113.2': 15, '203.0.113.3': 50 });
  expect(await scene.run('collection', 'set', 'alpha', '--default-severity', 'hihg')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('high'),
  });
});

test.skipIf(!hasShared)(
  "a real write-up's command servers reach a high-confidence view with one tag",
  async () => {
    const scene = await valuesScene({ views: { block: { from: '*', 'min-confidence': 80 } } });
    const text = readFileSync(`${sharedFolder}text-samples/eset-candiru.adoc`, 'utf8');
    const servers = text.match(/\d+\.\d+\.\d+\[\.\]\d+/g).map((address) => address.replace('[.]', '.'));
    expect(servers.length).toBeGreaterThan(10);
    await scene.submit(text, { tags: ['severity-high'] });
    await scene.settle();
    const blocked = await scene.blocked('block');
    expect(blocked).toEqual(expect.arrayContaining(servers));
    expect(blocked.join()).not.toContain('welivesecurity.com');
  },
);

test('max-confidence cuts what an account gave, in views and not in the collection, and follows a change', async () => {
  const scene = await valuesScene();
  const eager = await scene.bridge.account(undefined, { maxConfidence: 40 });
  await eager.post('local', [address('203.0.113.1', { confidence: 100, x_opencti_score: 100 })]);
  await scene.settle();
  expect(await scene.indicators('all')).toMatchObject([{ confidence: 40, x_opencti_score: 40 }]);
  expect(await scene.indicators('local')).toMatchObject([{ confidence: 100 }]);
  expect((await scene.lookUp(['203.0.113.1']))[0].standing.reasons.join()).toContain('max-confidence, 40');

  await scene.run('account', 'set', eager.name, '--max-confidence', '70');
  await scene.settle();
  expect(await scene.indicators('all')).toMatchObject([{ confidence: 70 }]);
});

test.each([
  ['ids of their own', () => ({})],
  [
    'one id, as platforms derive it',
    (at) => ({ id: 'indicator--5b2f5a0e-3c1d-4e6f-8a7b-9c0d1e2f3a4b', description: `Ours, ${at}` }),
  ],
])('min-contributors counts organisations that use %s', async (_, fields) => {
  const scene = await valuesScene({ views: { two: { from: '*', 'min-contributors': 2 } } });
  const seen = [];
  for (const [at, organisation] of ['North Bank', 'north bank.', 'South Bank'].entries()) {
    const member = await scene.bridge.account(undefined, { name: `member-${at}`, organisation });
    await member.post('local', [address('203.0.113.1', fields(at))]);
    await scene.settle();
    seen.push(await scene.blocked('two'));
  }
  expect(seen).toEqual([[], [], ['203.0.113.1']]);

  await changeAccount(scene.bridge.context, 'member-2', { organisation: 'North Bank' });
  await scene.settle();
  expect(await scene.blocked('two')).toEqual([]);
  expect((await scene.run('explain', '203.0.113.1')).stdout).toContain('min-contributors is 2, and it has 1');
});

test("a push that comes back as the bridge's own is no second contributor", async () => {
  const scene = await valuesScene({ views: { two: { from: '*', 'min-contributors': 2 } } });
  await setCollection(scene.bridge.context, 'alpha', { contributions: 'republish' });
  await scene.submit('203.0.113.2');
  for (const collection of ['alpha', 'local'])
    await scene.partner.post(collection, [address('203.0.113.1'), address('203.0.113.2')]);
  await scene.settle();
  await scene.settle();
  expect([await scene.blocked('alpha'), await scene.blocked('two')]).toEqual([
    ['203.0.113.1', '203.0.113.2'],
    ['203.0.113.2'],
  ]);
});

test("what comes without an end lasts its type's lifetime from when it was last sent", async () => {
  const scene = await valuesScene();
  const [once, again] = [address('203.0.113.1'), address('203.0.113.2')];
  await scene.partner.post('local', [once, again]);
  await scene.settle();
  const lifetime = Date.parse((await scene.indicators('all'))[0].valid_until) - scene.clock.now();
  const half = Math.floor(lifetime / 2);
  scene.clock.advance(half);
  await scene.partner.post('local', [again]);
  scene.clock.advance(half + DAY);
  await scene.settle();
  expect(await scene.blocked('all')).toEqual(['203.0.113.2']);
  expect((await scene.lookUp(['203.0.113.1']))[0].standing.state).toBe('expired');
});

test("no contributor can unblock another's value", async () => {
  const scene = await valuesScene();
  const rival = await scene.bridge.account();
  const real = address('203.0.113.1', { confidence: 90 });
  await scene.partner.post('local', [real]);
  await rival.post('local', [
    address('203.0.113.1', { confidence: 100, indicator_types: ['benign'] }),
    address('203.0.113.1', { confidence: 1, valid_until: '2025-04-01T00:00:00Z' }),
    revise(real, { revoked: true }),
  ]);
  await scene.feedback(rival, '203.0.113.1', 'false-positive');
  await scene.settle();
  expect(await scene.blocked('all')).toEqual(['203.0.113.1']);
  expect(await scene.indicators('all')).toMatchObject([{ confidence: 90 }]);
});

test("a view selects indicators by their reports' tags, and drops them with the tag", async () => {
  const scene = await valuesScene({ views: { c2: { from: '*', 'report-tags': 'C2' } } });
  await scene.submit('203.0.113.1', { tags: ['c2'] });
  await scene.submit('203.0.113.2', { tags: ['scanner'] });
  const pushed = address('203.0.113.3');
  const container = report([pushed], { labels: ['c2'] });
  await scene.partner.post('local', [pushed]);
  await scene.settle();
  await scene.partner.post('local', [container]);
  await scene.settle();
  expect(await scene.blocked('c2')).toEqual(['203.0.113.1', '203.0.113.3']);

  await scene.partner.post('local', [revise(container, { labels: ['old'] })]);
  await scene.settle();
  expect(await scene.blocked('c2')).toEqual(['203.0.113.1']);
});
