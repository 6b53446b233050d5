import { join } from 'node:path';
import type { Statement } from 'better-sqlite3';
import type { Clock } from '../../clock/clock.js';
import { openSqlite, type SqliteConnection } from '../../sqlite/open.js';
import { coveringStarts } from '../extraction/addresses.js';
import { migrate } from './migrations.js';
import { folded } from './text-query.js';

/** Named parameters. An array is bound as JSON, for `json_each`, and a boolean as 0 or 1. */
export type Bindings = Readonly<Record<string, unknown>>;

export const hubFile = (dataDir: string): string => join(dataDir, 'hub.db');

/** The hub's database and the clock that dates its rows. */
export class HubDb {
  readonly #connection: SqliteConnection;
  readonly #statements = new Map<string, Statement>();

  constructor(
    dataDir: string,
    readonly clock: Clock,
  ) {
    this.#connection = openSqlite(hubFile(dataDir));
    try {
      migrate(this.#connection);
      this.#connection.function('folded', { deterministic: true }, folded);
      this.#connection.function('covering_starts', { deterministic: true }, (start: string) =>
        JSON.stringify(coveringStarts(start)),
      );
      // 64 MB, which holds the upper levels of every index of a large hub.
      this.#connection.pragma('cache_size = -65536');
    } catch (error) {
      this.#connection.close();
      throw error;
    }
  }

  get<Row>(sql: string, bindings: Bindings = {}): Row | undefined {
    return this.#prepare(sql).get(bind(bindings)) as Row | undefined;
  }

  /** For statements that always give a row: aggregates and `RETURNING`. */
  one<Row>(sql: string, bindings: Bindings = {}): Row {
    const row = this.get<Row>(sql, bindings);
    if (row === undefined) throw new Error(`no row from: ${sql}`);
    return row;
  }

  all<Row>(sql: string, bindings: Bindings = {}): Row[] {
    return this.#prepare(sql).all(bind(bindings)) as Row[];
  }

  /** The first column of every row. */
  column<Value>(sql: string, bindings: Bindings = {}): Value[] {
    const statement = this.#prepare(sql).pluck();
    try {
      return statement.all(bind(bindings)) as Value[];
    } finally {
      // The statement is kept, and another caller may want whole rows of the same SQL.
      statement.pluck(false);
    }
  }

  /** Returns the number of rows changed. */
  run(sql: string, bindings: Bindings = {}): number {
    return this.#prepare(sql).run(bind(bindings)).changes;
  }

  /** Returns the new row's id. */
  insert(sql: string, bindings: Bindings): number {
    return Number(this.#prepare(sql).run(bind(bindings)).lastInsertRowid);
  }

  /** One transaction, on disk when it returns. Inside another it joins that one. */
  write<T>(work: () => T): T {
    if (this.#connection.inTransaction) return work();
    return this.#connection.transaction(work).immediate();
  }

  /** A transaction that does not wait for the disk, for what is redone or harmless if a power cut loses it. */
  writeLazily<T>(work: () => T): T {
    if (this.#connection.inTransaction) return work();
    this.#connection.exec('PRAGMA synchronous = NORMAL');
    try {
      return this.write(work);
    } finally {
      this.#connection.exec('PRAGMA synchronous = FULL');
    }
  }

  close(): void {
    this.#connection.close();
  }

  #prepare(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}

function bind(bindings: Bindings): Bindings {
  const bound: Record<string, unknown> = {};
  for (const name in bindings) {
    const value = bindings[name];
    if (Array.isArray(value)) bound[name] = JSON.stringify(value);
    else bound[name] = typeof value === 'boolean' ? Number(value) : (value ?? null);
  }
  return bound;
}

/** SQL for membership of an array binding. */
export const within = (binding: string): string => `IN (SELECT value FROM json_each(@${binding}))`;

/**
 * The ids that a query selects, or undefined when there are too many to start a search of `table` from. Sorting m
 * matches costs m, and walking a time index until a page is full costs about 10 × rows / m. They meet at a square root.
 */
export function fewIds(
  db: HubDb,
  table: 'reports' | 'indicators',
  sql: string,
  bindings: Bindings,
): number[] | undefined {
  const [rows] = db.column<number | null>(`SELECT max(id) FROM ${table}`);
  const most = Math.ceil(Math.sqrt(10 * (rows ?? 0)));
  const ids = db.column<number>(`${sql} LIMIT @most + 1`, { ...bindings, most });
  return ids.length > most ? undefined : [...new Set(ids)];
}
