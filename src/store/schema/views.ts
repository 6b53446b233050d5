import type { Migration } from './migration.js';

/** How far a view has followed one of its sources. */
export interface ViewSourceRow {
  view: number;
  source: number;
  /** Of all that decides membership. When it changes, the source is read again. */
  fingerprint: string;
  /** Members after this id are still to be judged again; null when none are. */
  recheck_after: string | null;
  /** The last date that has been read. */
  position: number;
}

/** An object of a source that passes the view's filter. */
export interface MemberRow {
  view: number;
  source: number;
  id: string;
  /** Members with one subject and rank are served as one copy. */
  subject: string;
  rank: number;
  /** The date of the version with which it came to this subject and rank. */
  since: number;
}

export interface CopyRow {
  view: number;
  subject: string;
  rank: number;
  generation: number;
  /** Null once revoked. */
  id: string | null;
  /** What cannot change under one id. */
  basis: string;
  /** Of all the id's versions, for its revocation. */
  peak_confidence: number | null;
}

export interface ViewTables {
  view_sources: ViewSourceRow;
  view_members: MemberRow;
  view_copies: CopyRow;
  /** The copy of `subject` would refer to the copy of `target`, if the view had one. */
  view_references: { view: number; subject: string; target: string };
  /** Subjects whose copies are out of date. Lower tiers are referred to by higher ones. */
  view_stale: { view: number; tier: number; subject: string };
  /** Indicators whose copies go out of date by time alone. */
  view_due: { view: number; due_at: number; subject: string };
}

export const viewsMigration: Migration = {
  name: '005-views',
  statements: ({ integer, text, clustered }) => [
    `create table view_sources (
      view ${integer} not null,
      source ${integer} not null,
      fingerprint ${text} not null,
      recheck_after ${text},
      position ${integer} not null,
      primary key (view, source)
    ) ${clustered}`,
    `create table view_members (
      view ${integer} not null,
      source ${integer} not null,
      id ${text} not null,
      subject ${text} not null,
      rank ${integer} not null,
      primary key (view, source, id)
    ) ${clustered}`,
    'create index view_members_subject on view_members (subject, view)',
    `create table view_copies (
      view ${integer} not null,
      subject ${text} not null,
      rank ${integer} not null,
      generation ${integer} not null,
      id ${text},
      basis ${text} not null,
      primary key (view, subject, rank)
    ) ${clustered}`,
    `create table view_references (
      view ${integer} not null,
      subject ${text} not null,
      target ${text} not null,
      primary key (view, subject, target)
    ) ${clustered}`,
    'create index view_references_target on view_references (target, view)',
    `create table view_stale (
      view ${integer} not null,
      tier ${integer} not null,
      subject ${text} not null,
      primary key (view, tier, subject)
    ) ${clustered}`,
  ],
};
