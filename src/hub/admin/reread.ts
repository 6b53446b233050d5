import { type HubDb, within } from '../db/database.js';
import { notFound, quote } from '../errors.js';
import { type Entity, entityKey } from '../extraction/entity.js';
import { findValues } from '../reports/findings.js';
import { enqueue } from '../reports/index-queue.js';
import { link, unlink } from '../reports/occurrences.js';
import { bodyOf, type Report, reportByGuid } from '../reports/report.js';
import { findEnclave } from './enclaves.js';

export interface Rereading {
  readonly reportId: string;
  readonly title: string;
  readonly added: readonly Entity[];
  readonly removed: readonly Entity[];
}

/** Extracts stored reports' values anew: those named, or else all of an enclave or the hub. Gives those that differ. */
export async function rereadReports(
  db: HubDb,
  ids: readonly string[],
  { enclave, dryRun }: { enclave?: string; dryRun?: boolean },
): Promise<{ read: number; changed: Rereading[] }> {
  const missing = ids.find((id) => !reportByGuid(db, id));
  if (missing !== undefined) throw notFound(`There is no report ${quote(missing)}.`);
  const guids = db.column<string>(
    `SELECT guid FROM reports WHERE kind IN ('text', 'events', 'intelligence')
       AND (@all OR guid ${within('ids')}) AND coalesce(enclave_id = @enclaveId, 1) ORDER BY id`,
    {
      all: ids.length === 0,
      ids: ids.map((id) => id.toLowerCase()),
      enclaveId: enclave === undefined ? null : findEnclave(db, enclave).id,
    },
  );
  const changed: Rereading[] = [];
  for (const guid of guids) {
    const report = reportByGuid(db, guid);
    const rereading = report && (await reread(db, report, dryRun));
    if (rereading) changed.push(rereading);
  }
  return { read: guids.length, changed };
}

async function reread(db: HubDb, report: Report, dryRun = false): Promise<Rereading | undefined> {
  const found = await findValues(db, { kind: report.kind, body: bodyOf(db, report).body });
  return db.write(() => {
    // One that was edited or moved meanwhile is read by the indexer.
    const now = reportByGuid(db, report.guid);
    if (now?.version !== report.version || now.enclaveId !== report.enclaveId) return undefined;
    const held = db.all<Entity & { id: number }>(
      'SELECT e.id, e.type, e.value FROM occurrences o CROSS JOIN entities e ON e.id = o.entity_id WHERE o.report_id = @id',
      { id: report.id },
    );
    const [had, has] = [new Set(held.map(entityKey)), new Set(found.map(entityKey))];
    const added = found.filter((entity) => !had.has(entityKey(entity)));
    const removed = held.filter((entity) => !has.has(entityKey(entity)));
    if (added.length + removed.length === 0) return undefined;
    if (!dryRun) {
      link(db, report, added);
      unlink(
        db,
        report,
        removed.map(({ id }) => id),
      );
      // So that pollers look again. `edited` stays, since nobody has seen the values anew.
      db.run('UPDATE reports SET updated = max(updated + 1, @now) WHERE id = @id', {
        id: report.id,
        now: db.clock.now(),
      });
      enqueue(db, report.id, false);
    }
    return {
      reportId: report.guid,
      title: report.title,
      added,
      removed: removed.map(({ type, value }) => ({ type, value })),
    };
  });
}
