import { DAY } from '../../clock/duration.js';
import type { HubDb } from '../db/database.js';
import { INDICATOR_ENTITY_TYPES } from '../extraction/entity.js';
import type { StoredEntity } from '../indicators/entities.js';
import { Pace } from '../steps.js';
import { valuesOf } from './occurrences.js';
import { reportInScope } from './report.js';

const RELATED_LOOKBACK = 90 * DAY;

interface Holding {
  readonly reportId: number;
  readonly seen: number;
}

interface Subject {
  readonly entityIds: readonly number[];
  readonly scope: readonly number[];
}

/** Reports that hold any of the values, most recently edited first. Each value's index is read for `limit` rows. */
async function holders(
  db: HubDb,
  { entityIds, scope }: Subject,
  limit: number,
  since: number,
  after?: Holding,
): Promise<Holding[]> {
  const { seen = Number.MAX_SAFE_INTEGER, reportId = 0 } = after ?? {};
  const merged = new Map<number, Holding>();
  const pace = new Pace();
  for (const entityId of new Set(entityIds)) {
    await pace.yieldIfDue();
    const rows = db.all<Holding>(
      `SELECT o.report_id AS reportId, o.seen FROM json_each(@scope) s
       CROSS JOIN occurrences o INDEXED BY occurrences_by_entity ON o.entity_id = @entityId AND o.enclave_id = s.value
       WHERE o.seen BETWEEN @since AND @seen AND (o.seen < @seen OR o.report_id < @reportId)
       ORDER BY o.seen DESC, o.report_id DESC LIMIT @limit`,
      { entityId, scope, since, seen, reportId, limit },
    );
    for (const row of rows) merged.set(row.reportId, row);
  }
  return [...merged.values()].sort((a, b) => b.seen - a.seen || b.reportId - a.reportId).slice(0, limit);
}

export async function correlatedReportIds(db: HubDb, subject: Subject, limit: number): Promise<number[]> {
  return (await holders(db, subject, limit, 0)).map((holding) => holding.reportId);
}

/** A slice of the other values that share a recent report with the given ones, from the newest report on. */
export async function relatedValues(
  db: HubDb,
  subject: Subject,
  companyId: number,
  { limit, offset }: { limit: number; offset: number },
): Promise<StoredEntity[]> {
  const since = db.clock.now() - RELATED_LOOKBACK;
  const query = { companyId, types: INDICATOR_ENTITY_TYPES, hideWhitelisted: true, limit: -1, offset: 0 };
  const seen = new Set(subject.entityIds);
  const related: StoredEntity[] = [];
  const pace = new Pace();
  let toSkip = offset;
  for (let batch = await holders(db, subject, 20, since); batch.length > 0; ) {
    for (const { reportId } of batch) {
      await pace.yieldIfDue();
      if (!reportInScope(db, reportId, subject.scope)) continue;
      for (const entity of valuesOf(db, reportId, query)) {
        if (seen.has(entity.id)) continue;
        seen.add(entity.id);
        if (toSkip-- <= 0 && related.push(entity) === limit) return related;
      }
    }
    batch = await holders(db, subject, 20, since, batch.at(-1));
  }
  return related;
}
