import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { findCollectionHead } from '../../src/store/collections.js';
import { openPostgresStore } from '../../src/store/drivers/postgres.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { changesAfter } from '../../src/store/ledger/changes.js';
import { findVersions } from '../../src/store/ledger/lookup.js';
import { readObjectPage } from '../../src/store/ledger/page.js';
import { migrate } from '../../src/store/migrate.js';
import { MIGRATIONS } from '../../src/store/schema/migrations.js';
import { plannerMigration } from '../../src/store/schema/planner.js';
import { indicators } from '../bench/taxii/indicators.js';
import { databaseFor } from '../support/postgres.js';
import { addCollection, scratchStore } from '../support/store.js';

async function append(tx, { key }, count) {
  const versions = indicators(count).map((object) => ({ object, tlpRank: null, owner: null }));
  await appendVersions(tx, key, versions, Date.now());
  return versions.map(({ object }) => object.id);
}

/** How many entries of the ledger's indexes `work` reads. */
function entriesRead(store, work) {
  return store.writeUnordered(async (tx) => {
    const count = sql`
      select sum(pg_stat_get_xact_tuples_returned(indexrelid)) as n from pg_index where indrelid = 'ledger'::regclass`;
    const soFar = async () => (await count.execute(tx)).rows[0].n;
    const before = await soFar();
    await work(tx);
    return (await soFar()) - before;
  });
}

test("after an upgrade, a page walks past no other collection's rows", async () => {
  const store = openPostgresStore(await databaseFor('planner'));
  onTestFinished(store.close);
  await migrate(store, MIGRATIONS.slice(0, MIGRATIONS.indexOf(plannerMigration)));
  const [earlier, later] = [await addCollection(store), await addCollection(store)];
  for (const collection of [earlier, later]) await store.write((tx) => append(tx, collection, 5000));
  await sql`analyze`.execute(store.read);

  async function read(tx) {
    const query = { collection: later.key, ceiling: 'red', defaultTlp: 'amber', versions: ['last'] };
    expect((await readObjectPage(tx, query, { after: 0, limit: 100, maxBytes: 1e6 })).count).toBe(100);
    expect(await changesAfter(tx, later.key, 0, 100)).toHaveLength(100);
  }
  expect(await entriesRead(store, read)).toBeGreaterThan(5000);
  await migrate(store, MIGRATIONS);
  expect(await entriesRead(store, read)).toBeLessThan(1000);
  await sql`analyze`.execute(store.read);
  expect(await entriesRead(store, read)).toBeLessThan(1000);
});

test('a poll walks past no rows that are later than its own, committed or not', async () => {
  const store = await scratchStore();
  const [quiet, busy] = [await addCollection(store), await addCollection(store)];
  await store.write((tx) => append(tx, busy, 100));
  await sql`analyze`.execute(store.read);
  await store.write((tx) => append(tx, quiet, 1));
  await store.write((tx) => append(tx, busy, 1000));
  await store.write(async (writing) => {
    await append(writing, busy, 1000);
    for (const { id } of [quiet, busy])
      expect(await entriesRead(store, (tx) => findCollectionHead(tx, id))).toBeLessThan(50);
  });
});

test('objects are found by id in a collection that the statistics do not know', async () => {
  const store = await scratchStore();
  const [known, added] = [await addCollection(store), await addCollection(store)];
  await store.write((tx) => append(tx, known, 100));
  await sql`analyze`.execute(store.read);
  const ids = (await store.write((tx) => append(tx, added, 5000))).slice(0, 20);
  const find = async (tx) => expect((await findVersions(tx, added.key, ids)).size).toBe(20);
  expect(await entriesRead(store, find)).toBeLessThan(100);
});
