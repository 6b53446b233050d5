import type { HubDb } from './db/database.js';

const AT_ONCE = 20_000;

/** What has changed after a position in the log. It names things, and holds nothing of what they now say. */
export interface Changes {
  readonly position: number;
  /** Whether the log no longer reaches back to the position asked for. */
  readonly hasGap: boolean;
  /** Whether an enclave or a safelist has changed. */
  readonly lists: boolean;
  /** `enclaveId` is null for one that is deleted. One that waits for extraction is named again after it. */
  readonly reports: readonly { id: string; enclaveId: string | null; updated: number | null }[];
  /** Those whose scores or tags have changed. */
  readonly values: readonly { type: string; value: string; enclaveId: string | null; isGone: 0 | 1 }[];
}

export function lastChange(db: HubDb): number {
  return db.column<number | null>('SELECT max(id) FROM changes')[0] ?? 0;
}

export function changesAfter(db: HubDb, after: number, upTo: number): Changes {
  const last = lastChange(db);
  const [first] = db.column<number | null>('SELECT min(id) FROM changes');
  const hasGap = after > last || after + 1 < (first ?? 0);
  const span = { after: hasGap ? last : after, upTo: hasGap ? last : Math.min(upTo, after + AT_ONCE) };
  const named = (kind: string): string =>
    `(SELECT DISTINCT subject, enclave_id FROM changes WHERE id > @after AND id <= @upTo AND kind = '${kind}') c`;
  return {
    position: span.upTo,
    hasGap,
    lists: !!db.get(`SELECT 1 FROM ${named('lists')}`, span),
    reports: db.all(
      `SELECT c.subject AS id, e.guid AS enclaveId, r.updated FROM ${named('report')}
       LEFT JOIN reports r ON r.guid = c.subject LEFT JOIN enclaves e ON e.id = r.enclave_id
       WHERE r.kind IS NOT 'source'`,
      span,
    ),
    values: db.all(
      `SELECT v.type, v.value, e.guid AS enclaveId, i.id IS NULL AS isGone FROM ${named('value')}
       CROSS JOIN entities v ON v.id = c.subject LEFT JOIN enclaves e ON e.id = c.enclave_id
       LEFT JOIN indicators i ON i.entity_id = c.subject AND i.enclave_id = c.enclave_id`,
      span,
    ),
  };
}
