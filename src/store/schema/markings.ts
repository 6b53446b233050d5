import type { Migration } from './migration.js';

export interface MarkingTables {
  /** The strictest that an account has said a marking means. It outlasts the definition, which can be deleted. */
  marking_claims: {
    marking: string;
    collection: number;
    account: string;
    /** A TLP level or `unrestricted`; null when the definition could not be read. */
    meaning: string | null;
  };
  /** Versions whose rank may be too loose: those with this index term, or all for an empty one, after a date. */
  marking_reviews: { term: string; collection: number; position: number };
  /** What lately went wrong with an account's pushes, for the operator. */
  push_troubles: {
    collection: number;
    account: string;
    kind: 'failed' | 'unread-marking' | 'guarded';
    account_name: string;
    /** Objects, since the last day without any. */
    count: number;
    last_at: number;
    example: string;
  };
}

export const markingsMigration: Migration = {
  name: '008-markings',
  statements: ({ integer, text, clustered }) => [
    `create table marking_claims (
      marking ${text} not null,
      collection ${integer} not null,
      account ${text} not null,
      meaning ${text},
      primary key (marking, collection, account)
    ) ${clustered}`,
    `create table marking_reviews (
      term ${text} not null,
      collection ${integer} not null,
      position ${integer} not null,
      primary key (term, collection)
    ) ${clustered}`,
    `create table push_troubles (
      collection ${integer} not null,
      account ${text} not null,
      kind ${text} not null,
      account_name ${text} not null,
      count ${integer} not null,
      last_at ${integer} not null,
      example ${text} not null,
      primary key (collection, account, kind)
    )`,
    // A view follows its sources' ranks by itself, but may hold a partner's text under a standard marking's id.
    `insert into marking_reviews (term, collection, position)
      select case kind when 'view' then 'tmarking-definition' else '' end, key, 0 from collections`,
  ],
};
