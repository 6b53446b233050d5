import type { AccessTables } from './access.js';
import type { ConsoleTables } from './console.js';
import type { ContributorTables } from './contributors.js';
import type { CoreTables } from './core.js';
import type { GuardTables } from './guards.js';
import type { ListTables } from './lists.js';
import type { MarkingTables } from './markings.js';
import type { PolledTables } from './polled.js';
import type { PullTables } from './pull.js';
import type { PushTables } from './push.js';
import type { ReviewTables } from './review.js';
import type { RevisionTables } from './revisions.js';
import type { ValueTables } from './value-index.js';
import type { ViewTables } from './views.js';

/** Every table, for Kysely. Each area declares its own beside its migration. */
export interface Tables
  extends CoreTables,
    AccessTables,
    PushTables,
    MarkingTables,
    PullTables,
    ViewTables,
    ValueTables,
    GuardTables,
    ContributorTables,
    ReviewTables,
    ListTables,
    RevisionTables,
    PolledTables,
    ConsoleTables {}
