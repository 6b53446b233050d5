import type { Dialect, Migration } from './migration.js';

export interface ConsoleTables {
  console_sessions: {
    /** Of the token in the browser's cookie. */
    hash: string;
    account_id: string;
    account: string;
    /** The hash of the secret that it was begun with, or of the claim of a single sign-on. */
    secret_used: string;
    /** The hash of the account's newest secret at that time. */
    secret_current: string;
    expires_at: number;
  };
  /** What a browser is to be shown after a form. */
  console_receipts: {
    id: string;
    account_id: string;
    /** Encrypted under the browser's cookie, since it may hold a secret. Null while the form is being acted on. */
    sealed: string | null;
    shown: number;
    expires_at: number;
  };
}

export const consoleMigration: Migration = {
  name: '001-console',
  statements: ({ integer, text }) => [
    `create table console_sessions (
      hash ${text} primary key,
      account_id ${text} not null,
      account ${text} not null,
      secret_used ${text} not null,
      secret_current ${text} not null,
      expires_at ${integer} not null
    )`,
  ],
};

/** The audit entries that come by the million. A query must spell its condition as the index does to use it. */
export const ROUTINE_ACTIONS = ['read', 'list-fetch', 'lookup', 'console-read', 'push', 'feedback'];
export const NOT_ROUTINE = `action not in ('${ROUTINE_ACTIONS.join("', '")}')`;

/** The same holds for these: the objects that link others, and the id at each end. */
export const IS_LINK = "type in ('relationship', 'sighting')";
export function linkEnds(dialect: Dialect): string[] {
  // PostgreSQL's JSON types refuse an escaped NUL, and SQLite's functions deep nesting. A stored object may have either.
  const at = (name: string): string => `json_extract(json, '$.${name}_ref')`;
  return dialect === 'postgres'
    ? ['source', '(?:target|sighting_of)'].map(
        (end) => `(substring(json from '"${end}_ref"\\s*:\\s*"([^"]{1,255})"'))`,
      )
    : [at('source'), `coalesce(${at('target')}, ${at('sighting_of')})`].map(
        (end) => `(case when json_valid(json) then ${end} end)`,
      );
}

export const communityMigration: Migration = {
  name: '019-community',
  statements: ({ integer, text }, dialect) => [
    `create table console_receipts (
      id ${text} primary key,
      account_id ${text} not null,
      shown ${integer} not null,
      expires_at ${integer} not null,
      sealed ${text}
    )`,
    `alter table withdrawals add column withdrawn_by ${text}`,
    `create index audit_changes on audit (at, key) where ${NOT_ROUTINE}`,
    "create index audit_refusals on audit (at) where action = 'push-refused'",
    'create index statuses_account on statuses (account, requested_at)',
    "create index status_groups_failed on status_groups (key, status_id) where outcome = 'failure'",
    ...linkEnds(dialect).map(
      (end, at) => `create index ledger_links_${at} on ledger (${end}) where ${IS_LINK}`,
    ),
  ],
};
