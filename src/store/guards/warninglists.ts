import { hash, randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { z } from 'zod';
import type { Warninglist } from '../../values/warninglists.js';
import { type ListEntries, NO_WARNINGLISTS, Warninglists } from '../../values/warninglists.js';
import { isPostgres, oneOf, upsertRows } from '../batch.js';
import type { GuardTables, WarninglistRow } from '../schema/guards.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

export const WARNINGLISTS_STAMP = 'warninglists.stamp';

export type ListHead = Omit<WarninglistRow, 'content' | 'lines'>;
export type Exception = GuardTables['guard_exceptions'];

/** One for the thread, however many of its parts ask: the lists may take 50 MB. */
let last: { stamp: string; lists: Warninglists } | undefined;
let entriesByDigest = new Map<string, ListEntries>();

export async function loadWarninglists(db: Db): Promise<Warninglists> {
  const stamp = await readState(db, WARNINGLISTS_STAMP, z.string());
  if (stamp === undefined) return NO_WARNINGLISTS;
  if (last?.stamp === stamp) return last.lists;
  const lists: Warninglist[] = [];
  const known = new Map<string, ListEntries>();
  const heads = await listWarninglists(db);
  for (const { name, action, digest } of heads) {
    const entries = entriesByDigest.get(digest) ?? (await readEntries(db, name, digest));
    // It was replaced meanwhile, and the stamp with it.
    if (!entries) return loadWarninglists(db);
    entriesByDigest.set(digest, entries);
    known.set(digest, entries);
    lists.push({ name, action, entries });
  }
  const excepted = (await listExceptions(db)).map(({ key }) => key);
  // A list that only warns changes nothing that is served, and so must not make every view start over.
  const binding = heads
    .filter(({ action }) => action !== 'warn')
    .map(({ name, action, digest }) => [name, action, digest]);
  entriesByDigest = known;
  last = {
    stamp,
    lists: new Warninglists(lists, new Set(excepted), hash('sha256', JSON.stringify([binding, excepted]))),
  };
  return last.lists;
}

async function readEntries(db: Db, name: string, digest: string): Promise<ListEntries | undefined> {
  await setImmediate();
  const list = db.selectFrom('warninglists').where('name', '=', name).where('digest', '=', digest);
  // As text, a list of 25 MB would be copied twice more.
  const lines = sql.raw<Buffer>(isPostgres(db) ? "convert_to(lines, 'UTF8')" : 'cast(lines as blob)');
  const row = await list.select(['content', lines.as('lines')]).executeTakeFirst();
  return row && { ...JSON.parse(row.content), lines: row.lines };
}

export function listWarninglists(db: Db): Promise<ListHead[]> {
  return db
    .selectFrom('warninglists')
    .select(['name', 'action', 'origin', 'added_at', 'size', 'digest'])
    .orderBy('name')
    .execute();
}

export function findWarninglist(db: Db, name: string): Promise<WarninglistRow | undefined> {
  return db.selectFrom('warninglists').selectAll().where('name', '=', name).executeTakeFirst();
}

export function listExceptions(db: Db): Promise<Exception[]> {
  return db.selectFrom('guard_exceptions').selectAll().orderBy('key').execute();
}

export function saveWarninglist(tx: Db, row: WarninglistRow): Promise<void> {
  return changing(tx, () => upsertRows(tx, 'warninglists', ['name'], [row]));
}

export function deleteWarninglists(tx: Db, names: readonly string[]): Promise<void> {
  return changing(tx, () =>
    tx
      .deleteFrom('warninglists')
      .where(oneOf(tx, 'name', names))
      .execute(),
  );
}

export function saveExceptions(tx: Db, rows: readonly Exception[]): Promise<void> {
  return changing(tx, () => upsertRows(tx, 'guard_exceptions', ['key'], rows));
}

export function deleteExceptions(tx: Db, keys: readonly string[]): Promise<void> {
  return changing(tx, () =>
    tx
      .deleteFrom('guard_exceptions')
      .where(oneOf(tx, 'key', keys))
      .execute(),
  );
}

async function changing(tx: Db, change: () => Promise<unknown>): Promise<void> {
  await change();
  await writeState(tx, WARNINGLISTS_STAMP, randomUUID());
}
