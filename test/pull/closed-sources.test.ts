import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { listEnclaves, updateEnclave } from '../../src/hub/admin/enclaves.js';
import { pullScene } from './rig.js';

const A = '203.0.113.7';

test('a source that stops being public keeps its actors to itself, until it is public again', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  const community = rig.addEnclave('Community', { type: 'COMMUNITY' });
  const feed = rig.hub.score(A, 3, { attributes: [{ type: 'THREAT_ACTOR', value: 'PAID FOX' }] });
  rig.hub.grant(rig.bridgeUser, feed);
  await rig.submit(A, { enclave: community });
  await rig.run();
  expect(await rig.names('threat-actor', community)).toEqual(['PAID FOX']);

  updateEnclave(rig.hub.db, feed, { public: false });
  await rig.cycle();
  expect(listEnclaves(rig.hub.db).find(({ id }) => id === feed).type).toBe('CLOSED_CONCRETE');
  expect(JSON.stringify(await rig.versions(community))).not.toMatch(/paid fox/i);
  expect(await rig.named(A, community)).toMatchObject({ confidence: 85 });

  updateEnclave(rig.hub.db, feed, { public: true });
  await rig.cycle();
  expect(await rig.names('threat-actor', community)).toEqual(['PAID FOX']);
});
