import type { KnownEnclave } from '../../store/pull/enclaves.js';
import { NEEDS, type WorkLane } from '../../store/pull/facts.js';
import {
  findReports,
  type PulledReport,
  type ReportKey,
  reportsUpdatedIn,
  saveReports,
} from '../../store/pull/reports.js';
import { updatePullState } from '../../store/pull/state.js';
import type { Db } from '../../store/store.js';
import type { Malformed, Page, Report, ReportHeader, Window } from '../../upstream/service.js';
import { enclaveFilter, type Sync, warnOfMalformed } from '../sync.js';
import { suspect, toRead, unreadReport, withRecord } from './record.js';

/** What some calls showed of the report list. */
export interface Listed {
  readonly enclaves: readonly KnownEnclave[];
  readonly reports: readonly Report[];
  /** Reports that only a search showed, without their bodies. */
  readonly headers?: readonly ReportHeader[];
  readonly malformed: readonly Malformed[];
  /** It shows every report updated after `after`, up to and including `upTo`. */
  readonly complete: { readonly after: number; readonly upTo: number };
}

export interface ListPage extends Page<Report> {
  readonly full: boolean;
  /** Each record's `updated`, latest first. */
  readonly times: readonly number[];
}

/** One page of the report list. An empty one where reports are known to be is asked for a second time. */
export async function listPage(
  sync: Sync,
  enclaves: readonly KnownEnclave[],
  window: Partial<Pick<Window, 'from' | 'to'>>,
  expected: Listed['complete'],
): Promise<ListPage> {
  const list = (): Promise<Page<Report>> =>
    sync.service.listReports({ ...enclaveFilter(sync, enclaves), ...window });
  let page = await list();
  if (page.items.length + page.malformed.length === 0) {
    const known = await reportsUpdatedIn(sync.store.read, keysOf(enclaves), expected.after, expected.upTo);
    if (known.length > 0) page = await list();
  }
  await warnOfMalformed(sync, 'the report list', page.malformed);
  const records = [...page.items, ...page.malformed];
  const times = records.flatMap((record) => record.updated ?? []).sort((a, b) => b - a);
  return { ...page, times, full: times.length > 0 && page.hasNext };
}

/**
 * Queues what is new or changed in a listing, and doubts what it should have shown and did not. `thorough`
 * also doubts reports that turned out to be there after an earlier doubt. Returns how many were new, and changed.
 */
export async function takeListing(
  tx: Db,
  sync: Sync,
  listed: Listed,
  {
    lane,
    doubtLane = 'fresh',
    thorough = false,
  }: { lane: WorkLane; doubtLane?: WorkLane; thorough?: boolean },
): Promise<{ added: number; changed: number }> {
  const now = sync.clock.now();
  const { enclaves, reports, headers = [], malformed, complete } = listed;
  const shown = new Map<string, ReportHeader>([...headers, ...reports].map((record) => [record.id, record]));
  const covered = await reportsUpdatedIn(tx, keysOf(enclaves), complete.after, complete.upTo);
  const absent = new Set(covered.filter(({ id }) => !reports.some((report) => report.id === id)).map(nameOf));
  const ids = new Set([...shown.keys(), ...covered.map(({ id }) => id)]);
  const known = new Map((await findReports(tx, [...ids])).map((report) => [nameOf(report), report]));
  const saved = new Map<string, PulledReport>();
  const counts = { added: 0, changed: 0 };

  for (const record of shown.values()) {
    for (const { id, collection, horizon } of sync.active) {
      const name = nameOf({ id: record.id, collection: collection.key });
      const before = known.get(name);
      const inEnclave = record.enclaveIds.includes(id);
      // An index that lags may show an older version, and so may a service whose clock stepped back.
      if (before && (!inEnclave || record.updated < before.updated)) absent.add(name);
      if (!inEnclave || record.updated < (before?.updated ?? horizon ?? 0)) continue;
      let after = before ?? unreadReport(collection.key, record, lane, now);
      if (hasBody(record)) after = withRecord(after, record, 'list', lane, now);
      const isNews = !before || record.updated !== before.updated;
      const wantsDetail = !hasBody(record) || (sync.settings.reportUrls && record.externalUrl === undefined);
      if (isNews && wantsDetail) after = toRead(after, NEEDS.detail, lane, now);
      if (after !== before) saved.set(name, after);
      if (isNews) counts[before ? 'changed' : 'added']++;
    }
  }
  // A record that cannot be read still exists, and without its id it might be any of them.
  for (const name of malformed.some((record) => record.id === undefined) ? [] : absent) {
    const report = known.get(name);
    if (!report || saved.has(name) || report.missingSince !== null) continue;
    if (thorough || report.progress.falseAlarmAt === undefined)
      saved.set(name, suspect(report, doubtLane, now));
  }
  await saveReports(tx, [...saved.values()]);
  if (counts.added > 0)
    await updatePullState(
      tx,
      'backfill',
      (backfill) => backfill && { ...backfill, found: backfill.found + counts.added },
    );
  return counts;
}

function hasBody(record: ReportHeader): record is Report {
  return 'body' in record;
}

export function nameOf({ id, collection }: ReportKey): string {
  return `${collection} ${id}`;
}

function keysOf(enclaves: readonly KnownEnclave[]): number[] {
  return enclaves.map((enclave) => enclave.collection.key);
}
