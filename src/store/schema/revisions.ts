import type { Migration } from './migration.js';

export interface RevisionTables {
  /** Rises whenever a stored version of the collection changes or leaves, and not when one is added. */
  ledger_revisions: { collection: number; revision: number };
}

const RAISE = 'on conflict (collection) do update set revision = ledger_revisions.revision + 1';

/** Triggers, so that no writer can forget: not even a replica that still runs the release before. */
export const revisionsMigration: Migration = {
  name: '016-revisions',
  statements: ({ integer }, dialect) => [
    `create table ledger_revisions (collection ${integer} primary key, revision ${integer} not null)`,
    ...(dialect === 'postgres'
      ? [
          `create function raise_revisions() returns trigger language plpgsql as $$ begin
            insert into ledger_revisions select distinct collection, 1 from changed ${RAISE};
            return null;
          end $$`,
        ]
      : []),
    ...['update', 'delete'].map(
      (change) =>
        `create trigger ledger_${change} after ${change} on ledger ${
          dialect === 'postgres'
            ? 'referencing old table as changed for each statement execute function raise_revisions()'
            : `begin insert into ledger_revisions values (old.collection, 1) ${RAISE}; end`
        }`,
    ),
  ],
};
