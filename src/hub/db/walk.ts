import { Stride } from '../steps.js';
import { type Bindings, type HubDb, within } from './database.js';

/** A place in a sorted result: a time, then a row id. */
export type Position = readonly [number, number];

export interface Slice {
  readonly limit: number;
  readonly offset?: number;
  readonly after?: Position;
}

interface Walk {
  readonly table: 'reports' | 'indicators';
  readonly enclaves: readonly number[];
  /** A time column that has an index by enclave. */
  readonly column: string;
  readonly ascending?: boolean;
  /** SQL that tests a row. It calls a report `r` and an indicator `i`. */
  readonly where: string;
  /** Holds `from` and `to`, and whatever `where` needs. */
  readonly bindings: Bindings & { readonly from: number; readonly to: number };
}

/**
 * The ids of a slice of the rows that pass a test, in order of time. The window is read in steps,
 * since a filter that little passes would otherwise hold the thread for all of it.
 */
export async function walkByTime(db: HubDb, walk: Walk, slice: Slice): Promise<number[]> {
  const { table, enclaves, column, ascending, where, bindings } = walk;
  const row = table.charAt(0);
  const [direction, back, beyond, window] = ascending
    ? ['ASC', 'DESC', '>', '@time AND @to']
    : ['DESC', 'ASC', '<', '@from AND @time'];
  // One enclave's index is in order already. The rows of several have to be merged.
  const inEnclaves = enclaves.length === 1 ? '= @enclaves ->> 0' : within('enclaves');
  const sql = `WITH next AS MATERIALIZED (SELECT id, ${column} AS time FROM ${table} INDEXED BY ${table}_by_${column}
      WHERE enclave_id ${inEnclaves} AND ${column} BETWEEN ${window} AND (${column} <> @time OR id ${beyond} @afterId)
      ORDER BY ${column} ${direction}, id ${direction} LIMIT @rows)
    SELECT (SELECT json_array(time, id) FROM next ORDER BY time ${back}, id ${back} LIMIT 1) AS last,
      (SELECT json_group_array(next.id ORDER BY next.time ${direction}, next.id ${direction})
       FROM next CROSS JOIN ${table} ${row} ON ${row}.id = next.id WHERE ${where}) AS passed,
      (SELECT count(*) FROM next) AS examined`;
  let [time, afterId] =
    slice.after ?? (ascending ? [bindings.from, 0] : [bindings.to, Number.MAX_SAFE_INTEGER]);
  let toSkip = slice.offset ?? 0;
  const ids: number[] = [];
  const stride = new Stride();
  for (let isOver = false; !isOver && ids.length < slice.limit; ) {
    isOver = await stride.take((rows) => {
      const step = db.one<{ last: string | null; passed: string; examined: number }>(sql, {
        ...bindings,
        enclaves,
        time,
        afterId,
        rows,
      });
      for (const id of JSON.parse(step.passed) as number[]) if (toSkip-- <= 0) ids.push(id);
      if (step.last) [time, afterId] = JSON.parse(step.last) as Position;
      return step.examined < rows;
    });
  }
  return ids.slice(0, slice.limit);
}
