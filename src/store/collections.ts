import { randomUUID } from 'node:crypto';
import type { Selectable } from 'kysely';
import { z } from 'zod';
import { TLP_LEVELS } from '../stix/tlp.js';
import { PLANNED_ONCE, rawRows, storable } from './batch.js';
import { newestDateSql } from './ledger/dates.js';
import type { CollectionRow } from './schema/core.js';
import { writeState } from './state.js';
import type { Db } from './store.js';

/** What is in force for a collection, after the configuration and the defaults. A new field needs a default. */
export const collectionSettings = z.object({
  /** The marking of whatever carries none. */
  defaultTlp: z.enum(TLP_LEVELS).default('amber'),
  /** The sources that confidence is drawn from; null for the intelligence sources and the enclave itself. */
  scoreSources: z.array(z.string()).nullable().default(null),
  showSources: z.boolean().default(false),
  /** Whether values scored benign are served. */
  benign: z.boolean().default(false),
  openctiScore: z.boolean().default(false),
  redact: z.boolean().default(false),
  contributions: z.enum(['as-sent', 'republish']).default('as-sent'),
  deleteUpstream: z.boolean().default(false),
  anonymousRead: z.boolean().default(false),
  /** For what no source and no tag scores. */
  defaultSeverity: z.string().nullable().default(null),
  review: z.enum(['off', 'flagged', 'all']).default('off'),
  /** Of one that a source fills, which nobody else may write to. `renewedAt`: when a snapshot last confirmed all that it holds. */
  source: z.object({ renewedAt: z.number() }).optional(),
  /** Of a view. */
  guards: z.boolean().default(false),
  /** Of a view: the first release stored it, and it serves as it did then until its guards are turned on. */
  inherited: z.boolean().default(true),
});
export type CollectionSettings = z.infer<typeof collectionSettings>;

/** Changes with any collection, or the enclave behind one. */
export const COLLECTIONS_STAMP = 'collections.stamp';

const REMEMBERED_SETTINGS = 1000;
const parsedSettings = new Map<string, Readonly<CollectionSettings>>();

export interface Collection {
  /** How other tables refer to it. */
  key: number;
  id: string;
  alias: string;
  title: string;
  description: string | null;
  kind: CollectionRow['kind'];
  enclaveId: string | null;
  enclaveType: string | null;
  /** The bridge's own rights in the enclave. A view has `read` alone. */
  upstream: { read: boolean; create: boolean; update: boolean };
  /** One that is not exposed keeps its data, and does not exist for TAXII callers. */
  exposed: boolean;
  settings: Readonly<CollectionSettings>;
}

/** Every collection, exposed or not, ascending by id. */
export async function listCollections(db: Db): Promise<Collection[]> {
  const rows = await db.selectFrom('collections').selectAll().orderBy('id').execute();
  return rows.map(toCollection);
}

export async function findCollection(db: Db, idOrAlias: string): Promise<Collection | undefined> {
  return (await findCollectionHead(db, idOrAlias))?.collection;
}

// The columns are named, since a later release may add one while this one still serves.
const HEAD = `${PLANNED_ONCE}
  select key, id, alias, title, description, kind, enclave_id, enclave_type, upstream_read, upstream_create,
    upstream_update, exposed, settings, ${newestDateSql('key')} as newest,
    coalesce((select revision from ledger_revisions where collection = key), 0) as revision
  from collections where $1 in (id, lower(alias))`;

export interface CollectionHead {
  readonly collection: Collection;
  /** The date of its last version, or 0. */
  readonly newest: number;
  /** While this stays the same, versions have only been added. */
  readonly revision: number;
}

/** All that an empty poll needs, in one query. */
export async function findCollectionHead(db: Db, idOrAlias: string): Promise<CollectionHead | undefined> {
  const name = storable(idOrAlias).toLowerCase();
  const rows = await rawRows<Selectable<CollectionRow> & Omit<CollectionHead, 'collection'>>(db, HEAD, [
    name,
  ]);
  const row = rows.find(({ id }) => id === name) ?? rows[0];
  return row && { collection: toCollection(row), newest: row.newest, revision: row.revision };
}

/** Creates the collection with this id, or replaces all that is known of it. The alias must be free. */
export async function saveCollection(tx: Db, collection: Omit<Collection, 'key'>): Promise<Collection> {
  const values = {
    id: collection.id,
    alias: collection.alias,
    title: storable(collection.title),
    description: collection.description && storable(collection.description),
    kind: collection.kind,
    enclave_id: collection.enclaveId,
    enclave_type: collection.enclaveType,
    upstream_read: Number(collection.upstream.read),
    upstream_create: Number(collection.upstream.create),
    upstream_update: Number(collection.upstream.update),
    exposed: Number(collection.exposed),
    settings: JSON.stringify(collection.settings),
  };
  const row = await tx
    .insertInto('collections')
    .values(values)
    .onConflict((conflict) => conflict.column('id').doUpdateSet(values))
    .returningAll()
    .executeTakeFirstOrThrow();
  await writeState(tx, COLLECTIONS_STAMP, randomUUID());
  return toCollection(row);
}

function toCollection(row: Selectable<CollectionRow>): Collection {
  return {
    key: row.key,
    id: row.id,
    alias: row.alias,
    title: row.title,
    description: row.description,
    kind: row.kind,
    enclaveId: row.enclave_id,
    enclaveType: row.enclave_type,
    upstream: {
      read: row.upstream_read === 1,
      create: row.upstream_create === 1,
      update: row.upstream_update === 1,
    },
    exposed: row.exposed === 1,
    settings: settingsOf(row.settings),
  };
}

/** Every request reads a collection's settings, and they seldom change. */
function settingsOf(json: string): Readonly<CollectionSettings> {
  let settings = parsedSettings.get(json);
  if (!settings) {
    if (parsedSettings.size >= REMEMBERED_SETTINGS) parsedSettings.clear();
    settings = Object.freeze(collectionSettings.parse(JSON.parse(json)));
    parsedSettings.set(json, settings);
  }
  return settings;
}

export function isRepublished({ settings }: Collection): boolean {
  return settings.contributions === 'republish';
}

/** Its copies are kept, for its ids' sake should it return, but nothing brings them up to date. */
export function isRemovedView({ kind, exposed }: Collection): boolean {
  return kind === 'view' && !exposed;
}
