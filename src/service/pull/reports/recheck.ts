import { NEEDS } from '../../../store/facts/facts.js';
import {
  countDueReports,
  type PulledReport,
  readReports,
  reportsAfter,
  saveReports,
  sizeReports,
} from '../../../store/facts/reports.js';
import { bySize } from '../../../store/ledger/allowance.js';
import { readPullState, writePullState } from '../../../store/sync/state.js';
import { valueKey } from '../../../values/key.js';
import { Suppressions } from '../../../values/suppressions.js';
import type { Submission } from '../../client/records.js';
import { activeKeys, isAhead, type Job, type Sync } from '../sync.js';
import { plainText } from './reading.js';
import { toRead } from './record.js';

const REPORTS_PER_STEP = 200;
/** What may be an address or a block, and so lie inside a CIDR entry. */
const ADDRESSES = /\b(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-f]{1,4}(?::[\da-f]{0,4}){2,7})(?:\/\d{1,3})?/g;

/** The submission search shows the tags of a hundred reports in one call. Any difference is read from the report itself. */
export async function takeSubmissions(sync: Sync, submissions: readonly Submission[]): Promise<void> {
  const now = sync.clock.now();
  const tagsById = new Map(submissions.map(({ id, tags }) => [id, tags]));
  for (const batch of bySize(await sizeReports(sync.store.read, [...tagsById.keys()])))
    await sync.store.write(async (tx) => {
      const reports = (await readReports(tx, batch)).flatMap((report) => {
        const tags = tagsById.get(report.id);
        if (!tags || !isAudited(report)) return [];
        const same = spelling(tags) === spelling((report.draft ?? report.facts)?.tags ?? []);
        return same ? { ...report, tagsSeenAt: now } : toRead(report, NEEDS.tags, 'fresh', now);
      });
      await saveReports(tx, reports);
    });
}

/** Reconciliation's pass over every report: queues the readings that no listing could stand in for. */
export function auditJob(sync: Sync): Job {
  const { store, clock } = sync;
  return {
    name: 'report-audit',
    lane: 'audit',
    async dueAt(state): Promise<number | undefined> {
      if (!state.reportAudit) return undefined;
      if (state.scans.some((scan) => scan.feed === 'submission-search' && scan.lane === 'audit'))
        return undefined;
      const queue = { stage: 'read', lane: 'audit', collections: activeKeys(sync) } as const;
      return (await countDueReports(store.read, queue, clock.now(), 1)) === 0 ? 0 : undefined;
    },
    step: () =>
      store.write(async (tx) => {
        const audit = await readPullState(tx, 'reportAudit');
        if (!audit) return;
        const reports = await reportsAfter(tx, audit, REPORTS_PER_STEP);
        const lifted = new Suppressions(audit.unblocked.map((entry) => ({ origin: 'whitelist', entry })));
        const queued = reports.filter(isAudited).flatMap((report) => {
          const enclave = sync.active.find(({ collection }) => collection.key === report.collection);
          const tagsAreFresh = report.tagsSeenAt >= audit.startedAt && report.tagsSeenAt <= clock.now();
          const tags = tagsAreFresh ? 0 : NEEDS.tags;
          if (report.draft) return enclave && tags ? toRead(report, tags, report.lane, clock.now()) : [];
          const needs =
            tags |
            (isAhead(sync, report.updated) ? NEEDS.detail : 0) |
            (report.progress.unverified || lacksAny(report, audit.unblocked, lifted) ? NEEDS.values : 0) |
            (enclave?.collection.settings.redact ? NEEDS.redaction : 0);
          return enclave && needs !== 0 ? toRead(report, needs, 'audit', clock.now()) : [];
        });
        await saveReports(tx, queued);
        const last = reports.at(-1);
        await writePullState(
          tx,
          'reportAudit',
          last ? { ...audit, id: last.id, collection: last.collection } : null,
        );
      }),
  };
}

/** A reading that is past its tags counts: it may be held up for long, and the marking change meanwhile. */
function isAudited({ facts, draft, needs, missingSince }: PulledReport): boolean {
  const known = draft ?? facts;
  if (!known || known.own?.kind === 'echo' || missingSince !== null) return false;
  return !draft || (needs & NEEDS.tags) === 0;
}

/** A service may leave whitelisted values out of a report's list. They have to be fetched once they are allowed. */
function lacksAny({ facts }: PulledReport, keys: readonly string[], blocks: Suppressions): boolean {
  if (!facts || keys.length === 0) return false;
  const text = plainText(facts);
  const covered = (text.match(ADDRESSES) ?? []).map(valueKey).filter((key) => blocks.covering(key));
  return [...keys.filter((key) => text.includes(key)), ...covered].some(
    (key) => !facts.values.some((value) => value.key === key),
  );
}

function spelling(tags: readonly string[]): string {
  return JSON.stringify([...new Set(tags.map((tag) => tag.toLowerCase()))].sort());
}
