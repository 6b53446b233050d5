import { randomUUID } from 'node:crypto';
import type { HubDb } from '../db/database.js';
import { badRequest, quote } from '../errors.js';
import { enqueue } from './index-queue.js';
import { entityIdsOf, unlink } from './occurrences.js';
import { type Report, type ReportKind, reportById, reportsByExternalId } from './report.js';

export interface Draft {
  readonly kind: ReportKind;
  readonly title: string;
  readonly body: string;
  readonly rawContent?: string | null;
  readonly timeBegan?: number | null;
  readonly externalId?: string | null;
  readonly externalUrl?: string | null;
}

interface Home {
  readonly enclaveId: number;
  readonly companyId: number | null;
  readonly copiedFrom?: string;
}

export function createReport(db: HubDb, home: Home, draft: Draft): Report {
  return db.write(() => {
    refuseTakenId(db, home, draft.externalId);
    const now = db.clock.now();
    const id = db.insert(
      `INSERT INTO reports (guid, enclave_id, company_id, kind, created, edited, updated, time_began, copied_from,
         external_id, external_url, title)
       VALUES (@guid, @enclaveId, @companyId, @kind, @now, @now, @now, @timeBegan, @copiedFrom, @externalId,
         @externalUrl, @title)`,
      { ...columns(draft, now), ...home, copiedFrom: home.copiedFrom, guid: randomUUID() },
    );
    storeBody(db, id, draft);
    return reportById(db, id);
  });
}

/** Replaces the report's content. An incident time that the draft leaves out stays as it was. */
export function reviseReport(db: HubDb, report: Report, draft: Draft): Report {
  return db.write(() => {
    refuseTakenId(db, report, draft.externalId, report.id);
    db.run(
      `UPDATE reports SET kind = @kind, version = version + 1, edited = max(edited, @now), updated = max(updated, @now),
         time_began = @timeBegan, external_id = @externalId, external_url = @externalUrl, title = @title
       WHERE id = @id`,
      { ...columns(draft, db.clock.now()), timeBegan: draft.timeBegan ?? report.timeBegan, id: report.id },
    );
    storeBody(db, report.id, draft);
    return reportById(db, report.id);
  });
}

export function moveReport(db: HubDb, report: Report, enclaveId: number): Report {
  if (enclaveId === report.enclaveId) return report;
  return db.write(() => {
    refuseTakenId(db, { enclaveId, companyId: report.companyId }, report.externalId);
    // Now and not later, so that the old enclave's readers lose the values together with the report.
    unlink(db, report, entityIdsOf(db, report));
    const row = { id: report.id, enclaveId, now: db.clock.now() };
    db.run('UPDATE reports SET enclave_id = @enclaveId, updated = max(updated, @now) WHERE id = @id', row);
    db.run('UPDATE report_tags SET enclave_id = @enclaveId WHERE report_id = @id', row);
    enqueue(db, report.id, true);
    return reportById(db, report.id);
  });
}

export function deleteReport(db: HubDb, report: Report): Report {
  db.write(() => {
    unlink(db, report, entityIdsOf(db, report));
    db.run('DELETE FROM reports WHERE id = @id', { id: report.id });
  });
  return report;
}

function columns(draft: Draft, now: number): Record<string, unknown> {
  return {
    now,
    kind: draft.kind,
    title: draft.title,
    timeBegan: draft.timeBegan ?? now,
    externalId: draft.externalId || null,
    externalUrl: draft.externalUrl || null,
  };
}

function storeBody(db: HubDb, id: number, { kind, body, rawContent }: Draft): void {
  db.run('REPLACE INTO report_bodies VALUES (@id, @body, @rawContent)', { id, body, rawContent });
  if (kind !== 'source') enqueue(db, id, true);
}

function refuseTakenId(
  db: HubDb,
  home: Pick<Home, 'enclaveId' | 'companyId'>,
  externalId: string | null | undefined,
  ownId?: number,
): void {
  if (!externalId) return;
  const holders = reportsByExternalId(db, home.companyId, externalId);
  if (holders.some((other) => other.enclaveId === home.enclaveId && other.id !== ownId)) {
    throw badRequest(
      `A report with the externalTrackingId ${quote(externalId)} already exists in the enclave.`,
    );
  }
}
