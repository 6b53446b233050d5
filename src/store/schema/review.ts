import type { Generated } from 'kysely';
import type { Verdict } from '../../stix/feedback.js';
import type { Migration } from './migration.js';

/** Something that waits for a reviewer. It is deleted once decided. */
export interface ItemRow {
  key: Generated<number>;
  id: string;
  kind: 'submission' | 'false-positive';
  opened_at: number;
  /** Of a submission, as is `pusher`: its sender's rights at the time, in JSON. */
  collection: number | null;
  pusher: string | null;
  /** The key of a false positive's value. */
  value_key: string | null;
}

/** One version of one object, kept out of the ledger until it is approved. */
export interface HeldRow {
  /** Of the collection, the account and the text, so a repeat joins it and a changed copy does not. */
  digest: string;
  item: string;
  /** Its place in the request. */
  position: number;
  collection: number;
  account: string;
  id: string;
  version: string | null;
  /** What it would be marked as. */
  tlp_rank: number;
  /** Set when a stricter marking came while it waited. */
  least_rank: number | null;
  why: string;
  /** JSON: the keys of its values. */
  value_keys: string;
  /** Set on rejection. The row then stays without its text, so that a repeat fails at once. */
  rejection: string | null;
  changed_at: number;
  size: number;
  json: string;
}

/** What one account says of one value, in one object or call. */
export interface FeedbackRow {
  account: string;
  /** The object's id, or a name for the calls of one day. */
  id: string;
  /** The id that it refers to, if it does. */
  target: string;
  /** Empty, as is `value`, until the target has arrived. */
  key: string;
  value: string;
  verdict: Verdict;
  count: number;
  /** When it happened, by the sender's word. */
  at: number;
  received_at: number;
  comment: string;
  /** Where it was posted. Null for a call. */
  collection: number | null;
  tlp_rank: number;
  /** Of the marking that its sender gave it, and 0 for none. */
  own_rank: number;
  /** JSON: the collections that the account had a grant on, and its ceiling. It changes nothing beyond them. */
  reach: string;
  /** A false positive is `dormant` while no indicator names its value. */
  review: 'dormant' | 'open' | 'approved' | 'rejected' | null;
}

export interface ReviewTables {
  review_items: ItemRow;
  held: HeldRow;
  feedback: FeedbackRow;
  /** The values whose feedback views and review have yet to hear of. */
  feedback_news: { key: string };
}

export const reviewMigration: Migration = {
  name: '015-review',
  statements: ({ integer, text, serialKey }) => [
    `create table review_items (
      key ${serialKey},
      id ${text} not null unique,
      kind ${text} not null,
      opened_at ${integer} not null,
      collection ${integer},
      pusher ${text},
      value_key ${text} unique
    )`,
    `create table held (
      digest ${text} primary key,
      item ${text} not null,
      position ${integer} not null,
      collection ${integer} not null,
      account ${text} not null,
      id ${text} not null,
      version ${text},
      tlp_rank ${integer} not null,
      least_rank ${integer},
      why ${text} not null,
      value_keys ${text} not null,
      rejection ${text},
      changed_at ${integer} not null,
      size ${integer} not null,
      json ${text} not null
    )`,
    'create index held_item on held (item, position) where rejection is null',
    'create index held_object on held (id) where rejection is null',
    'create index held_rejected on held (changed_at) where rejection is not null',
    `alter table status_groups add column held ${text}`,
    'create index status_groups_held on status_groups (held) where held is not null',
    `create table feedback (
      account ${text} not null,
      id ${text} not null,
      target ${text} not null,
      key ${text} not null,
      value ${text} not null,
      verdict ${text} not null,
      count ${integer} not null,
      at ${integer} not null,
      received_at ${integer} not null,
      comment ${text} not null,
      collection ${integer},
      tlp_rank ${integer} not null,
      own_rank ${integer} not null,
      reach ${text} not null,
      review ${text},
      primary key (account, id, target, key)
    )`,
    'create index feedback_key on feedback (key, target)',
    'create index feedback_review on feedback (review) where review is not null',
    `create table feedback_news (key ${text} primary key)`,
  ],
};
