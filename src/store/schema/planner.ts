import type { Migration } from './migration.js';

const KEYED_BY_COLLECTION = [
  'ledger',
  'ledger_terms',
  'publications',
  'sightings',
  'push_members',
  'view_members',
];

/** What PostgreSQL's planner needs to stay on the right indexes. */
export const plannerMigration: Migration = {
  name: '006-planner',
  statements: (_words, dialect) =>
    dialect === 'postgres'
      ? [
          // Knowing that the ledger lies in order of date, it walks past other collections' rows to reach a page.
          // Restating the type drops the statistics that it has, and rewrites nothing.
          'alter table ledger alter date_added type bigint, alter date_added set statistics 0',
          // By default a new collection could grow to a tenth of a table, and still be taken for empty.
          ...KEYED_BY_COLLECTION.map(
            (table) => `alter table ${table} set (autovacuum_analyze_scale_factor = 0.01)`,
          ),
        ]
      : [],
};
