import { MINUTE } from '../../clock/duration.js';
import type { HubDb } from '../db/database.js';
import { notFound } from '../errors.js';
import type { Report } from './report.js';

export const SUBMISSION_STATUSES = [
  'SUBMISSION_PROCESSING',
  'SUBMISSION_SUCCESS',
  'SUBMISSION_FAILURE',
] as const;

const LONG_QUEUE = { jobs: 50, bytes: 8 * 2 ** 20 };

export interface IndexJob {
  readonly ticket: number;
  readonly reportId: number;
  readonly needsExtraction: 0 | 1;
}

/** Call in the transaction that changes the report, so that no crash can leave it unindexed. */
export function enqueue(db: HubDb, reportId: number, needsExtraction: boolean): void {
  db.run(
    `REPLACE INTO index_queue (report_id, needs_extraction) VALUES
       (@reportId, @needsExtraction OR EXISTS (SELECT 1 FROM index_queue WHERE report_id = @reportId AND needs_extraction))`,
    { reportId, needsExtraction },
  );
}

/** A job that failed rests for a minute, so it holds up no other. */
export function nextJob(db: HubDb): IndexJob | undefined {
  return db.get<IndexJob>(
    `SELECT ticket, report_id AS reportId, needs_extraction AS needsExtraction FROM index_queue
     WHERE failed_at IS NULL OR abs(@now - failed_at) >= ${MINUTE} ORDER BY ticket LIMIT 1`,
    { now: db.clock.now() },
  );
}

export function isQueueLong(db: HubDb): boolean {
  const { jobs, bytes } = db.one<{ jobs: number; bytes: number }>(
    `SELECT count(*) AS jobs, total(octet_length(b.body)) AS bytes
     FROM (SELECT report_id FROM index_queue WHERE failed_at IS NULL LIMIT ${LONG_QUEUE.jobs}) q
     CROSS JOIN report_bodies b ON b.report_id = q.report_id`,
  );
  return jobs >= LONG_QUEUE.jobs || bytes >= LONG_QUEUE.bytes;
}

export function statusOf(db: HubDb, { id }: Report): (typeof SUBMISSION_STATUSES)[number] {
  const job = db.get<{ failedAt: number | null }>(
    'SELECT failed_at AS failedAt FROM index_queue WHERE report_id = @id AND needs_extraction',
    { id },
  );
  if (!job) return 'SUBMISSION_SUCCESS';
  return job.failedAt === null ? 'SUBMISSION_PROCESSING' : 'SUBMISSION_FAILURE';
}

/** A partial or outdated list of values would be taken for the truth, so there is none until the job is done. */
export function requireProcessed(db: HubDb, report: Report): void {
  if (statusOf(db, report) !== 'SUBMISSION_SUCCESS') {
    throw notFound('The report has not been processed yet. Try again shortly.');
  }
}
