import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { appendVersions } from '../../src/store/ledger/append.js';
import { readManifestPage } from '../../src/store/ledger/page.js';
import { migrate } from '../../src/store/migrate.js';
import { openStore } from '../../src/store/open.js';
import { MIGRATIONS } from '../../src/store/schema/migrations.js';
import { readState, writeState } from '../../src/store/state.js';
import { acquireSyncLock } from '../../src/store/sync/lock.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';
import { addCollection } from '../support/store.js';

/** Stores that open one new database at the same moment, as processes or replicas do. */
async function together(count) {
  const dataDir = scratchFolder();
  const location = { dataDir, databaseUrl: await databaseFor(dataDir) };
  const stores = await Promise.all(Array.from({ length: count }, () => openStore(location)));
  onTestFinished(() => Promise.all(stores.map((store) => store.close())));
  return { location, stores };
}

test('stores that start together apply each migration once', async () => {
  const { stores } = await together(4);
  const applied = await stores[3].read.selectFrom('migrations').select('name').execute();
  expect(applied.map(({ name }) => name).sort()).toEqual(MIGRATIONS.map(({ name }) => name).sort());
});

test('a migration is all or nothing, and a database from a newer release is refused', async () => {
  const { stores, location } = await together(1);
  const next = (...statements) => [...MIGRATIONS, { name: '999-next', statements: () => statements }];
  await expect(migrate(stores[0], next('create table next (a text)', 'not sql'))).rejects.toThrow();
  await migrate(stores[0], next('create table next (a text)'));
  await expect(openStore(location)).rejects.toThrow('written by a newer release');
});

test('writers take turns, so none loses what another read', async () => {
  const { stores } = await together(3);
  const increment = async (tx) =>
    writeState(tx, 'count', ((await readState(tx, 'count', z.number())) ?? 0) + 1);
  await Promise.all(stores.flatMap((store) => Array.from({ length: 20 }, () => store.write(increment))));
  expect(await readState(stores[0].read, 'count', z.number())).toBe(60);
});

test('a poller by date misses nothing of writers with slow commits and different clocks', async () => {
  const { stores } = await together(4);
  const [reader, ...writers] = stores;
  const { key } = await addCollection(reader);
  const written = [];
  let writing = true;
  const writes = Promise.all(
    writers.map(async (store, writer) => {
      for (let commit = 0; commit < 25; commit++) {
        const ids = [1, 2, 3].map(() => `mutex--${crypto.randomUUID()}`);
        await store.write(async (tx) => {
          const versions = ids.map((id) => ({ object: { type: 'mutex', id }, tlpRank: null, owner: null }));
          await appendVersions(tx, key, versions, Date.now() - writer * 60_000);
          await new Promise((resolve) => setTimeout(resolve, (commit + writer) % 4));
        });
        written.push(...ids);
      }
    }),
  ).finally(() => {
    writing = false;
  });

  const polled = [];
  const query = { collection: key, ceiling: 'red', defaultTlp: 'red', versions: ['last'] };
  for (let after = 0, done = false; !done; await new Promise(setImmediate)) {
    const finished = !writing;
    const page = await readManifestPage(reader.read, query, { after, limit: 2 });
    polled.push(...(page?.content.map(({ id }) => id) ?? []));
    after = page?.last ?? after;
    done = finished && !page;
  }
  await writes;
  expect(polled.sort()).toEqual(written.sort());
  expect(polled).toHaveLength(225);
});

test('one store has the sync lock, and a former holder cannot write on', async () => {
  const { stores, location } = await together(2);
  const first = await acquireSyncLock(stores[0], location);
  expect(await acquireSyncLock(stores[1], location)).toBeUndefined();
  await first.store.write((tx) => writeState(tx, 'by', 'first'));
  await first.release();

  const second = await acquireSyncLock(stores[1], location);
  await expect(first.store.write((tx) => writeState(tx, 'by', 'stale'))).rejects.toThrow(
    'lost the sync lock',
  );
  expect([first.lost.aborted, second.lost.aborted]).toEqual([true, false]);
  expect(await readState(second.store.read, 'by', z.string())).toBe('first');
  await second.release();
});
