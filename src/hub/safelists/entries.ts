import { randomUUID } from 'node:crypto';
import type { User } from '../access/caller.js';
import { type HubDb, within } from '../db/database.js';
import { rangeOf } from '../extraction/addresses.js';
import type { Entity, EntityType } from '../extraction/entity.js';
import { spellings } from '../indicators/entities.js';
import { inSteps } from '../steps.js';

/** The library id of a company's whitelist. */
export const WHITELIST = 0;

export interface SafelistEntry extends Entity {
  readonly guid: string;
  readonly createdAt: number;
  readonly createdBy: string;
}

const listed = (library: string): string => `(
  EXISTS (SELECT 1 FROM safelist_entries w
    WHERE w.company_id = @companyId AND w.value = e.value AND w.type = e.type ${library})
  OR (e.range_start IS NOT NULL AND EXISTS (SELECT 1 FROM safelist_entries w INDEXED BY safelist_blocks
    WHERE w.company_id = @companyId AND w.type = 'CIDR_BLOCK'
      AND w.range_start <= e.range_start AND w.range_end >= e.range_end ${library})))`;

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

export function addToWhitelist(db: HubDb, user: User, entities: readonly Entity[]): Promise<void> {
  return inSteps(entities, 500, (batch) => db.write(() => insertEntries(db, user, WHITELIST, batch)));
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
  { limit = -1, offset = 0 }: { limit?: number; offset?: number } = {},
): SafelistEntry[] {
  return db.all<SafelistEntry>(
    `SELECT guid, value, type, created_at AS createdAt, created_by AS createdBy FROM safelist_entries
     WHERE company_id = @companyId AND library_id = @libraryId ORDER BY id LIMIT @limit OFFSET @offset`,
    { companyId: user.companyId, libraryId, limit, offset },
  );
}
