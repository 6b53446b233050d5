import { expect, test } from 'vitest';
import { openFixture } from './fixture.js';

test('what the release published is revoked at the highest confidence that a poller may hold', async () => {
  const { as, bridge } = await openFixture('v1');
  const indicators = (collection, version?) =>
    as('admin').objects(collection, { 'match[type]': 'indicator', 'match[version]': version });
  const isLive = ({ revoked }) => !revoked;
  const history = await indicators('incidents', 'all');
  const pulled = (await indicators('incidents')).filter(isLive);
  const copies = (await indicators('firewall')).filter(isLive);
  for (const { name: value } of pulled) await bridge.withdraw(value);
  await bridge.sync();

  const revoked = async (collection, ids) =>
    (await indicators(collection)).filter(({ id, revoked }) => revoked && ids.some((each) => each.id === id));
  const revocations = await revoked('incidents', pulled);
  expect(revocations.filter(({ confidence }) => confidence).length).toBeGreaterThan(0);
  for (const { id, confidence = 100 } of revocations) {
    const had = history.filter((version) => version.id === id).map((version) => version.confidence ?? 100);
    expect(confidence).toBe(Math.max(...had));
  }
  expect(new Set((await revoked('firewall', copies)).map(({ confidence }) => confidence))).toEqual(
    new Set([100]),
  );
});
