import { expect, test } from 'vitest';
import { createCensus } from '../../src/operations/status/census.js';
import { sizeOf } from '../../src/operations/status/status.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { releaseObjects, removeVersions, withholdObjects } from '../../src/store/ledger/remove.js';
import { addCollection, scratchStore } from '../support/store.js';
import { indicator } from './rig.js';

test('counts follow every kind of change, also in segments that were counted before', async () => {
  const store = await scratchStore();
  const collection = await addCollection(store);
  const { key } = collection;
  const now = Date.now();
  const append = (objects, tlpRank = 1) =>
    store.write((tx) =>
      appendVersions(
        tx,
        key,
        objects.map((object) => ({ object, tlpRank, owner: null })),
        now,
      ),
    );
  const census = createCensus(store.read);
  const size = async (ceiling = 'red') => sizeOf((await census.read()).get(key), collection, ceiling);
  expect(await size()).toEqual({ indicator: 0, report: 0, other: 0, revoked: 0 });

  const objects = Array.from({ length: 4500 }, () => indicator('192.0.2.1'));
  const dates = await append(objects);
  expect((await size()).indicator).toBe(4500);

  const modified = '2026-02-01T00:00:00.000Z';
  await append([{ ...objects[0], modified, revoked: true }]);
  await append([{ ...objects[2100], modified }], 4);
  expect(await size()).toMatchObject({ indicator: 4499, revoked: 1 });
  expect((await size('green')).indicator).toBe(4498);

  await store.write((tx) => withholdObjects(tx, key, [objects[1].id, objects[4499].id], now));
  expect((await size()).indicator).toBe(4497);
  await store.write((tx) => releaseObjects(tx, key, [objects[1].id], now));
  expect((await size()).indicator).toBe(4498);
  await store.write((tx) => removeVersions(tx, key, dates.slice(10, 20), now));
  expect((await size()).indicator).toBe(4488);
});
