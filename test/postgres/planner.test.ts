import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { openPostgresStore } from '../../src/store/drivers/postgres.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { changesAfter } from '../../src/store/ledger/changes.js';
import { readObjectPage } from '../../src/store/ledger/page.js';
import { migrate } from '../../src/store/migrate.js';
import { MIGRATIONS } from '../../src/store/migrations.js';
import { plannerMigration } from '../../src/store/schema.js';
import { indicators } from '../bench/taxii/indicators.js';
import { databaseFor } from '../support/postgres.js';
import { addCollection } from '../support/store.js';

test("after an upgrade, reading one collection walks past no other's rows", async () => {
  const store = openPostgresStore(await databaseFor('planner'));
  onTestFinished(store.close);
  await migrate(store, MIGRATIONS.slice(0, MIGRATIONS.indexOf(plannerMigration)));
  let collection = 0;
  for (const alias of ['earlier', 'later']) {
    collection = (await addCollection(store, { alias })).key;
    const versions = indicators(5000).map((object) => ({ object, tlpRank: null, owner: null }));
    await store.write((tx) => appendVersions(tx, collection, versions, Date.now()));
  }
  await sql`analyze`.execute(store.read);

  const rowsWalked = () =>
    store.write(async (tx) => {
      const soFar = async () =>
        (await sql`select pg_stat_get_xact_tuples_fetched('ledger_pkey'::regclass) as n`.execute(tx)).rows[0]
          .n;
      const before = await soFar();
      const query = { collection, ceiling: 'red', defaultTlp: 'amber', versions: ['last'] };
      expect((await readObjectPage(tx, query, { after: 0, limit: 100, maxBytes: 1e6 })).count).toBe(100);
      expect(await changesAfter(tx, collection, 0, 100)).toHaveLength(100);
      return (await soFar()) - before;
    });
  expect(await rowsWalked()).toBeGreaterThan(5000);
  await migrate(store, MIGRATIONS);
  expect(await rowsWalked()).toBeLessThan(500);
  await sql`analyze`.execute(store.read);
  expect(await rowsWalked()).toBeLessThan(500);
});
