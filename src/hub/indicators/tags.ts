import { type HubDb, within } from '../db/database.js';
import { quote, tooLarge } from '../errors.js';
import type { Entity } from '../extraction/entity.js';
import { MOST_TAGS, tagGuid } from '../tag-names.js';
import type { StoredEntity } from './entities.js';

export interface IndicatorTag {
  readonly guid: string;
  readonly name: string;
  readonly enclaveId: string;
}

export interface TagChanges {
  readonly added?: readonly string[];
  readonly removed?: readonly string[];
}

export function alterIndicatorTags(
  db: HubDb,
  entityId: number,
  enclaveId: number,
  changes: TagChanges,
): void {
  const key = { entityId, enclaveId };
  const here = 'entity_id = @entityId AND enclave_id = @enclaveId';
  db.write(() => {
    const enclave = db.one<{ guid: string }>('SELECT guid FROM enclaves WHERE id = @enclaveId', key);
    let changed = 0;
    for (const name of changes.added ?? []) {
      changed += db.run('INSERT OR IGNORE INTO indicator_tags VALUES (@entityId, @enclaveId, @name, @guid)', {
        ...key,
        name,
        guid: tagGuid(enclave.guid, name),
      });
    }
    for (const name of changes.removed ?? []) {
      changed += db.run(`DELETE FROM indicator_tags WHERE ${here} AND name = @name`, { ...key, name });
    }
    if (changed === 0) return;
    db.run(
      `UPDATE indicators SET updated = max(updated, @now), processed_at = max(processed_at, @now) WHERE ${here}`,
      {
        ...key,
        now: db.clock.now(),
      },
    );
  });
}

export function tagsOfEntity(db: HubDb, entityId: number, scope: readonly number[]): IndicatorTag[] {
  return db.all<IndicatorTag>(
    `SELECT t.guid, t.name, e.guid AS enclaveId FROM indicator_tags t JOIN enclaves e ON e.id = t.enclave_id
     WHERE t.entity_id = @entityId AND +t.enclave_id ${within('scope')} ORDER BY t.name`,
    { entityId, scope },
  );
}

/** The names that the tags of an enclave have, in order. Each is one look-up, however often it is applied. */
export function* tagNamesIn(
  db: HubDb,
  table: 'indicator_tags' | 'report_tags',
  enclaveId: number,
): Generator<string> {
  const sql = `SELECT name FROM ${table} WHERE enclave_id = @enclaveId AND name > @after ORDER BY name LIMIT 1`;
  for (let [after] = db.column<string>(sql, { enclaveId, after: '' }); after !== undefined; ) {
    yield after;
    [after] = db.column<string>(sql, { enclaveId, after });
  }
}

/** Refuses tags that would give a value too many in an enclave. Call it before anything is stored. */
export function requireRoomForTags(db: HubDb, entity: Entity, enclaveId: number, changes: TagChanges): void {
  if (!changes.added?.length) return;
  const held = db.column<string>(
    `SELECT t.name FROM entities e CROSS JOIN indicator_tags t ON t.entity_id = e.id AND t.enclave_id = @enclaveId
     WHERE e.value = @value AND e.type = @type`,
    { value: entity.value, type: entity.type, enclaveId },
  );
  requireFewTags(held, changes, `${quote(entity.value)} in one enclave`);
}

/** What already has too many can still lose tags, or swap them. */
export function requireFewTags(
  held: readonly string[],
  { added = [], removed = [] }: TagChanges,
  subject: string,
): void {
  const names = new Set([...held, ...added]);
  for (const name of removed) names.delete(name);
  if (names.size > Math.max(MOST_TAGS, held.length))
    throw tooLarge(`${subject} can have at most ${MOST_TAGS} tags.`);
}

/** As `alterIndicatorTags`, for a request that is about this one value. */
export function alterTagsOfValue(
  db: HubDb,
  entity: StoredEntity,
  enclaveId: number,
  changes: TagChanges,
): void {
  requireRoomForTags(db, entity, enclaveId, changes);
  alterIndicatorTags(db, entity.id, enclaveId, changes);
}
