import type { Role } from '../../values/standing.js';
import type { Migration } from './migration.js';

/** One way in which one stored version names one value. The rows leave the ledger with their version. */
export interface ValueRow {
  date_added: number;
  key: string;
  role: Role;
  type: string | null;
  /** Null when it is the key. Of titles, only those of reports and groupings are kept. */
  value: string | null;
  /** A CIDR block's length in bits. */
  prefix: number | null;
  valid_from: number | null;
  valid_until: number | null;
}

export interface ValueTables {
  ledger_values: ValueRow;
}

/** Every key of a CIDR block, and a few of URLs. A query must spell it the same way to use the index on it. */
export const LOOKS_LIKE_BLOCK = "(key like '%/_' or key like '%/__' or key like '%/___')";

/** The index starts empty, and fills as any follower of the ledger does. */
export const valueIndexMigration: Migration = {
  name: '012-value-index',
  statements: ({ integer, text, clustered }) => [
    `create table ledger_values (
      date_added ${integer} not null,
      key ${text} not null,
      role ${text} not null,
      type ${text},
      value ${text},
      prefix ${integer},
      valid_from ${integer},
      valid_until ${integer},
      primary key (date_added, key)
    ) ${clustered}`,
    'create index ledger_values_key on ledger_values (key, date_added)',
    'create index ledger_values_blocks on ledger_values (prefix, key) where prefix is not null',
    "create index ledger_values_titles on ledger_values (date_added, value) where role = 'title' and value is not null",
    `create index pulled_values_blocks on pulled_values (key, collection) where ${LOOKS_LIKE_BLOCK}`,
  ],
};
