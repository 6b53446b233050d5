import type { Generated } from 'kysely';
import type { SuppressionOrigin } from '../../values/suppressions.js';
import type { WorkLane } from '../facts/facts.js';
import type { Migration } from './migration.js';
import type { SourceTables } from './sources.js';

export interface EnclaveRow {
  collection: number;
  /** JSON: every name that it has had, the present one last. */
  names: string;
  /** The alias that it has unless the configuration gives one. */
  slug: string;
  /** Reports last updated before this are left out. Null while nothing is being read from it. */
  horizon: number | null;
  met_at: number;
  /** When the enclave list first stopped showing it as readable. */
  missing_since: number | null;
  /** Of the mappings and settings that its objects were last derived with. */
  fingerprint: string;
}

export interface PulledReportRow {
  collection: number;
  id: string;
  updated: number;
  /** The number of objects that it stands for; 0 while it is unpublished. */
  size: number;
  /** `read` and `score` come in that order; null when there is nothing to do. */
  stage: 'read' | 'score' | null;
  lane: WorkLane;
  due_at: number;
  needs: number;
  /** When a listing first left it out. */
  missing_since: number | null;
  /** Its removal is confirmed, and waits to be applied. */
  gone: number;
  tags_seen_at: number;
  /** Set by other threads, which write no other column. */
  refresh: Generated<number>;
  /** JSON: attempts, doubts and the like. */
  progress: string;
  /** JSON: the last complete reading, which is all that publishing sees. */
  facts: string | null;
  /** JSON: the reading under way. */
  draft: string | null;
}

export interface PulledValueRow {
  key: string;
  collection: number;
  /** Null when there is nothing to ask. */
  due_at: number | null;
  lane: WorkLane;
  standalone: number;
  /** When the service first stopped showing it as standalone. */
  missing_since: number | null;
  gone: number;
  /** When the indicator search last listed it. */
  searched_at: number | null;
  facts: string;
}

/** A published report holds a value, or an indicator points at a malware family, actor or vulnerability. */
export interface HoldingRow {
  collection: number;
  holder: string;
  subject: string;
  tlp_rank: number;
  first_seen: number;
  last_seen: number;
  type: string;
  value: string;
  grade: number;
  in_url: number;
}

export interface PublicationRow {
  collection: number;
  subject: string;
  type: string;
  /** How many ids it has had. */
  generation: number;
  /** Null while it has no live object; `reason` then says why. */
  id: string | null;
  reason: string | null;
  tlp_rank: number;
  created: number;
  modified: number;
  /** What cannot change under one id. */
  basis: string;
  digest: string;
  /** JSON: what a revocation would carry. */
  remains: string;
  /** Of all the id's versions, for its revocation. */
  peak_confidence: number | null;
}

export interface SuppressionRow {
  origin: SuppressionOrigin;
  /** The safelist library's id; empty for the other origins. */
  list: string;
  key: string;
  note: string | null;
  added_at: number;
  missing_since: number | null;
}

export interface WithdrawalRow {
  key: string;
  value: string;
  reason: string;
  withdrawn_at: number;
  /** How the service's whitelist stands. `sent` is a call whose outcome is not known. */
  state: 'pending' | 'sent' | 'whitelisted' | 'already-whitelisted' | 'exact' | 'refused' | 'restoring';
  /** JSON: the whitelist entries that the bridge made for it. */
  entries: string;
  /** The id of the account that made it in the console. */
  withdrawn_by?: string | null;
}

export interface PullTables extends SourceTables {
  enclaves: EnclaveRow;
  pulled_reports: PulledReportRow;
  pulled_values: PulledValueRow;
  sightings: HoldingRow;
  publications: PublicationRow;
  /** `upstream` is 1 when the service changed it, and 0 when only the bridge's own settings or objects did. */
  dirty_subjects: { collection: number; subject: string; upstream: number };
  blocks: SuppressionRow;
  withdrawals: WithdrawalRow;
  /** The objects and records removed since `since`, and those that are held for approval. */
  removal_tallies: {
    collection: number;
    since: number;
    removed: number;
    records: number;
    held_since: number | null;
    held: number;
    total: number;
    approved_at: number;
  };
  sync_warnings: {
    code: string;
    topic: string;
    message: string;
    first_at: number;
    last_at: number;
    count: number;
  };
}

export const pullMigration: Migration = {
  name: '001-pull',
  statements: ({ integer, text, clustered }) => [
    `create table enclaves (
      collection ${integer} primary key,
      names ${text} not null,
      slug ${text} not null,
      horizon ${integer},
      met_at ${integer} not null,
      missing_since ${integer},
      fingerprint ${text} not null
    )`,
    `create table pulled_reports (
      collection ${integer} not null,
      id ${text} not null,
      updated ${integer} not null,
      size ${integer} not null,
      stage ${text},
      lane ${text} not null,
      due_at ${integer} not null,
      needs ${integer} not null,
      missing_since ${integer},
      gone ${integer} not null,
      tags_seen_at ${integer} not null,
      refresh ${integer} not null default 0,
      progress ${text} not null,
      facts ${text},
      draft ${text},
      primary key (id, collection)
    )`,
    'create index pulled_reports_updated on pulled_reports (updated, collection, id)',
    'create index pulled_reports_due on pulled_reports (stage, lane, due_at) where stage is not null',
    'create index pulled_reports_missing on pulled_reports (gone, collection) where missing_since is not null',
    'create index pulled_reports_refresh on pulled_reports (refresh) where refresh > 0',
    `create table pulled_values (
      key ${text} not null,
      collection ${integer} not null,
      due_at ${integer},
      lane ${text} not null,
      standalone ${integer} not null,
      missing_since ${integer},
      gone ${integer} not null,
      searched_at ${integer},
      facts ${text} not null,
      primary key (key, collection)
    )`,
    'create index pulled_values_due on pulled_values (lane, due_at) where due_at is not null',
    'create index pulled_values_missing on pulled_values (gone, collection) where missing_since is not null',
    'create index pulled_values_searched on pulled_values (searched_at) where searched_at is not null',
    `create table sightings (
      collection ${integer} not null,
      holder ${text} not null,
      subject ${text} not null,
      tlp_rank ${integer} not null,
      first_seen ${integer} not null,
      last_seen ${integer} not null,
      type ${text} not null,
      value ${text} not null,
      primary key (collection, holder, subject)
    ) ${clustered}`,
    // With both, a value's marking and dates take three probes however many reports hold it.
    'create index sightings_first on sightings (collection, subject, tlp_rank, first_seen, holder)',
    'create index sightings_last on sightings (collection, subject, tlp_rank, last_seen) where last_seen > first_seen',
    `create table publications (
      collection ${integer} not null,
      subject ${text} not null,
      type ${text} not null,
      generation ${integer} not null,
      id ${text},
      reason ${text},
      tlp_rank ${integer} not null,
      created ${integer} not null,
      modified ${integer} not null,
      basis ${text} not null,
      digest ${text} not null,
      remains ${text} not null,
      primary key (collection, subject)
    )`,
    "create index publications_reports on publications (collection, id) where type = 'report'",
    `create table dirty_subjects (
      collection ${integer} not null,
      subject ${text} not null,
      upstream ${integer} not null,
      primary key (collection, subject)
    ) ${clustered}`,
    `create table blocks (
      origin ${text} not null,
      list ${text} not null,
      key ${text} not null,
      note ${text},
      added_at ${integer} not null,
      missing_since ${integer},
      primary key (origin, list, key)
    )`,
    `create table withdrawals (
      key ${text} primary key,
      value ${text} not null,
      reason ${text} not null,
      withdrawn_at ${integer} not null,
      state ${text} not null,
      entries ${text} not null
    )`,
    `create table removal_tallies (
      collection ${integer} primary key,
      since ${integer} not null,
      removed ${integer} not null,
      records ${integer} not null,
      held_since ${integer},
      held ${integer} not null,
      total ${integer} not null,
      approved_at ${integer} not null
    )`,
    `create table sync_warnings (
      code ${text} not null,
      topic ${text} not null,
      message ${text} not null,
      first_at ${integer} not null,
      last_at ${integer} not null,
      count ${integer} not null,
      primary key (code, topic)
    )`,
  ],
};
