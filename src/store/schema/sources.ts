import type { Generated } from 'kysely';
import type { Migration } from './migration.js';

/** What a published structured submission says of one value. */
export interface ClaimRow {
  collection: number;
  holder: string;
  key: string;
  tlp_rank: number;
  /** JSON: its score, tags and attributes. */
  claims: string;
}

/** An object that showed what it should not have, and of which views may have made copies. */
export interface ConcealmentRow {
  /** Copies at this marking or a looser one are meant. */
  tlp_rank: number;
  /** JSON: the object as it was served. */
  object: string;
  /** JSON: what it should not have shown. */
  secrets: string;
}

export interface SourceTables {
  submitted_claims: ClaimRow;
  concealments: ConcealmentRow & { key: Generated<number> };
}

export const sourcesMigration: Migration = {
  name: '011-sources',
  statements: ({ integer, text, serialKey }) => [
    `create table submitted_claims (
      collection ${integer} not null,
      holder ${text} not null,
      key ${text} not null,
      tlp_rank ${integer} not null,
      claims ${text} not null,
      primary key (collection, holder, key)
    )`,
    'create index submitted_claims_key on submitted_claims (key)',
    `create table concealments (
      key ${serialKey},
      tlp_rank ${integer} not null,
      object ${text} not null,
      secrets ${text} not null
    )`,
    `insert into state (name, value)
      select 'pull.unguardedUntil', cast(date_added as text) from ledger order by date_added desc limit 1`,
    `insert into state (name, value) select 'pull.unexaminedUntil', value from state where name = 'pull.unguardedUntil'`,
    // A revoked indicator may show a score or lead to a name too, and no republication would look at it again.
    `insert into dirty_subjects (collection, subject, upstream)
      select collection, subject, 0 from publications where type = 'indicator' and id is null and generation > 0
      on conflict do nothing`,
  ],
};
