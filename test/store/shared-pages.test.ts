import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { setCollection } from '../../src/operations/collections.js';
import { domains, indicator, marked, revise } from '../push/objects.js';
import { valuesScene } from '../values/rig.js';

test('a page that many pollers share is never out of date, and never shown to a lower ceiling', async () => {
  const scene = await valuesScene();
  const green = await scene.bridge.account(undefined, { maxTlp: 'green' });
  const objects = domains(12).map((name, at) => indicator(name, at % 2 ? marked('green') : {}));
  const post = (...some) => scene.partner.post('local', some);
  await post(...objects);
  const changes = [
    () => undefined,
    () => post(indicator('added.example', marked('green'))),
    () => post(revise(objects[0], { confidence: 5 })),
    () => post({ ...objects[1], ...marked('red') }),
    () => scene.partner.call('DELETE', `/intel/collections/local/objects/${objects[3].id}/`),
    () => scene.bridge.withdraw('host5.example.com'),
    () => setCollection(scene.bridge.context, 'local', { 'default-tlp': 'green' }),
  ];
  const firsts = async () =>
    (await scene.partner.objects('local', { 'match[version]': 'first', limit: 5 })).length;
  const before = [await firsts(), await firsts()];
  await post({ ...objects[2], created: '2024-01-01T00:00:00.000Z', modified: '2024-01-01T00:00:00.000Z' });
  expect([...before, await firsts()]).toEqual([12, 12, 12]);

  let asked = 0;
  for (const change of changes) {
    await change();
    for (const client of [scene.partner, green]) {
      for (const [path, limit] of [
        ['objects', 5],
        ['objects', 100],
        ['manifest', 100],
      ]) {
        const get = (query, headers?) =>
          client.call('GET', `/intel/collections/local/${path}/`, { query: { limit, ...query }, headers });
        // A date that nobody has asked from gives the same objects, straight from the database.
        const fresh = await get({ added_after: new Date(++asked).toISOString() });
        for (let poller = 0; poller < 3; poller++)
          expect((await get({})).body.objects).toEqual(fresh.body.objects);
        const { headers, bytes } = await get({}, { 'accept-encoding': 'gzip' });
        expect(JSON.parse(headers['content-encoding'] ? gunzipSync(bytes) : bytes).objects).toEqual(
          fresh.body.objects,
        );
      }
    }
  }
});
