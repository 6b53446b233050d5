import type { Migration } from './migration.js';

const NO_GUID = "report_id not like '________-____-____-____-____________'";

/** A gateway's "OK" was once stored as a report's id. Delivery looks for those reports again, by tracking id. */
export const unconfirmedIdsMigration: Migration = {
  name: '009-unconfirmed-ids',
  statements: ({ integer }) => [
    `alter table outbox_parts add column unconfirmed ${integer} not null default 0`,
    `update outbox set due_at = 0
      where due_at is null and key in (select outbox from outbox_parts where ${NO_GUID})`,
    `update outbox_parts set report_id = null, digest = null, missing_since = null, settled = 0 where ${NO_GUID}`,
  ],
};
