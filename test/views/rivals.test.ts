import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { stateOfObject } from '../../src/values/standing.js';
import { startCommunity, statement, under } from '../push/community.js';
import { indicator, marked, report, revise, stix } from '../push/objects.js';
import { runCli } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';

const VALUE = 'held.example.com';

/** Beta holds things, and an account that can only write to Alpha sends what it likes. */
async function rivalry() {
  const c = await startCommunity();
  const writer = await c.bridge.account(['alpha:write']);
  const send =
    (client, collection) =>
    async (...objects) => {
      expect((await client.post(collection, objects)).failures).toBeUndefined();
      await c.bridge.duties.views.run();
    };
  const copies = async (type) => (await c.live(c.owner, 'all')).filter((object) => object.type === type);
  const inDays = (days) => new Date(c.clock.now() + days * DAY).toISOString();
  return { ...c, hold: send(c.owner, c.beta), intrude: send(writer, c.alpha), copies, inDays };
}

test("another collection's id neither replaces, empties nor revokes its copy", async () => {
  const c = await rivalry();
  await c.submit('Pulled', `The true text: ${VALUE}`, { enclave: c.beta, tags: [] });
  await c.run();
  const malware = stix('malware', { name: 'Worm', is_family: true });
  const pushed = report([malware], { description: 'As its owner wrote it' });
  await c.hold(malware, pushed);
  const [pulled] = await c.owner.objects(c.beta, { 'match[type]': 'report' });
  const before = await c.owner.objects('all');
  const expectUntouched = async () =>
    expect(await c.owner.objects('all')).toEqual(expect.arrayContaining(before));

  // An exact copy, whose members are not in Alpha.
  await c.intrude(pushed);
  await expectUntouched();
  const forged = [pulled, pushed, malware].map((object) =>
    revise(object, { name: 'Forged', confidence: 100 }),
  );
  await c.intrude(...forged);
  await expectUntouched();
  const own = (await c.copies('malware')).find(({ name }) => name === 'Forged');
  expect(await c.copies('report')).toContainEqual(
    expect.objectContaining({ name: 'Forged', object_refs: [own.id] }),
  );
  await c.intrude(...forged.map((object) => revise(object, { revoked: true })));
  await expectUntouched();
  expect(await c.reads(c.owner, 'Forged', 'all')).toBe(false);
});

test('one object in two collections is one copy, and stays with the first when they part', async () => {
  const c = await rivalry();
  const malware = stix('malware', { name: 'Worm', is_family: true });
  await c.hold(malware);
  await c.intrude(malware);
  const [copy, ...others] = await c.copies('malware');
  expect(others).toEqual([]);
  await c.hold(revise(malware, { name: 'Wyrm' }));
  expect(await c.copies('malware')).toMatchObject([{ id: copy.id, name: 'Wyrm' }, { name: 'Worm' }]);
});

test("another collection's pattern is not postponed, shortened, relabelled or called benign", async () => {
  const c = await rivalry();
  await c.hold(indicator(VALUE, { confidence: 50, labels: ['c2'], valid_until: c.inDays(10) }));
  const [copy] = await c.copies('indicator');
  const claims = [
    { valid_from: '2099-01-01T00:00:00Z' },
    { valid_until: c.inDays(-1) },
    { valid_until: c.inDays(1), labels: ['false-positive'], name: 'Forged', x_opencti_score: 0 },
    { indicator_types: ['Benign'] },
    { indicator_types: ['benign'] },
    { valid_until: c.inDays(-1), ...marked('clear') },
  ];
  for (const claim of claims) {
    const rival = indicator(VALUE, { confidence: 100, ...claim });
    for (const version of [rival, revise(rival, { revoked: true })]) {
      await c.intrude(version);
      // The last word is what a consumer that goes by the pattern keeps.
      const last = (await c.owner.objects('all', { 'match[type]': 'indicator' })).at(-1);
      expect({ ...last, modified: '', confidence: 0 }).toEqual({ ...copy, modified: '', confidence: 0 });
      expect(last.confidence).toBeGreaterThanOrEqual(50);
    }
  }

  await c.intrude(indicator(VALUE, { confidence: 100, ...claims[0] }));
  const env = { BRIDGE_DATA_DIR: c.bridge.dataDir, BRIDGE_DATABASE_URL: await databaseFor(c.bridge.dataDir) };
  expect((await runCli(['export', 'all', '--format', 'csv'], { env })).stdout).toContain(VALUE);
});

test('whoever sent a pattern first cannot hold it down, and each validity has its turn', async () => {
  const c = await rivalry();
  await c.intrude(indicator(VALUE, { confidence: 1, valid_from: c.inDays(20), valid_until: c.inDays(30) }));
  await c.hold(indicator(VALUE, { confidence: 80, valid_until: c.inDays(10) }));
  const states = [];
  for (const days of [0, 15, 10, 10]) {
    c.clock.advance(days * DAY);
    await c.bridge.duties.views.run();
    const [copy] = await c.copies('indicator');
    states.push(`${stateOfObject(copy, c.clock.now())} ${copy.confidence}`);
  }
  expect(states).toEqual(['active 80', 'not-yet-valid 1', 'active 1', 'expired 1']);
});

test("another collection's marking keeps its own words", async () => {
  const c = await rivalry();
  const copyright = statement('Copyright Example Corp');
  await c.intrude(
    statement('TLP:RED', copyright.id),
    indicator('other.example.com', under(undefined, copyright)),
  );
  await c.hold(copyright, indicator(VALUE, under('clear', copyright)));
  const served = await c.live(c.green, 'all');
  const { object_marking_refs } = served.find(({ pattern }) => pattern?.includes(VALUE));
  expect(object_marking_refs.map((ref) => served.find(({ id }) => id === ref).definition)).toEqual([
    { tlp: 'white' },
    copyright.definition,
  ]);
});
