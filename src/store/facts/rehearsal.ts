import { type Insertable, sql } from 'kysely';
import { insertRows } from '../batch.js';
import type { Tables } from '../schema/tables.js';
import type { Db, Store } from '../store.js';
import { type ReportKey, reportsAfter, saveReports } from './reports.js';

const ROWS = 2000;

/** All that publishing reads but the reports, each table with its primary key. */
const COPIED = {
  collections: ['key'],
  accounts: ['id'],
  former_accounts: ['id'],
  warninglists: ['name'],
  guard_exceptions: ['key'],
  outbox: ['key'],
  outbox_parts: ['tracking_id'],
  enclaves: ['collection'],
  blocks: ['origin', 'list', 'key'],
  pulled_values: ['key', 'collection'],
  sightings: ['collection', 'holder', 'subject'],
  submitted_claims: ['collection', 'holder', 'key'],
  publications: ['collection', 'subject'],
} as const;

/** A subject whose object differs from what it was when the facts were copied. */
export interface Difference {
  readonly collection: number;
  readonly subject: string;
  readonly oldId: string | null;
  readonly newId: string | null;
  /** JSON, and empty where there is no object. A report's leaves out its text. */
  readonly oldContent: string;
  readonly newContent: string;
}

/** Fills an empty SQLite store, in which publishing can then be tried out without locking the real one. */
export async function copyFacts(from: Db, to: Store): Promise<void> {
  for (const [table, key] of Object.entries(COPIED)) {
    const columns = sql.join(key.map((column) => sql.ref(column)));
    for (let after = sql``; ; ) {
      const { rows } = await sql<Record<string, unknown>>`
        select * from ${sql.table(table)} ${after} order by ${columns} limit ${ROWS}`.execute(from);
      const last = rows.at(-1);
      if (!last) break;
      await to.write((tx) =>
        insertRows(tx, table as keyof Tables, rows as Insertable<Tables[keyof Tables]>[]),
      );
      after = sql`where (${columns}) > (${sql.join(key.map((column) => last[column]))})`;
    }
  }
  for (let last: ReportKey | undefined = { id: '', collection: 0 }; last; ) {
    const reports = await reportsAfter(from, last, ROWS);
    await to.write((tx) => saveReports(tx, reports));
    last = reports.at(-1);
  }
  await to.write(async (tx) => {
    await sql`create table copied as select collection, subject, id, digest, remains from publications`.execute(
      tx,
    );
    await sql`create unique index copied_subjects on copied (collection, subject)`.execute(tx);
  });
}

/** For a store that `copyFacts` filled. */
export async function* differencesFromCopy(db: Db): AsyncGenerator<Difference> {
  for (let after = { collection: 0, subject: '' }; ; ) {
    const { rows } = await sql<Difference>`
      select collection, subject, copied.id as "oldId", publications.id as "newId",
        coalesce(copied.remains, '') as "oldContent", publications.remains as "newContent"
      from publications left join copied using (collection, subject)
      where (collection, subject) > (${after.collection}, ${after.subject})
        and (copied.id is not publications.id or coalesce(copied.digest, '') <> publications.digest)
      order by collection, subject limit ${ROWS}`.execute(db);
    yield* rows;
    const last = rows.at(-1);
    if (!last) return;
    after = last;
  }
}
