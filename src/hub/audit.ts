import type { HubDb } from './db/database.js';
import type { Report } from './reports/report.js';

const SLICE = 1000;

/** `by` is a user's e-mail address, or whoever ran a command. Inside a transaction, the entry is part of it. */
export function recordChange(db: HubDb, by: string, action: string, detail: object): void {
  const row = { at: db.clock.now(), action, by, detail: JSON.stringify(detail) };
  db.write(() =>
    db.run('INSERT INTO audit (at, action, actor, detail) VALUES (@at, @action, @by, @detail)', row),
  );
}

/** Does something to a report, and says so in the same transaction. The entry holds none of its text. */
export function audited(db: HubDb, by: string, action: `report-${string}`, change: () => Report): Report {
  return db.write(() => {
    const report = change();
    const [enclaveId] = db.column<string>('SELECT guid FROM enclaves WHERE id = @enclaveId', {
      enclaveId: report.enclaveId,
    });
    recordChange(db, by, action, { reportId: report.guid, enclaveId });
    return report;
  });
}

/** Oldest first. `since` is inclusive, and `until` is not. */
export function* readChanges(
  db: HubDb,
  { since = 0, until = Number.MAX_SAFE_INTEGER }: { since?: number; until?: number },
): Generator<object> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows: { id: number; at: number; action: string; actor: string; detail: string }[] = db.all(
      `SELECT * FROM audit WHERE id > @after AND at >= @since AND at < @until ORDER BY id LIMIT ${SLICE}`,
      { after, since, until },
    );
    for (const { at, action, actor, detail } of rows)
      yield { time: new Date(at).toISOString(), action, by: actor, ...JSON.parse(detail) };
    after = rows[SLICE - 1]?.id;
  }
}
