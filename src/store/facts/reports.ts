import { type RawBuilder, type Selectable, sql } from 'kysely';
import { oneOf, upsertRows } from '../batch.js';
import { bySize } from '../ledger/allowance.js';
import type { PulledReportRow } from '../schema/pull.js';
import type { Db } from '../store.js';
import { type Doubts, type ReportFacts, splitSubject, subjectOf, type WorkLane } from './facts.js';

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

type SizedKey = ReportKey & { readonly size: number };

export interface QueueHead {
  readonly stage: 'read' | 'score';
  readonly lane: WorkLane;
  readonly collections: readonly number[];
}

const REFRESHES_AT_ONCE = 200;

/** A report's text can take megabytes. Neither database reads it to say how many. */
const BYTES = sql<number>`coalesce(octet_length(facts), 0) + coalesce(octet_length(draft), 0)`;

/** The first reports that meet a condition: up to `limit`, and no more than fit in one batch. */
export async function reportsWhere(
  db: Db,
  condition: RawBuilder<unknown>,
  order: RawBuilder<unknown>,
  limit: number,
): Promise<PulledReport[]> {
  const { rows } = await sql<SizedKey>`
    select id, collection, ${BYTES} as size from pulled_reports where ${condition}
    order by ${order} limit ${limit}`.execute(db);
  const [first = []] = bySize(rows);
  return readReports(db, first);
}

export async function readReports(db: Db, keys: readonly ReportKey[]): Promise<PulledReport[]> {
  const found = new Map<string, PulledReport>();
  for (const collection of new Set(keys.map((key) => key.collection))) {
    const ids = keys.filter((key) => key.collection === collection).map(({ id }) => id);
    const query = db
      .selectFrom('pulled_reports')
      .selectAll()
      .where(oneOf(db, 'id', ids));
    for (const row of await query.where('collection', '=', collection).execute())
      found.set(`${collection} ${row.id}`, toReport(row));
  }
  return keys.flatMap(({ id, collection }) => found.get(`${collection} ${id}`) ?? []);
}

/** These reports in every enclave that has them, with the bytes that each is stored in. */
export function sizeReports(db: Db, ids: readonly string[]): Promise<SizedKey[]> {
  const query = db.selectFrom('pulled_reports').select(['id', 'collection', BYTES.as('size')]);
  return query.where(oneOf(db, 'id', ids)).execute();
}

/** Those of the ids that a listing has shown. */
export async function listedReportIds(db: Db, ids: readonly string[]): Promise<string[]> {
  const query = db
    .selectFrom('pulled_reports')
    .select('id')
    .where(oneOf(db, 'id', ids));
  return (await query.execute()).map((row) => row.id);
}

/** How many objects each of these reports stands for, and the bytes that it is stored in, by its subject. */
export async function reportWeights(
  db: Db,
  collection: number,
  ids: readonly string[],
): Promise<Map<string, { objects: number; bytes: number }>> {
  const query = db
    .selectFrom('pulled_reports')
    .select(['id', 'size as objects', BYTES.as('bytes')])
    .where(oneOf(db, 'id', ids));
  const rows = await query.where('collection', '=', collection).execute();
  return new Map(rows.map(({ id, ...weight }) => [subjectOf('report', id), weight]));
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
    select due_at from pulled_reports where ${inQueue(db, queue)} order by due_at limit 1`.execute(db);
  return rows[0]?.due_at;
}

/** Longest due first. Of those that fell due together, the most recently updated come first. */
export function dueReports(db: Db, queue: QueueHead, now: number, limit: number): Promise<PulledReport[]> {
  return reportsWhere(db, sql`${inQueue(db, queue)} and due_at <= ${now}`, sql`due_at, updated desc`, limit);
}

export async function countDueReports(db: Db, queue: QueueHead, now: number, limit: number): Promise<number> {
  const { rows } =
    await sql`select 1 from pulled_reports where ${inQueue(db, queue)} and due_at <= ${now} limit ${limit}`.execute(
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
  return sql`stage = ${stage} and lane = ${lane} and ${oneOf(db, 'collection', collections)}`;
}

/** The next reports in key order, for a pass over all of them. The pass has ended when there are none. */
export function reportsAfter(db: Db, after: ReportKey, limit: number): Promise<PulledReport[]> {
  return reportsWhere(
    db,
    sql`(id, collection) > (${after.id}, ${after.collection})`,
    sql`id, collection`,
    limit,
  );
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

/** As many as fit in one batch. */
export async function takeRefreshRequests(tx: Db): Promise<PulledReport[]> {
  const reports = await reportsWhere(tx, sql`refresh > 0`, sql`refresh`, REFRESHES_AT_ONCE);
  for (const { id, collection } of reports)
    await tx
      .updateTable('pulled_reports')
      .set({ refresh: 0 })
      .where('id', '=', id)
      .where('collection', '=', collection)
      .execute();
  return reports;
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
  const [report] = await readReports(db, [{ id: splitSubject(publication.subject).name, collection }]);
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
