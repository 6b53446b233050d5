import { randomUUID } from 'node:crypto';
import { type Enclave, type EnclaveType, TYPE_IN_FORCE } from '../access/caller.js';
import { type HubDb, within } from '../db/database.js';
import { badRequest, notFound, quote } from '../errors.js';
import { markRescored } from '../indicators/rescoring.js';
import { reportInScope } from '../reports/report.js';
import { deleteReport } from '../reports/writing.js';
import { inBatches } from './batches.js';
import { checkedName } from './names.js';

/** A statement that shows in other enclaves' indicators, which a direct submission's does not. */
const IS_SCORED = 'coalesce(source_id, report_id) IS NOT NULL';

export interface EnclaveOptions {
  readonly type?: EnclaveType;
  /** Every user of the hub may read it, without a grant. */
  readonly public?: boolean;
}

export interface EnclaveListing {
  readonly id: string;
  readonly name: string;
  readonly type: EnclaveType;
  readonly public: boolean;
  readonly reports: number;
  readonly indicators: number;
}

/** `id` lets an enclave keep the id that existing scripts know it by. */
export function addEnclave(
  db: HubDb,
  name: string,
  options: EnclaveOptions & { id?: string } = {},
): { id: string } {
  const guid = options.id?.toLowerCase() ?? randomUUID();
  if (!/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(guid))
    throw badRequest(`${quote(guid)} is not a GUID.`);
  const added = db.run(
    'INSERT OR IGNORE INTO enclaves (guid, name, type, is_public) VALUES (@guid, @name, @type, @isPublic)',
    {
      guid,
      name: checkedName('enclave', name),
      type: options.type ?? 'INTERNAL',
      isPublic: !!options.public,
    },
  );
  if (added === 0) throw badRequest(`An enclave with the id ${guid} already exists.`);
  return { id: guid };
}

/** An enclave, given its id or its name. */
export function findEnclave(db: HubDb, enclave: string): Enclave {
  const [found, other] = db.all<Enclave>(
    `SELECT id, guid, name, ${TYPE_IN_FORCE} AS type FROM enclaves e
     WHERE guid = lower(@enclave) OR name = @enclave COLLATE NOCASE`,
    { enclave },
  );
  if (!found) throw notFound(`There is no enclave ${quote(enclave)}. "hub enclave list" shows them.`);
  if (other) throw badRequest(`Several enclaves are named ${quote(enclave)}. Give the id.`);
  return found;
}

export function listEnclaves(db: HubDb): EnclaveListing[] {
  return db
    .all<EnclaveListing>(
      `SELECT guid AS id, name, ${TYPE_IN_FORCE} AS type, is_public AS public,
         (SELECT count(*) FROM reports WHERE enclave_id = e.id AND kind <> 'source') AS reports,
         (SELECT count(*) FROM indicators WHERE enclave_id = e.id) AS indicators
       FROM enclaves e ORDER BY e.id`,
    )
    .map((row) => ({ ...row, public: Boolean(row.public) }));
}

export function updateEnclave(db: HubDb, enclave: string, changes: EnclaveOptions & { name?: string }): void {
  db.run(
    `UPDATE enclaves SET name = coalesce(@name, name), type = coalesce(@type, type),
       is_public = coalesce(@isPublic, is_public) WHERE id = @id`,
    {
      id: findEnclave(db, enclave).id,
      name: changes.name === undefined ? null : checkedName('enclave', changes.name),
      type: changes.type,
      isPublic: changes.public,
    },
  );
}

/** Deletes an enclave's contents in batches. `removeEnclave` alone would hold a server up until all had gone. */
export async function emptyEnclave(db: HubDb, enclave: string): Promise<void> {
  const { id } = findEnclave(db, enclave);
  const reports = db.all<{ reportId: number; values: number }>(
    `SELECT id AS reportId, (SELECT count(*) FROM occurrences WHERE report_id = r.id) AS "values"
     FROM reports r WHERE enclave_id = @id AND kind <> 'source'`,
    { id },
  );
  await inBatches(
    db,
    reports,
    ({ values }) => 5 + values,
    (batch) => {
      for (const report of batch.flatMap(({ reportId }) => reportInScope(db, reportId, [id]) ?? []))
        deleteReport(db, report);
    },
  );
  const values = db.column<number>(
    `SELECT entity_id FROM indicators WHERE enclave_id = @id UNION SELECT entity_id FROM indicator_tags WHERE enclave_id = @id`,
    { id },
  );
  await inBatches(
    db,
    values,
    () => 1,
    (entityIds) => {
      const here = `entity_id ${within('entityIds')} AND enclave_id = @id`;
      markRescored(
        db,
        id,
        db.column(`SELECT entity_id FROM statements WHERE ${here} AND ${IS_SCORED}`, { id, entityIds }),
      );
      for (const table of ['statements', 'indicators', 'indicator_tags'])
        db.run(`DELETE FROM ${table} WHERE ${here}`, { id, entityIds });
    },
  );
}

export function removeEnclave(db: HubDb, enclave: string, withContents: boolean): void {
  db.write(() => {
    const { id } = findEnclave(db, enclave);
    const sql =
      'SELECT 1 FROM reports WHERE enclave_id = @id UNION ALL SELECT 1 FROM indicators WHERE enclave_id = @id';
    if (!withContents && db.get(sql, { id })) {
      throw badRequest(
        `Enclave ${quote(enclave)} is not empty. Pass --force to delete its contents with it.`,
      );
    }
    const scored = `SELECT entity_id FROM statements WHERE enclave_id = @id AND ${IS_SCORED}`;
    markRescored(db, id, db.column<number>(scored, { id }));
    db.run('DELETE FROM enclaves WHERE id = @id', { id });
  });
}
