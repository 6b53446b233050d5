import { expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { checkObject } from '../../src/stix/check.js';
import { openFixture } from './fixture.js';
import { PUBLIC, RESCORED } from './fixtures/revoked-leaks/scenario.js';

const isUntouched = ({ name = '' }) => [PUBLIC, RESCORED].includes(name) || /^(known|cve)/i.test(name);
const newestOf = (objects) => new Map(objects.map(({ id, revoked }) => [id, revoked]));

test('a leak whose report or submission had gone is in no version, and what an open source gave stays', async () => {
  const { as, bridge, clock } = await openFixture('revoked-leaks');
  const read = () =>
    Promise.all(
      ['community', 'everything'].map((name) => as('member').objects(name, { 'match[version]': 'all' })),
    );
  const before = await read();
  await bridge.duties.publish.run();
  await bridge.duties.views.run();

  const after = await read();
  for (const [at, objects] of after.entries()) {
    expect(JSON.stringify(before[at])).toMatch(/secret/i);
    expect(JSON.stringify(objects)).not.toMatch(/secret|severity-high|"confidence":85/i);
    for (const object of objects) expect(checkObject(object).ok).toBe(true);
    expect(newestOf(objects)).toEqual(newestOf(before[at]));
    expect(objects.filter(isUntouched)).toEqual(before[at].filter(isUntouched));
  }
  clock.advance(7 * HOUR);
  await bridge.sync();
  expect(await read()).toEqual(after);
});
