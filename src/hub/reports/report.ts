import type { Caller, Permission } from '../access/caller.js';
import { type HubDb, within } from '../db/database.js';
import { badRequest, forbidden, notFound, quote } from '../errors.js';

/**
 * `text` came through API 1.2 or 1.3. The next three are API 2.0's categories, whose body is JSON.
 * `source` stands for an intelligence source.
 */
export type ReportKind = 'text' | 'indicators' | 'events' | 'intelligence' | 'source';

export interface Report {
  readonly id: number;
  readonly guid: string;
  readonly enclaveId: number;
  readonly companyId: number | null;
  readonly kind: ReportKind;
  readonly version: number;
  readonly created: number;
  readonly edited: number;
  readonly updated: number;
  readonly timeBegan: number;
  readonly copiedFrom: string | null;
  readonly externalId: string | null;
  readonly externalUrl: string | null;
  readonly title: string;
}

const REPORTS = `SELECT id, guid, enclave_id AS enclaveId, company_id AS companyId, kind, version, created, edited,
  updated, time_began AS timeBegan, copied_from AS copiedFrom, external_id AS externalId,
  external_url AS externalUrl, title FROM reports`;

export const reportById = (db: HubDb, id: number): Report =>
  db.one<Report>(`${REPORTS} WHERE id = @id`, { id });

/** For work in steps: a report that was found earlier may have been deleted or moved since. */
export const reportInScope = (db: HubDb, id: number, scope: readonly number[]): Report | undefined =>
  db.get<Report>(`${REPORTS} WHERE id = @id AND +enclave_id ${within('scope')}`, { id, scope });

export const reportByGuid = (db: HubDb, guid: string): Report | undefined =>
  db.get<Report>(`${REPORTS} WHERE guid = lower(@guid)`, { guid });

/** One for each enclave in which the company has used the id, the oldest first. */
export function reportsByExternalId(db: HubDb, companyId: number | null, externalId: string): Report[] {
  return db.all<Report>(
    `${REPORTS} WHERE company_id = @companyId AND external_id = @externalId ORDER BY id`,
    {
      companyId,
      externalId,
    },
  );
}

export function bodyOf(db: HubDb, { id }: Report): { body: string; rawContent: string | null } {
  return db.one('SELECT body, raw_content AS rawContent FROM report_bodies WHERE report_id = @id', { id });
}

export interface ReportReference {
  readonly id: string;
  readonly external?: boolean;
  /** Chooses among reports that share a tracking id. */
  readonly enclaveGuid?: string | null;
  /** A tracking id is looked for in that enclave alone. Otherwise it may be where the report is to move. */
  readonly confined?: boolean;
}

/** The report that a request names, if the caller holds the permission on its enclave. */
export function findReport(
  db: HubDb,
  caller: Caller,
  reference: ReportReference,
  permission: Permission,
): Report {
  const report = locateReport(db, caller, reference, permission);
  if (!caller.can(permission, report.enclaveId)) {
    throw forbidden(`You have no ${permission.toUpperCase()} permission on the report's enclave.`);
  }
  if (permission === 'update') refuseSourceReport(report);
  return report;
}

/** As `findReport`, but the service answers 400 to an edit by someone who may only read. */
export function findReportToEdit(db: HubDb, caller: Caller, reference: ReportReference): Report {
  const report = locateReport(db, caller, reference, 'update');
  if (!caller.can('update', report.enclaveId) && caller.can('read', report.enclaveId)) {
    throw badRequest("You have no UPDATE permission on the report's enclave.");
  }
  return findReport(db, caller, { id: report.guid }, 'update');
}

function refuseSourceReport(report: Report): void {
  if (report.kind === 'source')
    throw forbidden('The report stands for an intelligence source, and cannot be changed.');
}

function locateReport(db: HubDb, caller: Caller, reference: ReportReference, permission: Permission): Report {
  const report = reference.external
    ? byTrackingId(db, caller, reference, permission)
    : reportByGuid(db, reference.id);
  if (!report) throw notFound(`There is no report ${quote(reference.id)}.`);
  return report;
}

function byTrackingId(
  db: HubDb,
  caller: Caller,
  { id, enclaveGuid, confined }: ReportReference,
  permission: Permission,
): Report | undefined {
  const all = reportsByExternalId(db, caller.user.companyId, id);
  if (confined && enclaveGuid) {
    const enclave = caller.enclave(enclaveGuid);
    return all.find((report) => report.enclaveId === enclave.id);
  }
  const guid = enclaveGuid?.toLowerCase();
  const named = caller.enclaves.find((enclave) => enclave.guid === guid);
  const exact = all.find((report) => report.enclaveId === named?.id);
  if (exact) return exact;
  const allowed = all.filter((report) => caller.can(permission, report.enclaveId));
  if (allowed.length > 1 && permission === 'update') {
    throw badRequest(
      `Reports in several enclaves have the tracking id ${quote(id)}. Use the report's own id.`,
    );
  }
  return allowed[0] ?? all[0];
}

/** The report that an upsert by tracking id replaces: the company's, in that one enclave. */
export function trackedReport(
  db: HubDb,
  caller: Caller,
  externalId: string,
  enclaveGuid: string,
): Report | undefined {
  const { id } = caller.enclave(enclaveGuid);
  const report = reportsByExternalId(db, caller.user.companyId, externalId).find(
    (each) => each.enclaveId === id,
  );
  return report && findReportToEdit(db, caller, { id: report.guid });
}
