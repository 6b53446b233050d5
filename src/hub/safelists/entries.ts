import { randomUUID } from 'node:crypto';
import type { User } from '../access/caller.js';
import { type HubDb, within } from '../db/database.js';
import { tooLarge } from '../errors.js';
import { rangeOf } from '../extraction/addresses.js';
import type { Entity, EntityType } from '../extraction/entity.js';
import { spellings } from '../indicators/entities.js';
import { batchesOf, flatMapInSteps, forEachInSteps, weightOfValue } from '../steps.js';

/** The library id of a company's whitelist. */
export const WHITELIST = 0;

/** For a company's lists together. A library is sent whole, and the bridge holds them all in memory. */
export const MOST_ENTRIES = 200_000;
const MOST_ENTRY_BYTES = 16 * 2 ** 20;

export interface SafelistEntry extends Entity {
  readonly id: number;
  readonly guid: string;
  readonly createdAt: number;
  readonly createdBy: string;
}

const OWN_BLOCK = `w.company_id = @companyId AND w.type = 'CIDR_BLOCK'`;

const listed = (library: string): string => `(
  EXISTS (SELECT 1 FROM safelist_entries w
    WHERE w.company_id = @companyId AND w.value = e.value AND w.type = e.type ${library})
  OR (e.range_start IS NOT NULL
    AND EXISTS (SELECT 1 FROM safelist_entries w INDEXED BY safelist_blocks WHERE ${OWN_BLOCK})
    AND EXISTS (SELECT 1 FROM json_each(covering_starts(e.range_start)) start
      CROSS JOIN safelist_entries w INDEXED BY safelist_blocks
      WHERE ${OWN_BLOCK} AND w.range_start = start.value AND w.range_end >= e.range_end ${library})))`;

/** SQL tests of the entity `e` against the lists of `@companyId`. A block covers its addresses. */
export const onWhitelist = listed(`AND +w.library_id = ${WHITELIST}`);
export const onSafelist = listed('');

/** A query for the ids of the values that pass that test. It has a row for every entry, so a LIMIT bounds its work. */
export function listedIds(list: 'whitelisted' | 'safelisted'): string {
  const own = `w.company_id = @companyId ${list === 'whitelisted' ? `AND w.library_id = ${WHITELIST}` : ''}`;
  return `SELECT coalesce(e.id, 0) FROM safelist_entries w LEFT JOIN entities e ON e.value = w.value AND e.type = w.type
    WHERE ${own}
    UNION ALL SELECT iif(e.range_end <= w.range_end, e.id, 0) FROM safelist_entries w INDEXED BY safelist_blocks
    CROSS JOIN entities e ON e.range_start BETWEEN w.range_start AND w.range_end WHERE ${own} AND w.type = 'CIDR_BLOCK'`;
}

export function isSafelisted(db: HubDb, companyId: number, entityId: number): boolean {
  return !!db.get(`SELECT 1 FROM entities e WHERE e.id = @entityId AND ${onSafelist}`, {
    companyId,
    entityId,
  });
}

export function insertEntries(db: HubDb, user: User, libraryId: number, entities: readonly Entity[]): void {
  const common = { companyId: user.companyId, libraryId, email: user.email, now: db.clock.now() };
  for (const { type, value } of entities) {
    db.run(
      `INSERT OR IGNORE INTO safelist_entries
         (guid, company_id, library_id, value, type, range_start, range_end, created_at, created_by)
       VALUES (@guid, @companyId, @libraryId, @value, @type, @rangeStart, @rangeEnd, @now, @email)`,
      { ...common, guid: randomUUID(), type, value, ...rangeOf({ type, value }) },
    );
  }
}

/** Refuses entries that the company's lists have no room for. An entry that the list has already takes none. */
export async function requireRoom(
  db: HubDb,
  user: User,
  libraryId: number,
  entities: readonly Entity[],
): Promise<void> {
  // Otherwise any user of its company could stop an operator's withdrawal from reaching the whitelist.
  if (user.isBridge) return;
  const { companyId } = user;
  const sql = `SELECT 1 FROM safelist_entries
    WHERE company_id = @companyId AND value = @value AND type = @type AND library_id = @libraryId`;
  const added = await flatMapInSteps(entities, ({ type, value }) =>
    db.get(sql, { companyId, libraryId, type, value }) ? [] : [Buffer.byteLength(value)],
  );
  if (added.length === 0) return;
  const held = db.one<{ entries: number; bytes: number }>(
    'SELECT count(*) AS entries, total(octet_length(value)) AS bytes FROM safelist_entries WHERE company_id = @companyId',
    { companyId },
  );
  const bytes = added.reduce((sum, each) => sum + each, held.bytes);
  if (held.entries + added.length > MOST_ENTRIES || bytes > MOST_ENTRY_BYTES) {
    throw tooLarge(
      `A company's whitelist and safelists together hold at most ${MOST_ENTRIES} entries, of ${MOST_ENTRY_BYTES} bytes in all.`,
    );
  }
}

export async function addToWhitelist(db: HubDb, user: User, entities: readonly Entity[]): Promise<void> {
  await requireRoom(db, user, WHITELIST, entities);
  await forEachInSteps(batchesOf(entities, weightOfValue), (batch) =>
    db.write(() => insertEntries(db, user, WHITELIST, batch)),
  );
}

export function removeFromWhitelist(
  db: HubDb,
  user: User,
  value: string,
  types: readonly EntityType[],
): void {
  db.run(
    `DELETE FROM safelist_entries WHERE company_id = @companyId AND +library_id = ${WHITELIST}
       AND value ${within('spellings')} AND type ${within('types')}`,
    { companyId: user.companyId, spellings: spellings(value), types },
  );
}

/** In the order in which they were added. */
export function listEntries(
  db: HubDb,
  user: User,
  libraryId: number,
  { limit, offset = 0, afterId = 0 }: { limit: number; offset?: number; afterId?: number },
): SafelistEntry[] {
  return db.all<SafelistEntry>(
    `SELECT id, guid, value, type, created_at AS createdAt, created_by AS createdBy FROM safelist_entries
     WHERE company_id = @companyId AND library_id = @libraryId AND id > @afterId ORDER BY id LIMIT @limit OFFSET @offset`,
    { companyId: user.companyId, libraryId, limit, offset, afterId },
  );
}

/** A whole list, read a page at a time. */
export function* entryPages(db: HubDb, user: User, libraryId: number): Generator<SafelistEntry[]> {
  for (let afterId: number | undefined = 0; afterId !== undefined; ) {
    const page: SafelistEntry[] = listEntries(db, user, libraryId, { limit: 500, afterId });
    yield page;
    afterId = page.at(-1)?.id;
  }
}
