import { expect, test, vi } from 'vitest';
import { partsOfRequest } from '../../src/intake/references.js';
import { seededRandom } from '../support/random.js';
import { address, valuesScene } from '../values/rig.js';
import { domains, entryOf, idsOf, indicator, report, withPattern } from './objects.js';

const wordy = (names) => names.map((name) => indicator(name, { description: '.'.repeat(700) }));

test('no cut parts a report from its members, and the order stays', () => {
  const random = seededRandom(19);
  for (let round = 0; round < 50; round++) {
    const objects = [];
    while (objects.length < 60)
      objects.push(
        random.chance(0.15) && objects.length > 0
          ? report([random.pick(objects.slice(-8))])
          : indicator('a.example'),
      );
    const items = objects.map((object) => ({ object }));
    const parts = partsOfRequest(items, 5);
    expect([parts.length > 1, parts.flat()]).toEqual([true, items]);
    for (const part of parts)
      expect(idsOf(part.map(({ object }) => object))).toEqual(
        expect.arrayContaining(part.flatMap(({ object }) => object.object_refs ?? [])),
      );
  }
});

test('a large POST lets a withdrawal in midway, has one status, and reaches the enclave once', async () => {
  const scene = await valuesScene({ views: {} });
  const names = domains(3100);
  const member = address('203.0.113.1');
  const sent = wordy(names);
  const posting = scene.partner.post('alpha', [...sent, member, report([member]), { type: 'indicator' }]);
  const stored = async (name) =>
    (
      await scene.partner.objects('alpha', {
        'match[id]': sent.find(({ pattern }) => pattern.includes(name)).id,
      })
    ).length;
  await vi.waitUntil(
    async () => (await scene.partner.get('/intel/collections/alpha/objects/', { limit: 1 })).body.objects,
    { interval: 1, timeout: 60_000 },
  );
  await scene.bridge.withdraw(names.at(-1));
  const { id, total_count, failure_count } = await posting;
  expect([total_count, failure_count, await stored(names.at(-2)), await stored(names.at(-1))]).toEqual([
    3103, 1, 1, 0,
  ]);

  await scene.bridge.duties.delivery.run();
  expect(await scene.partner.status(id)).toMatchObject({ status: 'complete', success_count: 3102 });
  await scene.hub.settled();
  const held = (await scene.analyst.reports(scene.ids[0]))
    .flatMap(({ values }) => values)
    .filter((value) => value !== names.at(-1));
  expect(held.sort()).toEqual(['203.0.113.1', ...names.slice(0, -1)].sort());
});

test('when a later part passes a limit, the status says what was stored and what was not', async () => {
  const scene = await valuesScene({ views: {} });
  const long = withPattern(`[file:name IN (${Array.from({ length: 21_000 }, (_, at) => `'f${at}'`)})]`);
  const reports = Array.from({ length: 100 }, () => report([long]));
  const status = await scene.partner.post('alpha', [...wordy(domains(3000)), long, ...reports]);
  expect([status.pending_count, status.failure_count]).toEqual([3000, 101]);
  expect(entryOf(status, long).message).toContain('the limit is 2000000');
});
