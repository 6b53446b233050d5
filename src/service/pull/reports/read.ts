import { SECOND } from '../../../clock/duration.js';
import { subjectOf, type WorkLane } from '../../../store/facts/facts.js';
import {
  dueReports,
  type PulledReport,
  reportsDueAt,
  saveReports,
  sizeReports,
} from '../../../store/facts/reports.js';
import { BATCH_BYTES } from '../../../store/ledger/allowance.js';
import { findOwnWrites } from '../../../store/outbox/own-writes.js';
import { markDirty } from '../../../store/publications/dirty.js';
import type { Db } from '../../../store/store.js';
import { loadSuppressions } from '../../../store/suppressions/load.js';
import { CALLS_PER_REPORT } from '../../../store/sync/status.js';
import { failedAs, UpstreamError } from '../../client/error.js';
import { readableNow } from '../enclaves/job.js';
import { inParallel } from '../in-parallel.js';
import { activeKeys, bringForward, type Job, type Sync, warn } from '../sync.js';
import { nameOf } from './listed.js';
import { Reading } from './reading.js';
import { suspect, unreadReport, withRecord } from './record.js';

const REPORTS_PER_STEP = 100;
/** These go first and alone, so that few calls are spent on finding out which routes the service lacks. */
const SCOUTS = 2;
/** Under a rate limit a step ends after this long, so that the recurring checks stay on time. */
const STEP_TIME = 20 * SECOND;

/** Reads the details, values and tags of a lane's queued reports. */
export function readJob(sync: Sync, lane: WorkLane): Job {
  const { store, clock, allowance } = sync;
  return {
    name: `${lane}-reports`,
    lane,
    dueAt: () => reportsDueAt(store.read, { stage: 'read', lane, collections: activeKeys(sync) }),
    async step(): Promise<void> {
      const startedAt = clock.now();
      const limit = Math.max(
        1,
        Math.min(REPORTS_PER_STEP, Math.floor(allowance.calls(lane, startedAt) / CALLS_PER_REPORT)),
      );
      const due = await dueReports(
        store.read,
        { stage: 'read', lane, collections: activeKeys(sync) },
        startedAt,
        limit,
      );
      const foreign = await foreignAmong(store.read, due);
      const readings: Reading[] = [];
      const read = async (report: PulledReport): Promise<void> => {
        const enclave = sync.active.find(({ collection }) => collection.key === report.collection);
        if (!enclave) return;
        const reading = new Reading(sync, enclave, report);
        readings.push(reading);
        await reading.run(foreign.has(report)).catch((error: unknown) => setBack(sync, reading, error));
      };
      try {
        // A report that only a search showed has no known size until its detail is read.
        const fetched = (): number =>
          readings.reduce((sum, { record }) => sum + (record?.body.length ?? 0), 0);
        const hasRoom = (): boolean => clock.now() - startedAt < STEP_TIME && fetched() < BATCH_BYTES;
        for (const report of due.slice(0, SCOUTS)) await read(report);
        if (hasRoom()) await inParallel(due.slice(SCOUTS), read, hasRoom);
        await confirmRemovals(sync, readings);
      } finally {
        await store.write(async (tx) => {
          await saveReports(
            tx,
            readings.map((reading) => reading.report),
          );
          const tightened = readings.flatMap(({ tightened, report: { collection, id } }) =>
            tightened ? { collection, subject: subjectOf('report', id) } : [],
          );
          await markDirty(tx, tightened, 'upstream');
          await followMoves(tx, sync, readings);
          await noticeWhitelisting(tx, readings);
        });
      }
    },
  };
}

/** Those that the bridge did not write. Delivery records a report before it sends it, so none can turn out to be later. */
async function foreignAmong(db: Db, reports: readonly PulledReport[]): Promise<Set<PulledReport>> {
  const foreign = new Set<PulledReport>();
  for (const collection of new Set(reports.map((report) => report.collection))) {
    const texts = reports.flatMap((report) => {
      const text = report.collection === collection && (report.draft ?? report.facts);
      return text ? { ...text, id: report.id, report } : [];
    });
    const own = await findOwnWrites(db, collection, texts);
    for (const { id, report } of texts) if (!own.has(id)) foreign.add(report);
  }
  return foreign;
}

/** Trouble with one report sets that report back, so it cannot block the rest. Trouble with the service ends the step. */
async function setBack(sync: Sync, reading: Reading, error: unknown): Promise<void> {
  if (failedAs(error, 'rate-limited', 'aborted', 'login')) throw error;
  reading.retryLater();
  const { report } = reading;
  const attempts = report.progress.attempts ?? 0;
  if (failedAs(error, 'not-found', 'forbidden') && attempts === (report.facts ? 1 : 3))
    reading.report = suspect(report, 'fresh', sync.clock.now());
  if (attempts >= 4 || failedAs(error, 'unsupported', 'refused')) {
    const outcome = report.facts ? 'changes to it are' : 'it is';
    const message = `Report ${report.id} cannot be read in full, so ${outcome} not published: ${(error as Error).message}`;
    await warn(sync, 'unreadable-report', report.id, message);
  }
  if (!(error instanceof UpstreamError) || error.reason === 'unavailable') throw error;
}

/** Losing an enclave makes its reports look deleted, so a denial counts only while the enclave is readable. */
async function confirmRemovals(sync: Sync, readings: readonly Reading[]): Promise<void> {
  const denied = readings.filter((reading) => reading.denied);
  if (denied.length === 0) return;
  const readable = await readableNow(sync);
  for (const reading of denied) {
    const { report } = reading;
    reading.report = readable.has(report.collection)
      ? { ...report, stage: null, gone: true }
      : { ...report, progress: { ...report.progress, deniedAt: undefined } };
  }
}

/** A move may leave `updated` alone, and then no listing of recent reports shows it in its new enclave. */
async function followMoves(tx: Db, sync: Sync, readings: readonly Reading[]): Promise<void> {
  const records = readings.flatMap((reading) => reading.record ?? []);
  const stored = await sizeReports(
    tx,
    records.map(({ id }) => id),
  );
  const known = new Set(stored.map(nameOf));
  const now = sync.clock.now();
  const arrivals = new Map<string, PulledReport>();
  for (const record of records) {
    for (const { id, collection } of sync.active) {
      const report = unreadReport(collection.key, record, 'fresh', now);
      if (record.enclaveIds.includes(id) && !known.has(nameOf(report)))
        arrivals.set(nameOf(report), withRecord(report, record, 'detail', 'fresh', now));
    }
  }
  await saveReports(tx, [...arrivals.values()]);
}

/** Reads the whitelist before the reports are published, when they show that it has grown. */
async function noticeWhitelisting(tx: Db, readings: readonly Reading[]): Promise<void> {
  const keys = readings.flatMap((reading) => reading.report.progress.whitelisted ?? []);
  if (keys.length === 0) return;
  const suppressions = await loadSuppressions(tx);
  if (keys.some((key) => !suppressions.covering(key))) await bringForward(tx, 'safelists');
}
