import { type Bindings, type HubDb, within } from '../db/database.js';
import { type Position, type Slice, walkByTime } from '../db/walk.js';
import { Pace, Stride } from '../steps.js';
import type { StoredEntity } from './entities.js';
import { type IndicatorFilter, SEARCH_CAP, selection } from './filter.js';

/** How many ids a filter's own index gives at a time. */
const PROBE_PAGE = 20_000;
const BY_VALUE = `json_each(@values) f CROSS JOIN indicators i ON i.entity_id = f.value AND +i.enclave_id ${within('scope')}`;

export interface IndicatorRow extends StoredEntity {
  readonly rowId: number;
  readonly guid: string;
  readonly enclaveId: number;
  readonly created: number;
  readonly updated: number;
  readonly processedAt: number;
  readonly sortTime: number;
}

export async function searchIndicators(
  db: HubDb,
  filter: IndicatorFilter,
  slice: Slice,
): Promise<IndicatorRow[]> {
  const { column, ascending, scope } = filter;
  const selected = selection(db, filter, 'page');
  const { few } = selected;
  let ids: number[];
  if (few) {
    const sign = ascending ? 1 : -1;
    const compare = (a: Position, b: Position): number => sign * (a[0] - b[0] || a[1] - b[1]);
    const sql = `SELECT i.${column} AS time, i.id FROM ${BY_VALUE} WHERE ${selected.where}`;
    const positions: Position[] = [];
    for await (const rows of askAbout<{ time: number; id: number }>(db, sql, selected.bindings, few))
      for (const { time, id } of rows) positions.push([time, id]);
    const { after, offset = 0, limit } = slice;
    ids = positions
      .filter((position) => !after || compare(position, after) > 0)
      .sort(compare)
      .slice(offset, offset + limit)
      .map(([, id]) => id);
  } else
    ids = await walkByTime(
      db,
      { table: 'indicators', enclaves: scope, column, ascending, ...selected },
      slice,
    );
  // A row id may have been given to another enclave's indicator since an earlier step.
  return db.all<IndicatorRow>(
    `SELECT e.id, e.type, e.value, i.id AS rowId, i.guid, i.enclave_id AS enclaveId, i.created, i.updated,
       i.processed_at AS processedAt, i.${column} AS sortTime
     FROM json_each(@ids) page CROSS JOIN indicators i ON i.id = page.value AND +i.enclave_id ${within('scope')}
     CROSS JOIN entities e ON e.id = i.entity_id ORDER BY page.key`,
    { ids, scope },
  );
}

export async function countIndicators(db: HubDb, filter: IndicatorFilter): Promise<number> {
  const { column } = filter;
  const { few, probe, isMerged, where, bindings } = selection(db, filter, 'all');
  const pace = new Pace();
  let count = 0;
  if (!probe) {
    // A count needs no order, so the enclaves need not be merged.
    for (const enclave of filter.scope) {
      const walk = { table: 'indicators', enclaves: [enclave], column, where, bindings } as const;
      count += (await walkByTime(db, walk, { limit: SEARCH_CAP - count })).length;
      await pace.yieldIfDue();
    }
    return count;
  }
  const merged = `(SELECT f.value AS entity_id,
    (SELECT ${column === 'first_seen' ? 'min' : 'max'}(o.${column}) FROM indicators o
     WHERE o.entity_id = f.value AND +o.enclave_id ${within('scope')}) AS ${column} FROM json_each(@values) f) i`;
  const sql = `SELECT count(*) AS n FROM ${isMerged ? merged : BY_VALUE} WHERE ${where}`;
  const seen = new Set<number>();
  for (let offset = 0; ; offset += PROBE_PAGE) {
    const page =
      few ?? db.column<number>(`${probe} LIMIT ${PROBE_PAGE} OFFSET @offset`, { ...bindings, offset });
    const values = page.filter((id) => !seen.has(id) && seen.add(id));
    for await (const [row] of askAbout<{ n: number }>(db, sql, bindings, values)) {
      count += row?.n ?? 0;
      if (count >= SEARCH_CAP) return SEARCH_CAP;
    }
    if (few || page.length < PROBE_PAGE) return count;
    await pace.yieldIfDue();
  }
}

/** Runs a query on some of the values at a time, which it knows as `@values`. */
async function* askAbout<Row>(
  db: HubDb,
  sql: string,
  bindings: Bindings,
  ids: readonly number[],
): AsyncGenerator<Row[]> {
  const stride = new Stride();
  for (const left = [...ids]; left.length > 0; )
    yield stride.take((rows) => db.all<Row>(sql, { ...bindings, values: left.splice(0, rows) }));
}

export interface Presence {
  readonly enclaveId: number;
  readonly reports: number;
  readonly firstSeen: number;
  readonly lastSeen: number;
}

/** A value's record over several enclaves. Undefined when none holds it, as when it went since an earlier step. */
export function presenceOf(
  db: HubDb,
  entityId: number,
  scope: readonly number[],
): (Omit<Presence, 'enclaveId'> & { enclaveIds: number[] }) | undefined {
  const rows = db.all<Presence>(
    `SELECT enclave_id AS enclaveId, reports, first_seen AS firstSeen, last_seen AS lastSeen
     FROM indicators WHERE entity_id = @entityId AND +enclave_id ${within('scope')}`,
    { entityId, scope },
  );
  if (rows.length === 0) return undefined;
  return {
    enclaveIds: rows.map((row) => row.enclaveId),
    reports: rows.reduce((sum, row) => sum + row.reports, 0),
    firstSeen: Math.min(...rows.map((row) => row.firstSeen)),
    lastSeen: Math.max(...rows.map((row) => row.lastSeen)),
  };
}

/** An indicator's value, if the indicator is in one of these enclaves. */
export function indicatorByGuid(db: HubDb, guid: string, scope: readonly number[]): StoredEntity | undefined {
  return db.get<StoredEntity>(
    `SELECT e.id, e.type, e.value FROM indicators i CROSS JOIN entities e ON e.id = i.entity_id
     WHERE i.guid = lower(@guid) AND +i.enclave_id ${within('scope')}`,
    { guid, scope },
  );
}
