import type { Migration } from './migration.js';

/** An account sent an object that was stored already: its own again, or another's that it had not been served. */
export interface RepeatRow {
  collection: number;
  id: string;
  account: string;
  /** Midnight UTC of the last day on which it did. */
  day: number;
  /** The rest is what another account's copy said, and is null for the owner. */
  confidence: number | null;
  valid_until: number | null;
  tlp_rank: number | null;
  /** Whether it was the stored version to the letter, and so only passed on. */
  is_relay: number | null;
  json: string | null;
}

export interface ContributorTables {
  /** What attribution needs of an account that was removed. */
  former_accounts: {
    id: string;
    name: string;
    organisation: string | null;
    max_confidence: number | null;
    removed_at: number;
    /** JSON: how far its purge has got. Null when what it pushed stays. */
    purge: string | null;
  };
  repeats: RepeatRow;
}

export const contributorsMigration: Migration = {
  name: '014-contributors',
  statements: ({ integer, text }) => [
    `create table former_accounts (
      id ${text} primary key,
      name ${text} not null,
      organisation ${text},
      max_confidence ${integer},
      removed_at ${integer} not null,
      purge ${text}
    )`,
    // Earlier releases kept the name of a removed account only beside its pushes.
    `insert into former_accounts (id, name, removed_at)
      select owner, max(owner_name), max(created_at) from outbox
      where owner not in (select id from accounts)
        and owner_name in (select account from audit where action = 'account-removed')
      group by owner`,
    `create table repeats (
      id ${text} not null,
      collection ${integer} not null,
      account ${text} not null,
      day ${integer} not null,
      confidence ${integer},
      valid_until ${integer},
      tlp_rank ${integer},
      is_relay ${integer},
      json ${text},
      primary key (id, collection, account)
    )`,
    'create index repeats_account on repeats (account, collection)',
    'create index outbox_republished on outbox (collection) where republished = 1',
  ],
};
