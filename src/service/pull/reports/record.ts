import { isDeepStrictEqual } from 'node:util';
import { NEEDS, type ReportFacts, type WorkLane } from '../../../store/facts/facts.js';
import type { PulledReport } from '../../../store/facts/reports.js';
import type { Report, ReportHeader } from '../../client/records.js';

const LANES: readonly WorkLane[] = ['fresh', 'backfill', 'audit'];

export function unreadReport(
  collection: number,
  { id, updated }: Pick<ReportHeader, 'id' | 'updated'>,
  lane: WorkLane,
  now: number,
): PulledReport {
  return {
    collection,
    id,
    updated,
    stage: 'read',
    lane,
    dueAt: now,
    needs: NEEDS.detail,
    missingSince: null,
    gone: false,
    tagsSeenAt: 0,
    progress: {},
    facts: undefined,
    draft: undefined,
  };
}

/** Queues more reading, no later and in no slower a lane than it was already queued. */
export function toRead(report: PulledReport, needs: number, lane: WorkLane, now: number): PulledReport {
  const queued = report.stage !== null;
  return {
    ...report,
    stage: 'read',
    needs: report.needs | needs,
    lane:
      queued && report.dueAt <= now && LANES.indexOf(report.lane) < LANES.indexOf(lane) ? report.lane : lane,
    dueAt: queued ? Math.min(report.dueAt, now) : now,
  };
}

/** A report that a listing left out. Its detail will say whether it is gone. */
export function suspect(report: PulledReport, lane: WorkLane, now: number): PulledReport {
  return report.missingSince === null
    ? { ...toRead(report, NEEDS.detail, lane, now), missingSince: now }
    : report;
}

/** Takes in the service's record of a report. Returns `known` itself when that says nothing new. */
export function withRecord(
  known: PulledReport,
  record: Report,
  from: 'list' | 'detail',
  lane: WorkLane,
  now: number,
): PulledReport {
  const before = known.draft ?? known.facts;
  const edited = !before || before.title !== record.title || before.body !== record.body;
  const sighted = before?.body !== record.body && !(before && known.progress.annotated);
  const text = {
    title: record.title,
    body: record.body,
    created: before?.created ?? record.created,
    seen: sighted ? record.updated : (before?.seen ?? record.updated),
    timeBegan: record.timeBegan,
    trackingId: record.externalTrackingId,
    url: from === 'list' ? (record.externalUrl ?? before?.url) : record.externalUrl,
  };
  const changed =
    !before ||
    Object.entries(text).some(
      ([field, value]) => !isDeepStrictEqual(before[field as keyof ReportFacts], value),
    );
  const touched = changed || record.updated !== known.updated;
  const doubted =
    known.missingSince !== null || (from === 'list' && known.progress.falseAlarmAt !== undefined);
  const asked = from === 'detail' || !before || known.missingSince !== null;
  if (!touched && !doubted && !asked) return known;

  const falseAlarmAt = from === 'detail' && doubted && !touched ? now : undefined;
  const needs = asked ? known.needs & ~NEEDS.detail : known.needs;
  const present: PulledReport = {
    ...known,
    updated: record.updated,
    missingSince: null,
    gone: false,
    needs,
    // A report whose removal was confirmed had left the queue, perhaps with work undone.
    stage: known.stage === 'score' ? 'score' : needs !== 0 || known.draft ? 'read' : null,
    progress: { ...known.progress, deniedAt: undefined, falseAlarmAt },
  };
  if (!touched) return present;

  // The list may leave a URL out, so only the detail can say that an edit removed one.
  const urlInDoubt = from === 'list' && text.url !== record.externalUrl;
  const draft = { tags: [], values: [], ...before, ...text };
  const progress = edited
    ? { ...present.progress, annotated: undefined, attempts: undefined, waitingSince: undefined }
    : // The service may have extracted the same text anew, which reconciliation then finds.
      { ...present.progress, ...(!changed && { unverified: true as const }) };
  const more = NEEDS.tags | (edited ? NEEDS.values : 0) | (urlInDoubt ? NEEDS.detail : 0);
  return toRead({ ...present, draft, progress }, more, lane, now);
}
