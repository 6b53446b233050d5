import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { oneOf, storable } from '../batch.js';
import { subjectOf } from '../facts/facts.js';
import type { Subject } from '../publications/dirty.js';
import type { Db } from '../store.js';

/** An upstream report that delivery wrote. */
export interface OwnWrite {
  /** The partner's report or grouping; undefined for a batch. */
  readonly stixId: string | undefined;
  /** The strictest rank that it was sent with; 0 when it was unmarked. */
  readonly tlp: number;
  /** Whether its text is none that the bridge ever sent. */
  readonly edited: boolean;
  /** False while its text or tags are still being written. */
  readonly settled: boolean;
  /** Whether it was pushed to come back as the bridge's own. */
  readonly republished: boolean;
  readonly valueKeys: readonly string[];
}

interface Text {
  readonly title: string;
  readonly body: string;
}

/** Ignores white space and control characters, which a service may tidy. Digests are stored. */
export function textDigest({ title, body }: Text): string {
  const tidy = (text: string): string => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return createHash('sha256')
    .update(`${tidy(title)}\n${tidy(body)}`)
    .digest('base64url')
    .slice(0, 22);
}

/** Those of an enclave's reports that the bridge itself wrote there, by report id. */
export async function findOwnWrites(
  db: Db,
  collection: number,
  reports: readonly (Text & { readonly id: string; readonly trackingId?: string | undefined })[],
): Promise<Map<string, OwnWrite>> {
  const found = new Map<string, OwnWrite>();
  if (reports.length === 0) return found;
  const trackingIds = reports.flatMap(({ trackingId }) => (trackingId ? [storable(trackingId)] : []));
  const reportIds = reports.map((report) => report.id);
  const rows = await db
    .selectFrom('outbox_parts as part')
    .innerJoin('outbox', 'outbox.key', 'part.outbox')
    .select(['part.tracking_id', 'report_id', 'digests', 'settled', 'value_keys'])
    .select(['subject', 'tlp_rank', 'republished'])
    .where('collection', '=', collection)
    .where((row) => row.or([oneOf(db, 'part.tracking_id', trackingIds), oneOf(db, 'report_id', reportIds)]))
    .execute();
  const byReport = new Map(rows.map((row) => [row.report_id, row]));
  const byTrackingId = new Map(rows.map((row) => [row.tracking_id, row]));
  for (const report of reports) {
    const row = byReport.get(report.id) ?? byTrackingId.get(report.trackingId ?? '');
    if (!row) continue;
    found.set(report.id, {
      stixId: row.subject || undefined,
      tlp: row.tlp_rank ?? 0,
      edited: !JSON.parse(row.digests).includes(textDigest(report)),
      settled: row.settled === 1,
      republished: row.republished === 1,
      valueKeys: JSON.parse(row.value_keys),
    });
  }
  return found;
}

/** The account that each of these upstream reports was written for, by report id. */
export async function ownersOfReports(db: Db, reportIds: readonly string[]): Promise<Map<string, string>> {
  if (reportIds.length === 0) return new Map();
  const rows = await db
    .selectFrom('outbox_parts as part')
    .innerJoin('outbox', 'outbox.key', 'part.outbox')
    .select(['report_id', 'owner'])
    .where(oneOf(db, 'report_id', reportIds))
    .execute();
  return new Map(rows.map((row) => [row.report_id ?? '', row.owner]));
}

export async function reportsWrittenFor(db: Db, account: string): Promise<Subject[]> {
  const rows = await db
    .selectFrom('outbox_parts as part')
    .innerJoin('outbox', 'outbox.key', 'part.outbox')
    .select(['collection', 'report_id'])
    .where('owner', '=', account)
    .execute();
  return rows.flatMap(({ collection, report_id: id }) =>
    id ? { collection, subject: subjectOf('report', id) } : [],
  );
}

/**
 * For those of these values that an enclave holds only through reports that the bridge wrote there, one of the accounts
 * that it wrote them for, by `${collection} ${key}`.
 */
export async function republishedFor(db: Db, keys: readonly string[]): Promise<Map<string, string>> {
  if (keys.length === 0) return new Map();
  const subjects = new Map(keys.map((key) => [subjectOf('indicator', key), key]));
  const { rows } = await sql<{ collection: number; subject: string; owner: string }>`
    select held.collection, held.subject, min(owner) as owner from collections cross join sightings as held
    left join outbox_parts as part on part.report_id = substr(holder, ${sql.lit(subjectOf('report', '').length + 1)}) left join outbox on outbox.key = part.outbox
    where exists (select 1 from outbox where collection = collections.key and republished = 1)
      and held.collection = collections.key and ${oneOf(db, 'held.subject', [...subjects.keys()])}
    group by held.collection, held.subject having count(owner) = count(*)`.execute(db);
  return new Map(
    rows.map(({ collection, subject, owner }) => [`${collection} ${subjects.get(subject)}`, owner]),
  );
}
