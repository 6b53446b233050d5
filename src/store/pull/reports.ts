import { type Selectable, sql } from 'kysely';
import { oneOf, upsertRows } from '../batch.js';
import type { Db } from '../store.js';
import { type Doubts, type ReportFacts, splitSubject, subjectOf, type WorkLane } from './facts.js';
import type { PulledReportRow } from './schema.js';

export interface ReportProgress {
  /** When the reading under way began to wait for the service. */
  readonly waitingSince?: number;
  readonly attempts?: number;
  readonly doubts?: Doubts;
  /** When the service first said outright that the enclave no longer has it. */
  readonly deniedAt?: number;
  /** When a listing left it out and the service turned out to have it still. */
  readonly falseAlarmAt?: number;
  /** When and at whose cost `needs` is to be read, once the reading under way is published. */
  readonly followUp?: { readonly at: number; readonly lane: WorkLane };
  /** Its values were read so soon after a change that extraction may not have caught up. */
  readonly unverified?: boolean;
  /** The keys of the values that the reading under way found marked as whitelisted. */
  readonly whitelisted?: readonly string[];
  /** The next change of text is the bridge's own annotation, and so no sighting. */
  readonly annotated?: boolean;
}

/** One report in one enclave. The columns are described in schema.ts. */
export interface PulledReport {
  readonly collection: number;
  readonly id: string;
  readonly updated: number;
  readonly stage: PulledReportRow['stage'];
  readonly lane: WorkLane;
  readonly dueAt: number;
  readonly needs: number;
  readonly missingSince: number | null;
  readonly gone: boolean;
  readonly tagsSeenAt: number;
  readonly progress: ReportProgress;
  readonly facts: ReportFacts | undefined;
  readonly draft: ReportFacts | undefined;
}

export interface ReportKey {
  readonly id: string;
  readonly collection: number;
}

export interface QueueHead {
  readonly stage: 'read' | 'score';
  readonly lane: WorkLane;
  readonly collections: readonly number[];
}

/** These reports, in every enclave that has them. */
export async function findReports(db: Db, ids: readonly string[]): Promise<PulledReport[]> {
  const rows = await db
    .selectFrom('pulled_reports')
    .selectAll()
    .where(oneOf(db, 'id', ids))
    .execute();
  return rows.map(toReport);
}

/** How many objects each of these reports stands for, by its subject. */
export async function reportSizes(
  db: Db,
  collection: number,
  ids: readonly string[],
): Promise<Map<string, number>> {
  const query = db
    .selectFrom('pulled_reports')
    .select(['id', 'size'])
    .where(oneOf(db, 'id', ids));
  const rows = await query.where('collection', '=', collection).execute();
  return new Map(rows.map((row) => [subjectOf('report', row.id), row.size]));
}

export async function saveReports(tx: Db, reports: readonly PulledReport[]): Promise<void> {
  const rows = reports.map((report) => ({
    collection: report.collection,
    id: report.id,
    updated: report.updated,
    size: !report.facts || report.facts.own?.kind === 'echo' ? 0 : 1 + report.facts.values.length,
    stage: report.stage,
    lane: report.lane,
    due_at: report.dueAt,
    needs: report.needs,
    missing_since: report.missingSince,
    gone: Number(report.gone),
    tags_seen_at: report.tagsSeenAt,
    progress: JSON.stringify(report.progress),
    facts: report.facts ? JSON.stringify(report.facts) : null,
    draft: report.draft ? JSON.stringify(report.draft) : null,
  }));
  await upsertRows(tx, 'pulled_reports', ['id', 'collection'], rows);
}

/** The reports last updated after `after`, up to and including `upTo`, less those already missed. */
export async function reportsUpdatedIn(
  db: Db,
  collections: readonly number[],
  after: number,
  upTo: number,
): Promise<ReportKey[]> {
  const rows = await db
    .selectFrom('pulled_reports')
    .select(['id', 'collection'])
    .where('updated', '>', after)
    .where('updated', '<=', upTo)
    .where('missing_since', 'is', null)
    .execute();
  return rows.filter((row) => collections.includes(row.collection));
}

/** The latest `updated` that is not after `upTo`. */
export async function latestUpdate(db: Db, upTo: number): Promise<number | undefined> {
  const query = db.selectFrom('pulled_reports').select('updated').where('updated', '<=', upTo);
  return (await query.orderBy('updated', 'desc').limit(1).executeTakeFirst())?.updated;
}

export async function earliestUpdate(db: Db): Promise<number | undefined> {
  const query = db.selectFrom('pulled_reports').select('updated');
  return (await query.orderBy('updated').limit(1).executeTakeFirst())?.updated;
}

/** When the queue's first report is due. */
export async function reportsDueAt(db: Db, queue: QueueHead): Promise<number | undefined> {
  const { rows } = await sql<{ due_at: number }>`
    select due_at from ${inQueue(db, queue)} order by due_at limit 1`.execute(db);
  return rows[0]?.due_at;
}

/** Longest due first. Of those that fell due together, the most recently updated come first. */
export async function dueReports(
  db: Db,
  queue: QueueHead,
  now: number,
  limit: number,
): Promise<PulledReport[]> {
  const { rows } = await sql<Selectable<PulledReportRow>>`
    select * from ${inQueue(db, queue)} and due_at <= ${now} order by due_at, updated desc limit ${limit}`.execute(
    db,
  );
  return rows.map(toReport);
}

export async function countDueReports(db: Db, queue: QueueHead, now: number, limit: number): Promise<number> {
  const { rows } = await sql`select 1 from ${inQueue(db, queue)} and due_at <= ${now} limit ${limit}`.execute(
    db,
  );
  return rows.length;
}

/** The reports that a listing showed and that have not been read to the end once, up to `limit`. */
export async function countUnreadReports(db: Db, limit: number): Promise<number> {
  const { rows } = await sql<{ count: number }>`
    select count(*) as count from (
      select 1 from pulled_reports where stage in ('read', 'score') and facts is null limit ${limit}
    ) unread`.execute(db);
  return rows[0]?.count ?? 0;
}

/** Whether a report of an enclave that is being read waits for its turn, as opposed to a later retry. */
export async function hasReadingToDo(db: Db, now: number): Promise<boolean> {
  const { rows } = await sql`
    select 1 from pulled_reports where stage in ('read', 'score') and (stage = 'score' or due_at <= ${now})
      and collection in (select key from collections where exposed = 1 and upstream_read = 1)
    limit 1`.execute(db);
  return rows.length > 0;
}

function inQueue(db: Db, { stage, lane, collections }: QueueHead): ReturnType<typeof sql> {
  return sql`pulled_reports where stage = ${stage} and lane = ${lane} and ${oneOf(db, 'collection', collections)}`;
}

/** The next reports in key order, for a pass over all of them. */
export async function reportsAfter(db: Db, after: ReportKey, limit: number): Promise<PulledReport[]> {
  const rows = await db
    .selectFrom('pulled_reports')
    .selectAll()
    .where(sql<boolean>`(id, collection) > (${after.id}, ${after.collection})`)
    .orderBy('id')
    .orderBy('collection')
    .limit(limit)
    .execute();
  return rows.map(toReport);
}

export async function hasReports(db: Db, collection: number): Promise<boolean> {
  const query = db.selectFrom('pulled_reports').select('id').where('collection', '=', collection);
  return (await query.limit(1).executeTakeFirst()) !== undefined;
}

/** Asks the engine to read a report again soon, after the bridge itself changed it upstream. */
export async function requestRefresh(tx: Db, reportId: string): Promise<void> {
  await tx.updateTable('pulled_reports').set({ refresh: 1 }).where('id', '=', reportId).execute();
}

export async function hasRefreshRequests(db: Db): Promise<boolean> {
  const query = db.selectFrom('pulled_reports').select('id').where(sql<boolean>`refresh > 0`);
  return (await query.limit(1).executeTakeFirst()) !== undefined;
}

export async function takeRefreshRequests(tx: Db): Promise<PulledReport[]> {
  const query = tx.updateTable('pulled_reports').set({ refresh: 0 }).where(sql<boolean>`refresh > 0`);
  return (await query.returningAll().execute()).map(toReport);
}

export interface PublishedReport extends ReportFacts {
  readonly reportId: string;
  readonly updated: number;
  /** Whether it is served with other text than `title` and `body`, which are the service's own. */
  readonly redacted: boolean;
}

/** The service's record behind a live report that the bridge published. */
export async function publishedReport(
  db: Db,
  collection: number,
  stixId: string,
): Promise<PublishedReport | undefined> {
  const publication = await db
    .selectFrom('publications')
    .select('subject')
    .where(sql<boolean>`type = 'report'`)
    .where('collection', '=', collection)
    .where('id', '=', stixId)
    .executeTakeFirst();
  if (!publication) return undefined;
  const reports = await findReports(db, [splitSubject(publication.subject).name]);
  const report = reports.find((found) => found.collection === collection);
  if (!report?.facts) return undefined;
  const { title, body, redaction } = report.facts;
  const redacted = redaction !== undefined && (redaction.title !== title || redaction.body !== body);
  return { ...report.facts, reportId: report.id, updated: report.updated, redacted };
}

function toReport(row: Selectable<PulledReportRow>): PulledReport {
  return {
    collection: row.collection,
    id: row.id,
    updated: row.updated,
    stage: row.stage,
    lane: row.lane,
    dueAt: row.due_at,
    needs: row.needs,
    missingSince: row.missing_since,
    gone: row.gone === 1,
    tagsSeenAt: row.tags_seen_at,
    progress: JSON.parse(row.progress),
    facts: row.facts === null ? undefined : JSON.parse(row.facts),
    draft: row.draft === null ? undefined : JSON.parse(row.draft),
  };
}
