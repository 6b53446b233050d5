import { readUpstreamValue } from '../../../mapping/values/value.js';
import { type HeldValue, subjectOf, type WorkLane } from '../../../store/facts/facts.js';
import { dueReports, type PulledReport, reportsDueAt, saveReports } from '../../../store/facts/reports.js';
import { findValues, type PulledValue } from '../../../store/facts/values.js';
import { markDirty } from '../../../store/publications/dirty.js';
import type { Db } from '../../../store/store.js';
import { loadSuppressions } from '../../../store/suppressions/load.js';
import { clearWarnings } from '../../../store/sync/warnings.js';
import { failedAs } from '../../client/error.js';
import { activeKeys, type Job, type Sync, warn } from '../sync.js';
import { byName, enrich, nameOfValue, storeValues, unaskedValue, VALUES_PER_CALL } from '../values/enrich.js';

const REPORTS_PER_STEP = 128;
const VALUES_PER_STEP = 2500;

/** The last stage of a reading: fetches the scores of its values in batches, then hands it to the publisher. */
export function scoreJob(sync: Sync, lane: WorkLane): Job {
  const { store, clock, settings } = sync;
  let failures = 0;
  return {
    name: `${lane}-scores`,
    // The calls already spent on a report bring nothing until it is scored.
    lane: 'fresh',
    async dueAt(state): Promise<number | undefined> {
      const dueAt = await reportsDueAt(store.read, { stage: 'score', lane, collections: activeKeys(sync) });
      // A whitelisted value must not go out because the whitelist was not read yet.
      return dueAt !== undefined && state.safelists ? dueAt : undefined;
    },
    async step(): Promise<void> {
      const queue = { stage: 'score', lane, collections: activeKeys(sync) } as const;
      const limit = Math.max(1, REPORTS_PER_STEP >> Math.min(2 * failures, 8));
      const reports = affordable(sync, await dueReports(store.read, queue, clock.now(), limit));
      try {
        await score(sync, await lessWhitelisted(store.read, reports));
        failures = 0;
      } catch (error) {
        if (failedAs(error, 'rate-limited', 'aborted', 'login')) throw error;
        // One value may be what the service chokes on: these go to the back, and the batches shrink.
        failures++;
        const dueAt = clock.now() + settings.syncInterval;
        await store.write((tx) =>
          saveReports(
            tx,
            reports.map((report) => ({ ...report, dueAt })),
          ),
        );
        throw error;
      }
    },
  };
}

function affordable({ allowance, clock }: Sync, reports: readonly PulledReport[]): PulledReport[] {
  let room = Math.min(VALUES_PER_STEP, allowance.calls('fresh', clock.now()) * VALUES_PER_CALL);
  return reports.filter((report, at) => {
    room -= report.draft?.values.length ?? 0;
    return at === 0 || room >= 0;
  });
}

/**
 * Leaves out the values that the service marks as whitelisted and that no mirrored entry accounts for, as when
 * the whitelist cannot be read. No entry will show when they are allowed again, so reconciliation asks.
 */
async function lessWhitelisted(db: Db, reports: PulledReport[]): Promise<PulledReport[]> {
  if (!reports.some((report) => report.progress.whitelisted)) return reports;
  const suppressions = await loadSuppressions(db);
  return reports.map((report) => {
    const { draft, progress } = report;
    const unlisted = new Set(progress.whitelisted?.filter((key) => !suppressions.covering(key)));
    if (!draft || unlisted.size === 0) return report;
    const values = draft.values.filter(({ key }) => !unlisted.has(key));
    return { ...report, draft: { ...draft, values }, progress: { ...progress, unverified: true } };
  });
}

async function score(sync: Sync, reports: readonly PulledReport[]): Promise<void> {
  const { store, mappings } = sync;
  const keys = new Set(reports.flatMap((report) => report.draft?.values.map(({ key }) => key) ?? []));
  const known = byName(await findValues(store.read, [...keys]));
  const toAsk = new Map<string, PulledValue>();
  const toNote = new Map<string, PulledValue>();
  const unmapped: { held: HeldValue; reason: 'unknown-type' | 'malformed-value' }[] = [];

  for (const { collection, draft, facts, lane } of reports) {
    // A new report is often what brings a new score with it.
    const isNews = lane === 'fresh' && draft?.body !== facts?.body;
    for (const held of draft?.values ?? []) {
      const name = nameOfValue({ collection, key: held.key });
      const before = known.get(name);
      if (!before || isNews) {
        const read = readUpstreamValue(mappings, held.type, held.value);
        if (read.kind === 'entity') continue;
        if (read.kind === 'unknown') unmapped.push({ held, reason: read.reason });
      }
      if (!before) toAsk.set(name, unaskedValue(collection, held, true));
      else if (!before.facts.verdicts || (isNews && !sync.justScored.has(name)))
        toAsk.set(name, asReported(before));
      else if (!before.facts.reported) toNote.set(name, asReported(before));
    }
  }
  const asked = await enrich(sync, [...toAsk.values()], withOneNewReport(reports));
  const noted = [...toNote].flatMap(([name, value]) => (toAsk.has(name) ? [] : value));

  await store.write(async (tx) => {
    await storeValues(tx, [...asked, ...noted], known);
    await saveReports(tx, reports.map(committed));
    const changed = reports.filter(({ draft, facts }) => JSON.stringify(draft) !== JSON.stringify(facts));
    await markDirty(
      tx,
      changed.map(({ collection, id }) => ({ collection, subject: subjectOf('report', id) })),
      'upstream',
    );
    const whole = reports.filter((report) => report.progress.waitingSince === undefined).map(({ id }) => id);
    await clearWarnings(tx, ['slow-extraction', 'unreadable-report'], whole);
  });
  for (const name of toAsk.keys()) sync.justScored.add(name);
  await warnOfUnmapped(sync, unmapped);
}

/**
 * A report that arrives alone would pay a fourth call for the tags of its values, which have had little time
 * to get any. The searches and reconciliation bring those.
 */
function withOneNewReport(reports: readonly PulledReport[]): number[] {
  const isAlone = (report: PulledReport): boolean =>
    reports.every((other) => other === report || other.collection !== report.collection);
  return reports
    .filter((report) => report.lane === 'fresh' && isAlone(report))
    .map(({ collection }) => collection);
}

function asReported(value: PulledValue): PulledValue {
  return { ...value, facts: { ...value.facts, reported: true } };
}

function committed(report: PulledReport): PulledReport {
  const { followUp, whitelisted, ...progress } = report.progress;
  return {
    ...report,
    facts: report.draft ?? report.facts,
    draft: undefined,
    progress,
    stage: report.needs === 0 ? null : 'read',
    lane: followUp?.lane ?? report.lane,
    dueAt: followUp?.at ?? report.dueAt,
  };
}

export async function warnOfUnmapped(
  sync: Sync,
  unmapped: readonly { held: HeldValue; reason: 'unknown-type' | 'malformed-value' }[],
): Promise<void> {
  const groups = new Map<string, { count: number } & (typeof unmapped)[number]>();
  for (const value of unmapped) {
    const name = `${value.reason} ${value.held.type}`;
    groups.set(name, { ...value, count: (groups.get(name)?.count ?? 0) + 1 });
  }
  for (const { held, reason, count } of groups.values()) {
    const message =
      reason === 'unknown-type'
        ? `The indicator type table does not list the type ${held.type}, so its values are not published.`
        : `Some values that the service types as ${held.type} do not have that form, and are not published.`;
    await warn(sync, reason, held.type, message, count);
  }
}
