import type { Migration } from './migration.js';

const SHARED = 'select view, subject from view_members group by view, subject having count(*) > 1';

export const seniorityMigration: Migration = {
  name: '010-view-seniority',
  statements: ({ integer, text, clustered }) => [
    `alter table view_members add column since ${integer} not null default 0`,
    `update view_members set since = coalesce((
      select min(date_added + 0) from ledger where ledger.collection = view_members.source and ledger.id = view_members.id
    ), 0) where (view, subject) in (${SHARED})`,
    // A copy that stands for several members may hold the wrong one's content.
    `insert into view_stale (view, tier, subject)
      select view, case
        when subject like 'relationship--%' or subject like 'sighting--%' then 1
        when subject like 'note--%' or subject like 'opinion--%' then 2
        when subject like 'grouping--%' or subject like 'report--%' then 2
        else 0 end, subject
      from (${SHARED}) as shared where true on conflict do nothing`,
    `create table view_due (
      view ${integer} not null,
      due_at ${integer} not null,
      subject ${text} not null,
      primary key (view, due_at, subject)
    ) ${clustered}`,
  ],
};
