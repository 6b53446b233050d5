import { type HubDb, within } from '../db/database.js';
import { type Entity, entityKey } from '../extraction/entity.js';
import { weightOfValue } from '../steps.js';
import { addSupport, dropSupport } from './support.js';

export const SEVERITIES = ['BENIGN', 'LOW', 'MEDIUM', 'HIGH'] as const;
export const ATTRIBUTE_TYPES = ['THREAT_ACTOR', 'MALWARE', 'CARO_MALWARE', 'CVE', 'MITRE_TACTIC'] as const;

export interface TypedValue {
  readonly type: string;
  readonly value: string;
}

interface Details {
  /** The score in the source's own terms. */
  readonly score?: { readonly name: string; readonly value: string };
  readonly description?: string;
  readonly attributes?: readonly TypedValue[];
  readonly related?: readonly TypedValue[];
  readonly properties?: Readonly<Record<string, string>>;
  readonly validFrom?: number;
  readonly validUntil?: number;
  /** Where a direct submission says that the value came from. */
  readonly source?: string;
  readonly notes?: readonly string[];
}

/** What someone says about a value, beyond having seen it. */
export interface Statement extends Details {
  /** An index into SEVERITIES. */
  readonly severity?: number;
  readonly sightings?: number;
  readonly firstSeen?: number;
  readonly lastSeen?: number;
}

export interface StatedEntity extends Entity {
  readonly statement: Statement;
}

/** With neither a source nor a report, it is the enclave's direct submissions. */
export interface Origin {
  readonly enclaveId: number;
  readonly sourceId?: number;
  readonly reportId?: number;
}

export interface StoredStatement extends Details {
  readonly enclaveId: number;
  readonly severity: number | null;
  readonly sightings: number;
  readonly firstSeen: number;
  readonly lastSeen: number;
  /** These three are null unless an intelligence source made the statement. */
  readonly sourceKey: string | null;
  readonly sourceName: string | null;
  readonly sourceReport: string | null;
}

export const linkOf = (link: TypedValue): string => entityKey(link).toLowerCase();

/** What it costs to store a value with all that is said about it, in rows. */
export function weightOf(item: Entity & { statement?: Statement; tags?: readonly unknown[] }): number {
  const { attributes = [], related = [] } = item.statement ?? {};
  return [...attributes, ...related].reduce(
    (sum, link) => sum + weightOfValue(link),
    weightOfValue(item) + (item.tags?.length ?? 0),
  );
}

/** Replaces what this origin says about a value. Returns whether that changed anything. */
export function putStatement(db: HubDb, entityId: number, origin: Origin, statement: Statement): boolean {
  const { severity = null, sightings = origin.reportId ? 0 : 1, firstSeen, lastSeen, ...rest } = statement;
  const key = { entityId, enclaveId: origin.enclaveId, sourceId: origin.sourceId, reportId: origin.reportId };
  const old = db.get<{ id: number; first: number; last: number; state: string }>(
    `SELECT id, first_seen AS first, last_seen AS last, concat(severity, '|', sightings, '|', details) AS state
     FROM statements INDEXED BY statements_by_origin WHERE entity_id = @entityId AND enclave_id = @enclaveId
       AND source_id IS @sourceId AND report_id IS @reportId`,
    key,
  );
  const now = db.clock.now();
  // A date in the future would hide the value from every search that ends now.
  const last = Math.min(lastSeen ?? now, now);
  const first = Math.min(firstSeen ?? old?.first ?? last, last);
  const details = JSON.stringify(rest);
  if (
    old?.state === `${severity ?? ''}|${sightings}|${details}` &&
    old.first === first &&
    old.last === last
  ) {
    return false;
  }
  if (old) db.run('DELETE FROM statements WHERE id = @id', { id: old.id });
  const id = db.insert(
    `INSERT INTO statements (entity_id, enclave_id, source_id, report_id, severity, sightings, first_seen, last_seen, details)
     VALUES (@entityId, @enclaveId, @sourceId, @reportId, @severity, @sightings, @first, @last, @details)`,
    { ...key, severity, sightings, first, last, details },
  );
  for (const link of [...(rest.attributes ?? []), ...(rest.related ?? [])]) {
    db.run('INSERT OR IGNORE INTO statement_links VALUES (@id, @link)', { id, link: linkOf(link) });
  }
  addSupport(db, { entityId, enclaveId: origin.enclaveId }, { firstSeen: first, lastSeen: last, reports: 0 });
  return true;
}

export function removeStatements(
  db: HubDb,
  entityIds: readonly number[],
  source: { id: number; enclaveId: number },
): void {
  for (const entityId of entityIds) {
    const sql =
      'DELETE FROM statements WHERE entity_id = @entityId AND report_id IS NULL AND +source_id = @sourceId';
    if (db.run(sql, { entityId, sourceId: source.id }) > 0) {
      dropSupport(db, { entityId, enclaveId: source.enclaveId }, 0);
    }
  }
}

const OUTSIDE_REPORTS = `SELECT id FROM statements
  WHERE entity_id = @entityId AND report_id IS NULL AND +enclave_id ${within('scope')}`;

/** Any number of submissions may state a value. Each enclave's are read up to this size, the most severe first. */
const SUBMITTED_BYTES = 256 * 1024;
const OF_SUBMISSIONS = `SELECT id FROM (
    SELECT id, sum(octet_length(details) + 256) OVER (PARTITION BY enclave_id ORDER BY severity DESC, id DESC
      ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
    FROM statements WHERE entity_id = @entityId AND report_id IS NOT NULL AND +enclave_id ${within('scope')})
  WHERE coalesce(bytes_before, 0) < ${SUBMITTED_BYTES}`;

/** What the sources and direct submissions of these enclaves say about a value, the latest first. */
export function statementsAbout(
  db: HubDb,
  entityId: number,
  scope: readonly number[],
  { withSubmissions = false } = {},
): StoredStatement[] {
  const ids = withSubmissions ? `${OUTSIDE_REPORTS} UNION ALL ${OF_SUBMISSIONS}` : OUTSIDE_REPORTS;
  return db
    .all<StoredStatement & { details: string }>(
      `SELECT s.enclave_id AS enclaveId, s.severity, s.sightings, s.first_seen AS firstSeen, s.last_seen AS lastSeen,
         s.details, o.key AS sourceKey, o.name AS sourceName, o.report_guid AS sourceReport
       FROM (${ids}) chosen CROSS JOIN statements s ON s.id = chosen.id LEFT JOIN sources o ON o.id = s.source_id
       ORDER BY s.last_seen DESC, s.id DESC`,
      { entityId, scope },
    )
    .map(({ details, ...row }) => ({ ...(JSON.parse(details) as Details), ...row }));
}
