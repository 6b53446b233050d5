import { expect, test } from 'vitest';
import { emptyEnclave, removeEnclave } from '../../src/hub/admin/enclaves.js';
import { scene } from './scene.js';

const VALUE = '192.0.2.1';

test("a submission's score moves processedAt in the enclaves whose readers can all read it", async () => {
  const { hub, user, main, other, clock, submit } = await scene();
  const scoring = hub.addEnclave('Scoring');
  hub.grant(user, scoring);
  hub.addUser({ [other]: 'read' });
  for (const enclave of [main, other]) await submit(VALUE, { enclave });
  async function movedBy(change) {
    clock.advance(1000);
    await change();
    const search = { enclaveGuids: [main, other], sortColumn: 'PROCESSED_AT', from: clock.now() };
    const { items } = await user.post('/2.0/indicators/search', search);
    return items.map(({ enclaveGuid, priorityScore }) => [enclaveGuid, priorityScore]);
  }
  const state = (...scores) => {
    const indicators = scores.map((maliciousScore) => ({
      observable: { type: 'IP4', value: VALUE },
      maliciousScore,
    }));
    const body = { title: 'T', enclaveGuid: scoring, externalId: 'one', content: { indicators } };
    return user.post('/2.0/submissions/indicators/upsert', body);
  };

  expect(await movedBy(() => state('HIGH'))).toEqual([[main, 'HIGH']]);
  expect(await movedBy(() => state('LOW'))).toEqual([[main, 'LOW']]);
  expect(await movedBy(() => state())).toEqual([[main, 'UNKNOWN']]);
  const { id } = await state('HIGH');
  expect(await movedBy(() => user.remove(id))).toEqual([[main, 'UNKNOWN']]);
  expect(await movedBy(() => submit(VALUE, { enclave: scoring }))).toEqual([]);
  await state('HIGH');
  hub.score(VALUE, 2, { enclave: scoring });
  expect(await movedBy(() => emptyEnclave(hub.db, scoring))).toEqual([[main, 'UNKNOWN']]);
  expect(await movedBy(() => removeEnclave(hub.db, scoring, true))).toEqual([]);
});

test('scores, attributes and tags of a submission reach no user who cannot read its enclave', async () => {
  const { hub, user, main, other, submit } = await scene();
  await submit(VALUE);
  const outsider = hub.addUser({ [main]: 'read', [other]: 'create,update' });
  const actor = { type: 'THREAT_ACTOR', value: 'Heron' };
  const filters = [
    {},
    { priorityScores: [3] },
    { priorityScores: [-1] },
    { attributes: [actor] },
    { includedTags: ['secret'] },
  ];
  const look = () =>
    Promise.all([
      ...filters.map((filter) => outsider.post('/2.0/indicators/search', filter)),
      outsider.post('/2.0/observables/search', {}),
      outsider.post('/1.3/indicators/metadata', [{ value: VALUE }]),
      outsider.post('/1.3/indicators/summaries', [VALUE]),
      outsider.get('/1.3/indicators/tags'),
      outsider.get('/1.3/reports/tags'),
    ]);
  const before = await look();
  const stated = {
    observable: { type: 'IP4', value: VALUE },
    maliciousScore: 'HIGH',
    attributes: [{ entity: actor }],
    tags: ['secret'],
  };
  const body = { title: 'T', enclaveGuid: other, tags: ['secret'], content: { indicators: [stated] } };
  await user.post('/2.0/submissions/indicators/upsert', body);
  expect(await look()).toEqual(before);

  const own = await outsider.submit(other, { body: 'Text' });
  const tag = (tagger) =>
    tagger.post(`/1.2/reports/${own}/enclave-tags`, undefined, { name: 'secret', enclaveId: other });
  expect([(await tag(outsider)).count, (await tag(user)).count]).toEqual([1, 2]);
});
