import type { Generated } from 'kysely';
import type { Migration } from './migration.js';

export interface CollectionRow {
  key: Generated<number>;
  id: string;
  alias: string;
  title: string;
  description: string | null;
  /** A local collection has no enclave behind it, so nothing that it is sent is delivered. */
  kind: 'enclave' | 'view' | 'local';
  enclave_id: string | null;
  enclave_type: string | null;
  upstream_read: number;
  upstream_create: number;
  upstream_update: number;
  exposed: number;
  settings: string;
}

export interface LedgerRow {
  /** Microseconds. Unique across collections, so it also names the row. */
  date_added: number;
  collection: number;
  id: string;
  type: string;
  version: string;
  version_key: string;
  /** Null on an object's newest version. */
  superseded_at: number | null;
  withheld: number;
  /** Null when unmarked. */
  tlp_rank: number | null;
  /** One bit for this version's marking and one for the newest's: see ledger/gate.ts. */
  gate: number;
  confidence: number | null;
  revoked: number;
  /** The id of the account that the object belongs to; null for the bridge's own. */
  owner: string | null;
  /** Bytes of `json`. */
  size: number;
  json: string;
}

export interface CoreTables {
  migrations: { name: string };
  state: { name: string; value: string };
  collections: CollectionRow;
  ledger: LedgerRow;
  ledger_terms: { collection: number; term: string; date_added: number };
  ledger_departures: { date: number; collection: number; id: string };
}

export const coreMigration: Migration = {
  name: '001-core',
  statements: ({ integer, text, serialKey, clustered }) => [
    `create table state (name ${text} primary key, value ${text} not null)`,
    `create table collections (
      key ${serialKey},
      id ${text} not null unique,
      alias ${text} not null unique,
      title ${text} not null,
      description ${text},
      kind ${text} not null,
      enclave_id ${text},
      enclave_type ${text},
      upstream_read ${integer} not null,
      upstream_create ${integer} not null,
      upstream_update ${integer} not null,
      exposed ${integer} not null,
      settings ${text} not null
    )`,
    `create table ledger (
      date_added ${integer} primary key,
      collection ${integer} not null,
      id ${text} not null,
      type ${text} not null,
      version ${text} not null,
      version_key ${text} not null,
      superseded_at ${integer},
      withheld ${integer} not null,
      tlp_rank ${integer},
      gate ${integer} not null,
      confidence ${integer},
      revoked ${integer} not null,
      owner ${text},
      size ${integer} not null,
      json ${text} not null
    )`,
    // Holds all that is read to choose a page by type and ceiling.
    'create index ledger_order on ledger (collection, date_added, superseded_at, withheld, gate, size, type)',
    'create unique index ledger_versions on ledger (collection, id, version_key)',
    'create index ledger_superseded on ledger (superseded_at) where superseded_at is not null',
    `create table ledger_terms (
      collection ${integer} not null,
      term ${text} not null,
      date_added ${integer} not null,
      primary key (collection, term, date_added)
    ) ${clustered}`,
    `create table ledger_departures (
      collection ${integer} not null,
      date ${integer} not null,
      id ${text} not null,
      primary key (collection, date)
    ) ${clustered}`,
  ],
};
