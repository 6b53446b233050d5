import type { Generated } from 'kysely';
import type { Migration } from './migration.js';

export interface AccessTables {
  accounts: { id: string; name: string; created_at: number; profile: string };
  audit: {
    key: Generated<number>;
    at: number;
    action: string;
    account: string | null;
    collection_id: string | null;
    /** The rest of the entry, as a JSON object. */
    detail: string;
  };
  poll_positions: {
    account_id: string;
    collection_id: string;
    account: string;
    polled_at: number;
    position: number;
    furthest: number;
    filters: string;
  };
  rate_windows: { caller: string; ends_at: number; hits: number };
}

export const accessMigration: Migration = {
  name: '001-access',
  statements: ({ integer, text, serialKey, clustered }) => [
    `create table accounts (
      id ${text} primary key,
      name ${text} not null,
      created_at ${integer} not null,
      profile ${text} not null
    )`,
    'create unique index accounts_name on accounts (lower(name))',
    `create table audit (
      key ${serialKey},
      at ${integer} not null,
      action ${text} not null,
      account ${text},
      collection_id ${text},
      detail ${text} not null
    )`,
    'create index audit_at on audit (at, key)',
    `create table poll_positions (
      account_id ${text} not null,
      collection_id ${text} not null,
      account ${text} not null,
      polled_at ${integer} not null,
      position ${integer} not null,
      furthest ${integer} not null,
      filters ${text} not null,
      primary key (account_id, collection_id)
    ) ${clustered}`,
    `create table rate_windows (
      caller ${text} primary key,
      ends_at ${integer} not null,
      hits ${integer} not null
    ) ${clustered}`,
  ],
};
