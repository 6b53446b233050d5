import type { Generated } from 'kysely';
import type { Migration } from './migration.js';

/** One upstream report that should exist. What it should say is worked out when it is sent. */
export interface OutboxRow {
  key: Generated<number>;
  tracking_id: string;
  collection: number;
  owner: string;
  owner_name: string;
  /** A partner's report or grouping, a batch of lone values, or a change to a report that the bridge published. */
  kind: 'report' | 'batch' | 'edit';
  /** The STIX id of the report or grouping; empty for a batch. */
  subject: string;
  /** A batch's marking, or the strictest that a report was sent with. */
  tlp_rank: number | null;
  /** The highest rank of others' objects that may be its members; -1 for none. */
  reach: number;
  /** How much more a batch takes. */
  room: number;
  /** Set when sending begins. A sealed batch takes no more values. */
  sealed: number;
  /** How many parts a report's text is spread over. */
  text_parts: number;
  /** Whether the upstream report goes when its subject has left the collection. */
  erase: number;
  /** Set for good once it takes a push that is not served as sent, so that a change of the setting loses nothing. */
  republished: number;
  /** What an edit changes, as JSON. */
  edit: string | null;
  /** Rises with every change, so that delivery can tell whether what it sent is still wanted. */
  revision: number;
  /** Null when the service is up to date. */
  queued_at: number | null;
  /** Set without `queued_at` when only a second look is wanted. */
  due_at: number | null;
  attempts: number;
  last_error: string | null;
  created_at: number;
  settled_at: number | null;
}

export interface PushTables {
  outbox: OutboxRow;
  outbox_parts: {
    tracking_id: string;
    outbox: number;
    number: number;
    report_id: string | null;
    unconfirmed: number;
    capacity: number;
    value_keys: string;
    /** Of every text that was ever sent, whether or not it arrived. */
    digests: string;
    /** Of the text that the service is known to hold; null while that is in doubt. */
    digest: string | null;
    fields: string;
    written_at: number | null;
    missing_since: number | null;
    tags: string;
    settled: number;
  };
  push_members: { collection: number; member_id: string; outbox: number };
  push_observed: { collection: number; account: string; object_id: string; innocent: number };
  push_values: {
    key: Generated<number>;
    collection: number;
    object_id: string;
    account: string;
    value_key: string;
    type: string;
    /** Null when it is the key. */
    value: string | null;
    tlp_rank: number | null;
    batch: number | null;
    /** The object was deleted from the collection alone: the value stays upstream if it got there. */
    deleted: number;
    /** Whether the row is in the index by object yet: see values.ts. */
    indexed_yet: number;
  };
  push_withheld: { collection: number; object_id: string; opinion_id: string };
  statuses: {
    id: string;
    collection: number;
    account: string;
    pusher: string;
    requested_at: number;
    completed_at: number | null;
  };
  /** The entries of a status that share a fate, so that a delivery rewrites only its own. */
  status_groups: {
    key: Generated<number>;
    status_id: string;
    outcome: 'success' | 'failure' | 'pending';
    message: string;
    outbox: number | null;
    revision: number | null;
    purpose: 'send' | 'withdraw' | 'repeat' | null;
    /** The digest of the held object that its one entry waits for. */
    held: string | null;
    size: number;
    entries: string;
  };
  push_failures: {
    key: Generated<number>;
    collection: number;
    outbox: number;
    pusher: string;
    reason: string;
    failed_at: number;
    retry: number;
    object_ids: string;
    objects: string;
  };
}

export const pushMigration: Migration = {
  name: '001-push',
  statements: ({ integer, text, serialKey, clustered }) => [
    `create table outbox (
      key ${serialKey},
      tracking_id ${text} not null unique,
      collection ${integer} not null,
      owner ${text} not null,
      owner_name ${text} not null,
      kind ${text} not null,
      subject ${text} not null,
      tlp_rank ${integer},
      reach ${integer} not null,
      room ${integer} not null,
      sealed ${integer} not null,
      text_parts ${integer} not null,
      erase ${integer} not null,
      republished ${integer} not null,
      edit ${text},
      revision ${integer} not null,
      queued_at ${integer},
      due_at ${integer},
      attempts ${integer} not null,
      last_error ${text},
      created_at ${integer} not null,
      settled_at ${integer}
    )`,
    'create index outbox_due on outbox (owner, due_at) where due_at is not null',
    'create index outbox_open on outbox (collection, owner) where room > 0',
    `create table outbox_parts (
      tracking_id ${text} primary key,
      outbox ${integer} not null,
      number ${integer} not null,
      report_id ${text},
      capacity ${integer} not null,
      digest ${text},
      written_at ${integer},
      missing_since ${integer},
      settled ${integer} not null,
      fields ${text} not null,
      tags ${text} not null,
      digests ${text} not null,
      value_keys ${text} not null
    )`,
    'create index outbox_parts_outbox on outbox_parts (outbox)',
    'create index outbox_parts_report on outbox_parts (report_id)',
    'create index outbox_parts_digest on outbox_parts (digest)',
    `create table push_members (
      collection ${integer} not null,
      member_id ${text} not null,
      outbox ${integer} not null,
      primary key (collection, member_id, outbox)
    ) ${clustered}`,
    'create index push_members_outbox on push_members (outbox)',
    `create table push_observed (
      collection ${integer} not null,
      account ${text} not null,
      object_id ${text} not null,
      innocent ${integer} not null,
      primary key (collection, account, object_id)
    ) ${clustered}`,
    `create table push_values (
      key ${serialKey},
      collection ${integer} not null,
      object_id ${text} not null,
      account ${text} not null,
      value_key ${text} not null,
      type ${text} not null,
      value ${text},
      tlp_rank ${integer},
      batch ${integer},
      deleted ${integer} not null,
      indexed_yet ${integer} not null
    )`,
    'create index push_values_object on push_values (object_id) where indexed_yet = 1',
    'create index push_values_backlog on push_values (key) where indexed_yet = 0',
    'create index push_values_batch on push_values (batch) where batch is not null',
    `create table push_withheld (
      collection ${integer} not null,
      object_id ${text} not null,
      opinion_id ${text} not null,
      primary key (collection, object_id)
    ) ${clustered}`,
    `create table statuses (
      id ${text} primary key,
      collection ${integer} not null,
      account ${text} not null,
      pusher ${text} not null,
      requested_at ${integer} not null,
      completed_at ${integer}
    )`,
    'create index statuses_requested on statuses (requested_at)',
    `create table status_groups (
      key ${serialKey},
      status_id ${text} not null,
      outcome ${text} not null,
      outbox ${integer},
      revision ${integer},
      purpose ${text},
      size ${integer} not null,
      message ${text} not null,
      entries ${text} not null
    )`,
    'create index status_groups_status on status_groups (status_id, outcome, size)',
    'create index status_groups_waiting on status_groups (outbox) where outbox is not null',
    `create table push_failures (
      key ${serialKey},
      collection ${integer} not null,
      outbox ${integer} not null,
      pusher ${text} not null,
      reason ${text} not null,
      failed_at ${integer} not null,
      retry ${integer} not null,
      object_ids ${text} not null,
      objects ${text} not null
    )`,
  ],
};
