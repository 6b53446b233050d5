import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { HubDb } from '../db/database.js';
import { weightOf } from '../indicators/statements.js';
import { batchesOf } from '../steps.js';
import { findValues } from './findings.js';
import { type IndexJob, isQueueLong, nextJob } from './index-queue.js';
import { entityIdsOf, link, unlink } from './occurrences.js';
import { bodyOf, type Report, reportById } from './report.js';

const CHUNK_LENGTH = 32_768;
/** Chunks overlap by this much, so that no term falls between two. */
export const LONGEST_SEARCH_TERM = 1000;

/** Works off the index queue in short steps: a report's values, then its searchable text. */
export class Indexer {
  #running: Promise<void> | undefined;
  #paused = false;
  readonly #waiting: (() => void)[] = [];

  constructor(
    private readonly db: HubDb,
    private readonly logger: Logger,
  ) {}

  /** Starts on whatever is queued. Resolves when nothing is left that can be done now. */
  wake(): Promise<void> {
    if (this.#paused) return Promise.resolve();
    this.#running ??= this.#drain();
    return this.#running;
  }

  /**
   * Resolves when the queue is short. Writers wait for it, since a report is stored much faster than it is
   * indexed, and one user's flood would otherwise keep everyone's values waiting for hours.
   */
  async catchUp(): Promise<void> {
    while (this.#running && isQueueLong(this.db))
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  /** Resolves once the step in progress is over. What is unfinished stays queued. */
  async pause(): Promise<void> {
    this.#paused = true;
    await this.#running;
  }

  resume(): Promise<void> {
    this.#paused = false;
    return this.wake();
  }

  async #drain(): Promise<void> {
    try {
      for (;;) {
        await nextTurn();
        const job = this.#paused ? undefined : nextJob(this.db);
        if (!job) break;
        await this.#index(job).catch((error: unknown) => {
          this.logger.error({ err: error }, 'The hub could not index a report, and will try again');
          const sql = 'UPDATE index_queue SET failed_at = @now WHERE ticket = @ticket';
          this.db.run(sql, { ticket: job.ticket, now: this.db.clock.now() });
        });
        this.#release();
      }
    } catch (error) {
      this.logger.error({ err: error }, 'The hub cannot use its index queue, and will try again');
    } finally {
      this.#running = undefined;
      this.#release();
    }
  }

  #release(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  async #index({ ticket, reportId, needsExtraction }: IndexJob): Promise<void> {
    const { db } = this;
    const report = reportById(db, reportId);
    const { body } = bodyOf(db, report);
    const findings = needsExtraction ? await findValues(db, { kind: report.kind, body }) : undefined;

    function* work(): Generator<void> {
      if (findings) {
        const gone = new Set(entityIdsOf(db, report));
        let steps = 0;
        for (const batch of batchesOf(findings, weightOf)) {
          if (steps++ > 0) yield;
          for (const id of link(db, report, batch)) gone.delete(id);
        }
        for (const batch of batchesOf([...gone], () => 1)) {
          yield;
          unlink(db, report, batch);
        }
        db.run('UPDATE index_queue SET needs_extraction = 0 WHERE ticket = @ticket', { ticket });
      }
      yield* indexText(db, report, `${report.title}\n${body}`);
      db.run('DELETE FROM index_queue WHERE ticket = @ticket', { ticket });
    }

    const steps = work();
    const isCurrent = (): boolean => !!db.get('SELECT 1 FROM index_queue WHERE ticket = @ticket', { ticket });
    while (!this.#paused && db.writeLazily(() => isCurrent() && !steps.next().done)) await nextTurn();
  }
}

export function chunksOf(text: string): string[] {
  return Array.from({ length: Math.ceil(text.length / CHUNK_LENGTH) }, (_, index) =>
    text.slice(index * CHUNK_LENGTH, (index + 1) * CHUNK_LENGTH + LONGEST_SEARCH_TERM),
  );
}

function* indexText(db: HubDb, { id, updated }: Report, text: string): Generator<void> {
  db.run('DELETE FROM text_chunks WHERE report_id = @id', { id });
  for (const [index, chunk] of chunksOf(text).entries()) {
    if (index > 0) yield;
    // The key needs more bits than a JavaScript number has, so it never leaves SQLite.
    db.run(
      `INSERT INTO text_chunks (key, report_id) SELECT coalesce(max(key) + 1, @updated << 20), @id
       FROM text_chunks WHERE key >= @updated << 20 AND key < (@updated + 1) << 20`,
      { id, updated },
    );
    db.run(
      'INSERT INTO report_text (rowid, text) SELECT max(key), @text FROM text_chunks WHERE report_id = @id',
      {
        id,
        text: chunk.replaceAll('\0', ' '),
      },
    );
  }
}
