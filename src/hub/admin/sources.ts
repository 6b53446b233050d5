import type { HubDb } from '../db/database.js';
import { badRequest, notFound, quote } from '../errors.js';
import { internEntities } from '../indicators/entities.js';
import { markRescored } from '../indicators/rescoring.js';
import { putStatement, removeStatements, type StatedEntity } from '../indicators/statements.js';
import { createReport } from '../reports/writing.js';
import { inBatches } from './batches.js';
import { addEnclave, findEnclave } from './enclaves.js';
import { checkedName } from './names.js';

export interface Source {
  readonly id: number;
  readonly key: string;
  readonly name: string;
  readonly enclaveId: number;
  /** The highest possible score, once a file has shown it. */
  readonly scale: number | null;
}

export interface SourceOptions {
  /** An existing enclave to hold the source. Without it, the source gets an enclave of its own. */
  readonly enclave?: string;
  /** Its own enclave is read only by those with a grant. Otherwise every user reads it. */
  readonly restricted?: boolean;
}

export interface SourceListing {
  readonly key: string;
  readonly name: string;
  readonly enclaveId: string;
  readonly public: boolean;
  readonly entries: number;
}

const keyOf = (name: string): string => (name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [name]).join('_');

export function findSource(db: HubDb, name: string): Source | undefined {
  return db.get<Source>(
    'SELECT id, key, name, enclave_id AS enclaveId, scale FROM sources WHERE key = @key',
    {
      key: keyOf(name),
    },
  );
}

export function existingSource(db: HubDb, name: string): Source {
  const source = findSource(db, name);
  if (!source) throw notFound(`There is no source ${quote(name)}. "hub source list" shows them.`);
  return source;
}

export function addSource(db: HubDb, written: string, { enclave, restricted }: SourceOptions = {}): Source {
  const name = checkedName('source', written);
  return db.write(() => {
    if (findSource(db, name)) throw badRequest(`A source named ${quote(name)} already exists.`);
    const home =
      enclave ??
      addEnclave(db, name, { type: restricted ? 'CLOSED_CONCRETE' : 'OPEN', public: !restricted }).id;
    const enclaveId = findEnclave(db, home).id;
    // Every summary names a report. This is the one, and it appears in no listing.
    const report = createReport(
      db,
      { enclaveId, companyId: null },
      { kind: 'source', title: name, body: 'Scored indicators imported from this source.' },
    );
    db.run(
      'INSERT INTO sources (key, name, enclave_id, report_guid) VALUES (@key, @name, @enclaveId, @guid)',
      {
        key: keyOf(name),
        name,
        enclaveId,
        guid: report.guid,
      },
    );
    return existingSource(db, name);
  });
}

export function listSources(db: HubDb): SourceListing[] {
  return db
    .all<SourceListing>(
      `SELECT s.key, s.name, e.guid AS enclaveId, e.is_public AS public,
         (SELECT count(*) FROM statements WHERE source_id = s.id) AS entries
       FROM sources s JOIN enclaves e ON e.id = s.enclave_id ORDER BY s.name`,
    )
    .map((row) => ({ ...row, public: Boolean(row.public) }));
}

/** Adds or replaces the source's entries for these values. Returns the values' ids. */
export function putSourceEntries(db: HubDb, source: Source, entries: readonly StatedEntity[]): number[] {
  return db.write(() => {
    const stored = internEntities(db, entries);
    const origin = { enclaveId: source.enclaveId, sourceId: source.id };
    const changed = stored.filter(({ id, statement }) => putStatement(db, id, origin, statement));
    markRescored(
      db,
      source.enclaveId,
      changed.map(({ id }) => id),
    );
    return stored.map(({ id }) => id);
  });
}

export function sourceEntityIds(db: HubDb, source: Source): number[] {
  return db.column<number>('SELECT entity_id FROM statements WHERE source_id = @id', { id: source.id });
}

export function removeSourceEntries(db: HubDb, source: Source, entityIds: readonly number[]): void {
  db.write(() => {
    removeStatements(db, entityIds, source);
    markRescored(db, source.enclaveId, entityIds);
  });
}

/** As `removeSourceEntries`, for any number of them. */
export function withdrawEntries(db: HubDb, source: Source, entityIds: readonly number[]): Promise<void> {
  return inBatches(
    db,
    entityIds,
    () => 1,
    (batch) => removeSourceEntries(db, source, batch),
  );
}

/** The source's enclave stays, since it may hold reports or other sources. It is one transaction: withdraw first. */
export function removeSource(db: HubDb, source: Source): void {
  db.write(() => {
    removeSourceEntries(db, source, sourceEntityIds(db, source));
    db.run('DELETE FROM reports WHERE guid = (SELECT report_guid FROM sources WHERE id = @id)', {
      id: source.id,
    });
    db.run('DELETE FROM sources WHERE id = @id', { id: source.id });
  });
}
