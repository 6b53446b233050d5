import { type HubDb, within } from '../db/database.js';
import { requireFewTags, type TagChanges } from '../indicators/tags.js';
import { enqueue } from './index-queue.js';
import type { Report } from './report.js';

export function tagsOfReport(db: HubDb, { id }: Report): string[] {
  return db.column<string>('SELECT name FROM report_tags WHERE report_id = @id ORDER BY name', { id });
}

/** With `moveUpdated`, a change counts as an update of the report, so that pollers learn of it. */
export function alterReportTags(db: HubDb, report: Report, changes: TagChanges, moveUpdated: boolean): void {
  const { added = [], removed = [] } = changes;
  const row = { id: report.id, enclaveId: report.enclaveId, added, removed, now: db.clock.now() };
  db.write(() => {
    requireFewTags(tagsOfReport(db, report), changes, 'A report');
    const changed =
      db.run('INSERT OR IGNORE INTO report_tags SELECT @id, value, @enclaveId FROM json_each(@added)', row) +
      db.run(`DELETE FROM report_tags WHERE report_id = @id AND name ${within('removed')}`, row);
    if (changed === 0 || !moveUpdated) return;
    db.run('UPDATE reports SET updated = max(updated, @now) WHERE id = @id', row);
    enqueue(db, report.id, false);
  });
}

export function timesApplied(db: HubDb, enclaveId: number, name: string): number {
  const sql = 'SELECT count(*) AS n FROM report_tags WHERE enclave_id = @enclaveId AND name = @name';
  return db.one<{ n: number }>(sql, { enclaveId, name }).n;
}

/** The tags of the latest hundred reports that hold a value in an enclave. */
export function inheritedTags(db: HubDb, entityId: number, enclaveId: number): string[] {
  return db.column<string>(
    `SELECT DISTINCT name FROM report_tags WHERE report_id IN (SELECT report_id FROM occurrences
       WHERE entity_id = @entityId AND enclave_id = @enclaveId ORDER BY seen DESC LIMIT 100) ORDER BY name`,
    { entityId, enclaveId },
  );
}
