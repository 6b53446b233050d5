import { sql } from 'kysely';
import { reportsWhere, saveReports } from '../facts/reports.js';
import type { Db, Store } from '../store.js';
import { readRecheck, writeRecheck } from '../transfer/recheck.js';
import { updatePullState } from './state.js';

const REPORTS_AT_ONCE = 500;

/** The other columns that hold a time on the bridge's clock on which something waits. */
const COLUMNS = [
  ['pulled_reports', 'missing_since'],
  ['pulled_values', 'due_at'],
  ['pulled_values', 'missing_since'],
  ['pulled_values', 'searched_at'],
  ['removal_tallies', 'since'],
  ['removal_tallies', 'held_since'],
] as const;

/** When the last of the queued reports is due, or 0. */
export async function latestDueTime(db: Db): Promise<number> {
  const { rows } = await sql<{ due_at: number | null }>`
    select max(due_at) as due_at from pulled_reports where stage is not null`.execute(db);
  return rows[0]?.due_at ?? 0;
}

/** Makes every wait end, and every doubt begin, no later than `now`. */
export async function capStoredTimes(store: Store, now: number): Promise<void> {
  while (await store.write((tx) => capQueuedReports(tx, now)));
  await store.write(async (tx) => {
    for (const [table, name] of COLUMNS) {
      const column = sql.ref(name);
      await sql`update ${sql.table(table)} set ${column} = ${now} where ${column} > ${now}`.execute(tx);
    }
    // An approval covers all that went missing up to its time, which must not include what goes missing next.
    await sql`update removal_tallies set approved_at = ${now - 1} where approved_at >= ${now}`.execute(tx);
    await capPositions(tx, now);
  });
}

/** Returns whether there were any. */
async function capQueuedReports(tx: Db, now: number): Promise<boolean> {
  const late = sql<boolean>`stage is not null and due_at > ${now}`;
  const reports = await reportsWhere(tx, late, sql`due_at`, REPORTS_AT_ONCE);
  await saveReports(
    tx,
    reports.map(({ progress: { waitingSince, followUp, ...progress }, ...report }) => ({
      ...report,
      dueAt: now,
      progress: {
        ...progress,
        waitingSince: waitingSince && Math.min(waitingSince, now),
        followUp: followUp && { ...followUp, at: now },
      },
    })),
  );
  return reports.length > 0;
}

async function capPositions(tx: Db, now: number): Promise<void> {
  const cap = (time: number): number => Math.min(time, now);
  await updatePullState(tx, 'walks', (walks) =>
    walks.map((walk) => ({ ...walk, notBefore: cap(walk.notBefore) })),
  );
  await updatePullState(tx, 'safelists', (last) => last && { ...last, readAllAt: cap(last.readAllAt) });
  await updatePullState(tx, 'indicatorSearch', (search) => ({
    ...search,
    complete: search.complete.map(cap),
    running: search.running && cap(search.running),
  }));
  const recheck = await readRecheck(tx);
  if (recheck) await writeRecheck(tx, { ...recheck, since: cap(recheck.since) });
}
