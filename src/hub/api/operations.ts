import { accountOperations } from './account.js';
import type { Operation } from './operation.js';
import { indicatorDetailOperations } from './v1/indicator-details.js';
import { indicatorListOperations } from './v1/indicator-lists.js';
import { indicatorWriteOperations } from './v1/indicator-writes.js';
import { legacyOperations } from './v1/legacy.js';
import { reportListOperations, reportReadOperations } from './v1/report-reads.js';
import { reportTagOperations } from './v1/report-tags.js';
import { reportWriteOperations } from './v1/report-writes.js';
import { tagListOperations } from './v1/tag-lists.js';
import { whitelistOperations } from './v1/whitelist.js';
import { valueOperations } from './v2/indicators.js';
import { safelistOperations } from './v2/safelists.js';
import { submissionOperations } from './v2/submissions.js';

/** In the order of matching: `/reports/search` and `/reports/tags` come before `/reports/:id`. */
export const OPERATIONS: readonly Operation[] = [
  ...accountOperations,
  ...reportListOperations,
  ...tagListOperations,
  ...reportTagOperations,
  ...reportReadOperations,
  ...reportWriteOperations,
  ...indicatorListOperations,
  ...indicatorWriteOperations,
  ...indicatorDetailOperations,
  ...whitelistOperations,
  ...legacyOperations,
  ...safelistOperations,
  ...valueOperations,
  ...submissionOperations,
];
