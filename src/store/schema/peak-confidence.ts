import type { Migration } from './migration.js';

export const peakConfidenceMigration: Migration = {
  name: '007-peak-confidence',
  statements: ({ integer }) => [
    `alter table publications add column peak_confidence ${integer}`,
    `update publications set peak_confidence = (
      select case when count(confidence) > 0 then max(coalesce(confidence, 100)) end
      from ledger where ledger.collection = publications.collection and ledger.id = publications.id
    ) where type = 'indicator' and id is not null`,
    // A view keeps no earlier versions, so a copy that it already serves may have had any confidence.
    `alter table view_copies add column peak_confidence ${integer} default 100`,
  ],
};
