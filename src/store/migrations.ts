import { accessMigration } from './access/schema.js';
import { consoleMigration } from './console/schema.js';
import type { Migration } from './migrate.js';
import { plannerMigration } from './planner.js';
import { pullMigration } from './pull/schema.js';
import { pushMigration } from './push/schema.js';
import { coreMigration } from './schema.js';
import { viewsMigration } from './views/schema.js';

/** In the order they run. One that has been released never changes: add another. */
export const MIGRATIONS: readonly Migration[] = [
  // One a line.
  coreMigration,
  accessMigration,
  pushMigration,
  pullMigration,
  viewsMigration,
  consoleMigration,
  plannerMigration,
];
