import { sql } from 'kysely';
import type { Db } from '../store.js';
import { NEEDS } from './facts.js';
import { reportsWhere, saveReports } from './reports.js';

const ROWS = 500;

/** Queues a collection's reports and standalone values for redaction, or forgets what it gave, which would go stale. */
export async function requestRedaction(tx: Db, collection: number, redact: boolean): Promise<void> {
  if (redact) {
    await sql`
      update pulled_reports set needs = needs | ${sql.lit(NEEDS.redaction)}, stage = 'read', lane = 'fresh', due_at = 0
      where collection = ${collection} and gone = 0`.execute(tx);
    await sql`
      update pulled_values set due_at = 0, lane = 'fresh' where collection = ${collection} and standalone = 1`.execute(
      tx,
    );
    return;
  }
  for (let after: string | undefined = ''; after !== undefined; ) {
    const reports = await reportsWhere(tx, sql`id > ${after} and collection = ${collection}`, sql`id`, ROWS);
    const plain = reports.map((report) => ({
      ...report,
      facts: report.facts && { ...report.facts, redaction: undefined },
      draft: report.draft && { ...report.draft, redaction: undefined },
    }));
    await saveReports(tx, plain);
    after = reports.at(-1)?.id;
  }
}
