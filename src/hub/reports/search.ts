import { fewIds, type HubDb, within } from '../db/database.js';
import { folded, textQuery } from '../db/text-query.js';
import { type Slice, walkByTime } from '../db/walk.js';
import { Pace } from '../steps.js';
import { chunksOf } from './indexer.js';
import { type Report, reportInScope } from './report.js';

export interface ReportFilter {
  readonly scope: readonly number[];
  /** The column that the window bounds and the results are sorted on, newest first. */
  readonly column: 'updated' | 'created';
  readonly from: number;
  readonly to: number;
  readonly term?: string;
  readonly allTags?: readonly string[];
  readonly anyTags?: readonly string[];
  readonly noTags?: readonly string[];
}

/** The latest time that fits in a text chunk's key. */
const LAST_KEYED_TIME = 2 ** 42;

/** The row ids of the matching reports, newest first. */
export async function matchReports(db: HubDb, filter: ReportFilter, slice: Slice): Promise<number[]> {
  const { column, term } = filter;
  const { limit, offset = 0, after: [to = filter.to, rowId = Number.MAX_SAFE_INTEGER] = [] } = slice;
  const where = conditions(filter);
  const bindings = { ...filter, to, rowId, limit, offset };
  const few = term
    ? await matchingText(db, { ...bindings, term }, where, offset + limit)
    : fewTagged(db, filter);
  const isTagged = filter.allTags?.length || filter.anyTags?.length || filter.noTags?.length;
  if (!few && isTagged)
    return walkByTime(db, { table: 'reports', enclaves: filter.scope, column, where, bindings }, slice);
  const start = few
    ? `json_each(@few) f CROSS JOIN reports r ON r.id = f.value AND +r.enclave_id ${within('scope')}`
    : `json_each(@scope) s CROSS JOIN reports r INDEXED BY reports_by_${column} ON r.enclave_id = s.value`;
  return db.column<number>(
    `SELECT r.id FROM ${start} WHERE ${where} ORDER BY r.${column} DESC, r.id DESC LIMIT @limit OFFSET @offset`,
    { ...bindings, few },
  );
}

export async function searchReports(db: HubDb, filter: ReportFilter, slice: Slice): Promise<Report[]> {
  return (await matchReports(db, filter, slice)).flatMap((id) => reportInScope(db, id, filter.scope) ?? []);
}

function conditions({ column, allTags, anyTags, noTags }: ReportFilter): string {
  const tagged = 'SELECT 1 FROM report_tags t WHERE t.report_id = r.id AND';
  const all = [
    `r.${column} BETWEEN @from AND @to`,
    `(r.${column} < @to OR r.id < @rowId)`,
    "r.kind <> 'source'",
  ];
  if (allTags?.length) {
    all.push(
      `NOT EXISTS (SELECT 1 FROM json_each(@allTags) a WHERE NOT EXISTS (${tagged} t.name = a.value))`,
    );
  }
  // With the plus, SQLite reads the report's own tags, and does not look up each of a long list.
  if (anyTags?.length) all.push(`(${tagged} +t.name ${within('anyTags')})`);
  if (noTags?.length) all.push(`NOT EXISTS (${tagged} +t.name ${within('noTags')})`);
  return all.join(' AND ');
}

function fewTagged(db: HubDb, { scope, allTags = [], anyTags = [] }: ReportFilter): number[] | undefined {
  const sql = `SELECT report_id FROM report_tags WHERE enclave_id ${within('scope')} AND name ${within('names')}`;
  for (const names of [...allTags.slice(0, 5).map((name) => [name]), anyTags]) {
    const few = names.length > 0 ? fewIds(db, 'reports', sql, { scope, names }) : undefined;
    if (few) return few;
  }
  return undefined;
}

/** Reports that hold the term and pass the filter: enough of them to include the first `wanted`. */
async function matchingText(
  db: HubDb,
  filter: ReportFilter & { term: string },
  where: string,
  wanted: number,
): Promise<number[]> {
  // The text index is in order of `updated`. For another order, every match has to be seen.
  const inOrder = filter.column === 'updated';
  const key = (time: number): bigint => BigInt(Math.min(Math.max(time, 0), LAST_KEYED_TIME)) << 20n;
  const { match, exact } = textQuery(filter.term);
  const tested = new Set<number>();
  const pace = new Pace();
  const bindings = { ...filter, match, lowest: key(filter.from) };
  const found = new Set<number>();
  let below = key(inOrder ? filter.to + 1 : LAST_KEYED_TIME);
  let oldestWanted = -Infinity;
  for (let batch = Math.min(wanted + 8, 1000); ; batch = Math.min(batch * 2, 1000)) {
    const chunks = db.all<{ key: string; time: number; id: number | null }>(
      `SELECT CAST(x.key AS TEXT) AS key, x.key >> 20 AS time, r.id
       FROM (SELECT rowid AS key FROM report_text WHERE report_text MATCH @match AND rowid >= @lowest AND rowid < @below
             ORDER BY rowid DESC LIMIT @batch) x
       CROSS JOIN text_chunks c ON c.key = x.key
       LEFT JOIN reports r ON r.id = c.report_id AND +r.enclave_id ${within('scope')} AND ${where}
       ORDER BY x.key DESC`,
      { ...bindings, below, batch },
    );
    for (const chunk of chunks) {
      // Reports of one millisecond are all taken, since their order is not that of the keys.
      if (chunk.time < oldestWanted) return [...found];
      if (chunk.id !== null && !tested.has(chunk.id)) {
        tested.add(chunk.id);
        if (exact || (await holdsTerm(db, chunk.id, filter.term, pace))) found.add(chunk.id);
      }
      if (inOrder && found.size >= wanted) oldestWanted = chunk.time;
      below = BigInt(chunk.key);
    }
    if (chunks.length < batch) return [...found];
    await pace.yieldIfDue();
  }
}

/** A piece at a time, since a repetitive term costs its length for each character of a repetitive text. */
async function holdsTerm(db: HubDb, id: number, term: string, pace: Pace): Promise<boolean> {
  const [text = ''] = db.column<string>(
    `SELECT concat(r.title, ' ', b.body) FROM reports r JOIN report_bodies b ON b.report_id = r.id WHERE r.id = @id`,
    { id },
  );
  const wanted = folded(term);
  for (const chunk of chunksOf(text)) {
    await pace.yieldIfDue();
    if (folded(chunk).includes(wanted)) return true;
  }
  return false;
}
