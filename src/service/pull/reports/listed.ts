import type { KnownEnclave } from '../../../store/facts/enclaves.js';
import { NEEDS, type WorkLane } from '../../../store/facts/facts.js';
import {
  type PulledReport,
  type ReportKey,
  readReports,
  reportsUpdatedIn,
  saveReports,
  sizeReports,
} from '../../../store/facts/reports.js';
import { bySize } from '../../../store/ledger/allowance.js';
import type { Db } from '../../../store/store.js';
import { updatePullState } from '../../../store/sync/state.js';
import type { Malformed, Page, Report, ReportHeader } from '../../client/records.js';
import type { Window } from '../../client/service.js';
import { enclaveFilter, horizonOf, type Sync, warnOfMalformed } from '../sync.js';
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

interface Queueing {
  readonly lane: WorkLane;
  readonly doubtLane?: WorkLane;
  /** Whether to doubt also the reports that turned out to be there after an earlier doubt. */
  readonly thorough?: boolean;
}

/**
 * Queues what is new or changed in a listing, and doubts what it should have shown and did not. Large reports take
 * several transactions. `finish` runs in the last, and is told whether any report was new or changed.
 */
export async function takeListing(
  sync: Sync,
  listed: Listed,
  queueing: Queueing,
  finish: (tx: Db, news: boolean) => Promise<void>,
): Promise<void> {
  const { enclaves, reports, headers = [], complete } = listed;
  const { store } = sync;
  const shown = new Map<string, ReportHeader>([...headers, ...reports].map((record) => [record.id, record]));
  const covered = await reportsUpdatedIn(store.read, keysOf(enclaves), complete.after, complete.upTo);
  const whole = new Set(reports.map(({ id }) => id));
  const absent = new Set(covered.filter(({ id }) => !whole.has(id)).map(nameOf));

  const bytes = new Map([...covered, ...headers].map(({ id }) => [id, 0]));
  for (const { id, body } of reports) bytes.set(id, body.length);
  for (const { id, size } of await sizeReports(store.read, [...bytes.keys()]))
    bytes.set(id, (bytes.get(id) ?? 0) + size);
  const runs = [...bySize([...bytes].map(([id, size]) => ({ id, size })))];
  let news = false;
  do {
    const ids = runs.shift()?.map(({ id }) => id) ?? [];
    await store.write(async (tx) => {
      const known = await readReports(tx, await sizeReports(tx, ids));
      const records = ids.flatMap((id) => shown.get(id) ?? []);
      news =
        (await queueReports(tx, sync, { known, records, absent, malformed: listed.malformed }, queueing)) ||
        news;
      if (runs.length === 0) await finish(tx, news);
    });
  } while (runs.length > 0);
}

/** Returns whether any was new or changed. `absent` names the stored reports that the listing left out. */
async function queueReports(
  tx: Db,
  sync: Sync,
  run: { known: PulledReport[]; records: ReportHeader[]; absent: Set<string> } & Pick<Listed, 'malformed'>,
  { lane, doubtLane = 'fresh', thorough = false }: Queueing,
): Promise<boolean> {
  const now = sync.clock.now();
  const { records, absent, malformed } = run;
  const known = new Map(run.known.map((report) => [nameOf(report), report]));
  const saved = new Map<string, PulledReport>();
  const counts = { added: 0, changed: 0 };

  for (const record of records) {
    for (const enclave of sync.active) {
      const { id, collection } = enclave;
      const name = nameOf({ id: record.id, collection: collection.key });
      const before = known.get(name);
      const inEnclave = record.enclaveIds.includes(id);
      // An index that lags may show an older version, and so may a service whose clock stepped back.
      if (before && (!inEnclave || record.updated < before.updated)) absent.add(name);
      if (!inEnclave || record.updated < (before?.updated ?? horizonOf(sync, enclave))) continue;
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
  for (const [name, report] of malformed.some((record) => record.id === undefined) ? [] : known) {
    if (!absent.has(name) || saved.has(name) || report.missingSince !== null) continue;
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
  return counts.added + counts.changed > 0;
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
