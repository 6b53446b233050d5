import type { Migration } from './migration.js';

export interface SourceRow {
  /** Of the collection that it fills. */
  collection: number;
  /** Owns its objects, as an account's id does. */
  id: string;
  name: string;
  organisation: string | null;
  max_confidence: number | null;
  /** JSON, as is `state`: see store/sources/sources.ts. */
  definition: string;
  state: string;
  /** Null once it is removed and all its objects have ended. */
  due_at: number | null;
  /** The poll that may write. Whatever replaces it stops that poll. */
  holder: string;
  removed_at: number | null;
}

/** Something that a source lists, or once did. */
export interface SourceItemRow {
  collection: number;
  subject: string;
  type: string;
  /** Counts the ids that it has had, since a revocation is final. */
  generation: number;
  /** Of what it says. Null while it has no live object. */
  digest: string | null;
  /** The end that its object was given, or the timestamp of a MISP event. */
  at: number | null;
  /** The version that was last asked for, so that one which cannot be stored is not asked for again. */
  seen: string | null;
}

export interface PolledTables {
  sources: SourceRow;
  source_items: SourceItemRow;
}

export const polledMigration: Migration = {
  name: '017-polled-sources',
  statements: ({ integer, text, clustered }) => [
    `create table sources (
      collection ${integer} primary key,
      id ${text} not null unique,
      name ${text} not null unique,
      organisation ${text},
      max_confidence ${integer},
      definition ${text} not null,
      state ${text} not null,
      due_at ${integer},
      holder ${text} not null,
      removed_at ${integer}
    )`,
    `create table source_items (
      collection ${integer} not null,
      subject ${text} not null,
      type ${text} not null,
      generation ${integer} not null,
      digest ${text},
      at ${integer},
      seen ${text},
      primary key (collection, subject)
    ) ${clustered}`,
  ],
};
