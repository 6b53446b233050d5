import type { Migration } from './migration.js';

export interface ConsoleTables {
  console_sessions: {
    /** Of the token in the browser's cookie. */
    hash: string;
    account_id: string;
    account: string;
    /** The hash of the secret that the operator signed in with. */
    secret_used: string;
    /** The hash of the account's newest secret at that time. */
    secret_current: string;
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
