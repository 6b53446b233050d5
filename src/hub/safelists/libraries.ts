import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { User } from '../access/caller.js';
import type { HubDb } from '../db/database.js';
import { notFound, quote, tooLarge } from '../errors.js';
import { type Entity, isObservable } from '../extraction/entity.js';
import { batchesOf, flatMapInSteps, forEachInSteps, weightOfValue } from '../steps.js';
import { entryPages, insertEntries, requireRoom, WHITELIST } from './entries.js';

const MOST_LIBRARIES = 1000;
/** The values of `is_default`, which is 0 for any other library. */
const DEFAULT = { copied: 1, copying: 2 } as const;
const NO_LIBRARY = -1;

export interface Library {
  readonly id: number;
  readonly guid: string;
  readonly name: string;
  readonly createdAt: number;
  readonly createdBy: string;
  readonly updatedAt: number;
  readonly updatedBy: string;
}

const LIBRARIES = `SELECT id, guid, name, created_at AS createdAt, created_by AS createdBy, updated_at AS updatedAt,
  updated_by AS updatedBy FROM safelist_libraries WHERE company_id = @companyId`;

export function listLibraries(db: HubDb, { companyId }: User): Library[] {
  return db.all<Library>(`${LIBRARIES} ORDER BY id`, { companyId });
}

export function findLibrary(db: HubDb, { companyId }: User, guid: string): Library {
  const library = db.get<Library>(`${LIBRARIES} AND guid = @guid`, { companyId, guid });
  if (!library) throw notFound(`Your company has no safelist library ${quote(guid)}.`);
  return library;
}

export function createLibrary(db: HubDb, user: User, name: string, isDefault = 0): Library {
  if (listLibraries(db, user).length >= MOST_LIBRARIES)
    throw tooLarge(`A company can have at most ${MOST_LIBRARIES} safelist libraries.`);
  const guid = randomUUID();
  db.run(
    `INSERT INTO safelist_libraries (guid, company_id, name, is_default, created_at, created_by, updated_at, updated_by)
     VALUES (@guid, @companyId, @name, @isDefault, @now, @email, @now, @email)`,
    { guid, companyId: user.companyId, name, isDefault, now: db.clock.now(), email: user.email },
  );
  return findLibrary(db, user, guid);
}

export async function deleteLibrary(db: HubDb, user: User, guid: string): Promise<void> {
  const key = { id: findLibrary(db, user, guid).id, companyId: user.companyId };
  const entries = 'safelist_entries WHERE company_id = @companyId AND library_id = @id';
  const deleteSome = (): boolean => {
    const isEmpty =
      db.run(`DELETE FROM safelist_entries WHERE id IN (SELECT id FROM ${entries} LIMIT 500)`, key) < 500;
    if (isEmpty) db.run('DELETE FROM safelist_libraries WHERE id = @id', key);
    else touch(db, user, guid);
    return isEmpty;
  };
  while (!db.write(deleteSome)) await nextTurn();
}

export async function addEntries(
  db: HubDb,
  user: User,
  guid: string,
  entities: readonly Entity[],
): Promise<void> {
  await requireRoom(db, user, findLibrary(db, user, guid).id, entities);
  await forEachInSteps(batchesOf(entities, weightOfValue), (batch) =>
    db.write(() => insertEntries(db, user, touch(db, user, guid), batch)),
  );
}

export function removeEntry(db: HubDb, user: User, guid: string, entryGuid: string): void {
  db.write(() => {
    const sql = 'DELETE FROM safelist_entries WHERE guid = @entryGuid AND library_id = @id';
    if (db.run(sql, { entryGuid, id: touch(db, user, guid) }) === 0) {
      throw notFound(`The library has no entry ${quote(entryGuid)}.`);
    }
  });
}

/** Copies the whitelist into a default library, once. A copy that was cut off is completed by the next call. */
export async function migrateWhitelist(db: HubDb, user: User): Promise<void> {
  const { companyId } = user;
  const defaultIn = (state: number): Library | undefined =>
    db.get<Library>(`${LIBRARIES} AND is_default = @state`, { companyId, state });
  if (defaultIn(DEFAULT.copied)) return;
  const entries = await flatMapInSteps(entryPages(db, user, WHITELIST), (page) => page.filter(isObservable));
  await requireRoom(db, user, defaultIn(DEFAULT.copying)?.id ?? NO_LIBRARY, entries);
  if (defaultIn(DEFAULT.copied)) return;
  const { id, guid } = defaultIn(DEFAULT.copying) ?? createLibrary(db, user, 'Default', DEFAULT.copying);
  await addEntries(db, user, guid, entries);
  db.run(`UPDATE safelist_libraries SET is_default = ${DEFAULT.copied} WHERE id = @id`, { id });
}

/** Marks a library as changed, and returns its row id. */
function touch(db: HubDb, user: User, guid: string): number {
  const { id } = findLibrary(db, user, guid);
  // Always forwards, since clients compare it to learn whether to fetch the entries again.
  db.run(
    'UPDATE safelist_libraries SET updated_at = max(updated_at + 1, @now), updated_by = @email WHERE id = @id',
    {
      id,
      now: db.clock.now(),
      email: user.email,
    },
  );
  return id;
}
