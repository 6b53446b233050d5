import { accessMigration } from './access.js';
import { communityMigration, consoleMigration } from './console.js';
import { contributorsMigration } from './contributors.js';
import { coreMigration } from './core.js';
import { guardsMigration } from './guards.js';
import { listsMigration } from './lists.js';
import { markingsMigration } from './markings.js';
import type { Migration } from './migration.js';
import { peakConfidenceMigration } from './peak-confidence.js';
import { plannerMigration } from './planner.js';
import { polledMigration } from './polled.js';
import { pullMigration } from './pull.js';
import { pushMigration } from './push.js';
import { reviewMigration } from './review.js';
import { revisionsMigration } from './revisions.js';
import { sourcesMigration } from './sources.js';
import { unconfirmedIdsMigration } from './unconfirmed-ids.js';
import { valueIndexMigration } from './value-index.js';
import { seniorityMigration } from './view-seniority.js';
import { viewsMigration } from './views.js';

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
  peakConfidenceMigration,
  markingsMigration,
  unconfirmedIdsMigration,
  seniorityMigration,
  sourcesMigration,
  valueIndexMigration,
  guardsMigration,
  contributorsMigration,
  reviewMigration,
  listsMigration,
  revisionsMigration,
  polledMigration,
  communityMigration,
];
