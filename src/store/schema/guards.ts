import type { Migration } from './migration.js';

export interface WarninglistRow {
  name: string;
  action: 'suppress' | 'guard' | 'warn';
  /** The file or URL that it was read from. */
  origin: string;
  added_at: number;
  size: number;
  /** Of `content` and `lines`. */
  digest: string;
  /** The `ListContent` of values/warninglists.ts: its `lines` apart, and the rest as JSON. */
  content: string;
  lines: string;
}

/** An indicator of a source that a view's guards take something from, or would if they were on. */
export interface GuardedRow {
  view: number;
  source: number;
  id: string;
  value: string;
  reason: string;
}

export interface GuardTables {
  warninglists: WarninglistRow;
  guard_exceptions: { key: string; value: string; reason: string; added_at: number };
  /** The names that an enclave's reports hold only as the host of a URL with a path. */
  url_hosts: { key: string; collection: number };
  view_guarded: GuardedRow;
}

export const guardsMigration: Migration = {
  name: '013-guards',
  statements: ({ integer, text, clustered }) => [
    `create table warninglists (
      name ${text} primary key,
      action ${text} not null,
      origin ${text} not null,
      added_at ${integer} not null,
      size ${integer} not null,
      digest ${text} not null,
      content ${text} not null,
      lines ${text} not null
    )`,
    `create table guard_exceptions (
      key ${text} primary key,
      value ${text} not null,
      reason ${text} not null,
      added_at ${integer} not null
    )`,
    `create table url_hosts (
      key ${text} not null,
      collection ${integer} not null,
      primary key (key, collection)
    ) ${clustered}`,
    `create table view_guarded (
      view ${integer} not null,
      source ${integer} not null,
      id ${text} not null,
      value ${text} not null,
      reason ${text} not null,
      primary key (view, source, id)
    )`,
    // The upgrade derives every report again, which fills these.
    `alter table sightings add column grade ${integer} not null default 0`,
    `alter table sightings add column in_url ${integer} not null default 0`,
    'create index sightings_grade on sightings (collection, subject, tlp_rank, in_url, grade desc)',
  ],
};
