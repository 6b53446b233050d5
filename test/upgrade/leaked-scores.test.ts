import { pino } from 'pino';
import { expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { resolveSettings } from '../../src/config/resolve.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { checkObject } from '../../src/stix/check.js';
import { createViews } from '../../src/views/views.js';
import { runCli } from '../support/cli.js';
import { openFixture } from './fixture.js';
import { DELETED, IMPORTED, MARKED, PUBLIC, SUBMITTED } from './fixtures/leaked-scores/scenario.js';

const COLLECTIONS = ['community', 'everything', 'firewall'];
const ALL = { 'match[version]': 'all' };
const liveNames = (objects, type) =>
  objects.flatMap((object) => (object.type === type && !object.revoked ? object.name : [])).sort();

/** As if the service were down: what leaked must not wait for it. */
async function publish({ duties }) {
  await duties.publish.run();
  await duties.views.run();
}

test('what leaked is revoked, and no version in a collection or a view shows it', async () => {
  const { as, bridge, clock } = await openFixture('leaked-scores');
  const member = as('member');
  const before = await Promise.all(COLLECTIONS.map((name) => member.objects(name, ALL)));
  for (const objects of before) expect(JSON.stringify(objects)).toMatch(/secret/i);
  await publish(bridge);

  const after = await Promise.all(COLLECTIONS.map((name) => member.objects(name, ALL)));
  for (const [at, objects] of after.entries()) {
    expect(JSON.stringify(objects)).not.toMatch(/secret|severity-high|"confidence":85/i);
    for (const object of objects) expect(checkObject(object).ok).toBe(true);
    const newest = new Map(objects.map((object) => [object.id, object]));
    for (const { id } of before[at].filter(({ name }) => /^secret/i.test(name ?? '')))
      expect(newest.get(id)).toMatchObject({ revoked: true });
    const isUntouched = ({ name }) => name === PUBLIC || /^known/i.test(name ?? '');
    expect(objects.filter(isUntouched)).toEqual(before[at].filter(isUntouched));
  }
  for (const name of ['community', 'everything']) {
    const objects = await member.objects(name);
    expect(liveNames(objects, 'indicator')).toEqual([SUBMITTED, IMPORTED, MARKED, PUBLIC]);
    expect(objects.filter(({ type, revoked }) => type === 'relationship' && !revoked)).toHaveLength(1);
    expect(objects.find((object) => object.name === DELETED)).toMatchObject({ revoked: true });
  }
  expect(liveNames(await member.objects('firewall'), 'indicator')).toEqual([PUBLIC]);

  for (let round = 0; round < 3; round++) {
    clock.advance(7 * HOUR);
    await bridge.sync();
  }
  expect(await Promise.all(COLLECTIONS.map((name) => member.objects(name, ALL)))).toEqual(after);
});

test('those who may know it keep it, and explain says which scores count', async () => {
  const { as, bridge, databaseUrl } = await openFixture('leaked-scores');
  const own = async () =>
    (await as('admin').objects('internal', ALL)).filter(({ name }) =>
      [SUBMITTED, 'SECRET ACTOR'].includes(name?.toUpperCase()),
    );
  const before = await own();
  expect(before.filter(({ type }) => type === 'threat-actor')).toHaveLength(1);
  await publish(bridge);
  expect(await own()).toEqual(before);
  const actors = liveNames(await as('admin').objects('community'), 'threat-actor');
  expect(actors.map((name) => name.toUpperCase())).toEqual(['KNOWN ACTOR', 'SECRET MARKED']);

  const env = { BRIDGE_DATA_DIR: bridge.dataDir, BRIDGE_DATABASE_URL: databaseUrl };
  const { findings } = (await runCli(['explain', SUBMITTED, '--json'], { env })).json();
  const usedIn = (alias) =>
    findings.find(({ collection }) => collection.alias === alias).scores.map(({ used }) => used);
  expect([usedIn('internal'), usedIn('community')]).toEqual([[true], [false]]);
});

test('a view that is switched off during the upgrade does not show it when it returns', async () => {
  const { bridge, settings, as, clock } = await openFixture('leaked-scores', { views: {} });
  await publish(bridge);
  const parts = { store: bridge.store, mappings: loadMappings(), clock, logger: pino({ level: 'silent' }) };
  const { views } = resolveSettings({
    flags: {},
    variables: { BRIDGE_VIEWS: JSON.stringify(settings.views) },
  });
  await createViews({ ...parts, definitions: views }).runOnce();
  const objects = await as('member').objects('everything', ALL);
  expect(liveNames(objects, 'threat-actor')).toHaveLength(1);
  expect(JSON.stringify(objects)).not.toMatch(/secret|severity-high/i);
});
