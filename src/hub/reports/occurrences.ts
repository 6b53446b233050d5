import { type HubDb, within } from '../db/database.js';
import type { Entity, EntityType } from '../extraction/entity.js';
import { internEntities, type StoredEntity } from '../indicators/entities.js';
import { markRescored } from '../indicators/rescoring.js';
import { putStatement, type Statement } from '../indicators/statements.js';
import { addSupport, dropSupport } from '../indicators/support.js';
import { alterIndicatorTags } from '../indicators/tags.js';
import { onWhitelist } from '../safelists/entries.js';
import type { Report } from './report.js';

/** A value in a report, with what a structured submission says about it. */
export interface Finding extends Entity {
  readonly statement?: Statement;
  readonly tags?: readonly string[];
}

export function entityIdsOf(db: HubDb, { id }: Report): number[] {
  return db.column<number>('SELECT entity_id FROM occurrences WHERE report_id = @id', { id });
}

/** Records values as being in the report, and returns their ids. Doing it twice changes nothing. */
export function link(db: HubDb, report: Report, findings: readonly Finding[]): number[] {
  const { id: reportId, enclaveId, edited: seen } = report;
  const restated: number[] = [];
  const ids = internEntities(db, findings).map(({ id: entityId, statement, tags }) => {
    const row = { reportId, entityId, enclaveId, seen };
    const isNew = db.run(
      'INSERT OR IGNORE INTO occurrences VALUES (@reportId, @entityId, @enclaveId, @seen)',
      row,
    );
    if (!isNew) {
      db.run(
        'UPDATE occurrences SET seen = @seen WHERE report_id = @reportId AND entity_id = @entityId',
        row,
      );
    }
    if ((!isNew && dropStatement(db, row)) || statement) restated.push(entityId);
    addSupport(db, { entityId, enclaveId }, { firstSeen: seen, lastSeen: seen, reports: isNew ? 1 : 0 });
    if (statement) putStatement(db, entityId, { enclaveId, reportId }, { ...statement, lastSeen: seen });
    if (tags?.length) alterIndicatorTags(db, entityId, enclaveId, { added: tags });
    return entityId;
  });
  markRescored(db, enclaveId, restated);
  return ids;
}

export function unlink(db: HubDb, { id: reportId, enclaveId }: Report, entityIds: readonly number[]): void {
  const restated: number[] = [];
  for (const entityId of entityIds) {
    const key = { reportId, entityId };
    if (dropStatement(db, key)) restated.push(entityId);
    if (db.run('DELETE FROM occurrences WHERE report_id = @reportId AND entity_id = @entityId', key) > 0) {
      dropSupport(db, { entityId, enclaveId }, 1);
    }
  }
  markRescored(db, enclaveId, restated);
}

function dropStatement(db: HubDb, key: { reportId: number; entityId: number }): boolean {
  return db.run('DELETE FROM statements WHERE report_id = @reportId AND entity_id = @entityId', key) > 0;
}

interface ValueQuery {
  readonly companyId: number;
  readonly types: readonly EntityType[];
  readonly hideWhitelisted: boolean;
  readonly limit: number;
  readonly offset: number;
}

export function valuesOf(
  db: HubDb,
  reportId: number,
  query: ValueQuery,
): (StoredEntity & { whitelisted: 0 | 1 })[] {
  // Sorted by value: the order of ids would show which values other enclaves had met first.
  return db.all(
    `SELECT e.id, e.type, e.value, ${onWhitelist} AS whitelisted
     FROM occurrences o CROSS JOIN entities e ON e.id = o.entity_id
     WHERE o.report_id = @reportId AND e.type ${within('types')} AND NOT (@hideWhitelisted AND whitelisted)
     ORDER BY e.type, e.value LIMIT @limit OFFSET @offset`,
    { ...query, reportId },
  );
}
