import type { Migration } from './migration.js';

/** One part of what a list or a feed has handed out, for consumers that must be told what has changed or gone. */
export interface PartRow {
  list: string;
  part: string;
  /** Empty once the part has gone. */
  digest: string;
  /** In seconds. Each change is later than the one before. */
  changed_at: number;
  /** JSON, as are the next two: see `Part` in operations/lists/handed-out.ts. */
  head: string;
  held: string;
  gone: string;
}

/** When an account last fetched a list. */
export interface FetchRow {
  account_id: string;
  collection_id: string;
  file: string;
  /** Empty for none. */
  profile: string;
  account: string;
  fetched_at: number;
  max_tlp: number;
  min_confidence: number;
  is_limited: number;
}

export interface ListTables {
  /** `account` is the first that asked for it. `revision` changes with any of its parts. */
  handed_lists: { list: string; account: string; revision: string; used_at: number };
  handed_parts: PartRow;
  list_fetches: FetchRow;
}

export const listsMigration: Migration = {
  name: '016-lists',
  statements: ({ integer, text }) => [
    `create table handed_lists (
      list ${text} primary key, account ${text} not null, revision ${text} not null, used_at ${integer} not null
    )`,
    `create table handed_parts (
      list ${text} not null,
      part ${text} not null,
      digest ${text} not null,
      changed_at ${integer} not null,
      head ${text} not null,
      gone ${text} not null,
      held ${text} not null,
      primary key (list, part)
    )`,
    `create table list_fetches (
      collection_id ${text} not null,
      account_id ${text} not null,
      file ${text} not null,
      profile ${text} not null,
      account ${text} not null,
      fetched_at ${integer} not null,
      max_tlp ${integer} not null,
      min_confidence ${integer} not null,
      is_limited ${integer} not null,
      primary key (collection_id, account_id, file, profile)
    )`,
  ],
};
