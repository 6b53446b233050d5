import { type HubDb, within } from '../db/database.js';
import { badRequest } from '../errors.js';
import { rangeOf } from '../extraction/addresses.js';
import { classify } from '../extraction/classify.js';
import type { Entity } from '../extraction/entity.js';
import { LONGEST_VALUE } from '../extraction/names.js';
import { flatMapInSteps } from '../steps.js';

export interface StoredEntity extends Entity {
  readonly id: number;
}

export function storedId(db: HubDb, { type, value }: Entity): number | undefined {
  return db.get<{ id: number }>('SELECT id FROM entities WHERE value = @value AND type = @type', {
    type,
    value,
  })?.id;
}

/** The same items, each with the id of its value. */
export function internEntities<T extends Entity>(db: HubDb, items: readonly T[]): (T & StoredEntity)[] {
  const added: number[] = [];
  const stored = items.map((item) => {
    const key = { type: item.type, value: item.value };
    let id = storedId(db, item);
    if (id === undefined) {
      id = db.insert(
        'INSERT INTO entities (value, type, range_start, range_end) VALUES (@value, @type, @rangeStart, @rangeEnd)',
        { ...key, ...rangeOf(item) },
      );
      added.push(id);
    }
    return { ...item, id };
  });
  if (added.length > 0) {
    db.run(
      `INSERT INTO entity_text (rowid, value) SELECT id, value FROM entities WHERE id ${within('added')}`,
      {
        added,
      },
    );
  }
  return stored;
}

/** Longer than any value, since a change of case or a path in running text can pass `LONGEST_VALUE`. */
const LONGEST_STORED = 4 * LONGEST_VALUE;

/** The ways in which a value that someone typed may be stored. */
export function spellings(value: string): string[] {
  if (value.length > LONGEST_STORED) return [];
  return [value, classify(value)?.value ?? value, value.toLowerCase(), value.toUpperCase()];
}

/** What a value stands for in these enclaves. A value held only elsewhere looks like one that nobody holds. */
export function findEntities(db: HubDb, value: string, scope: readonly number[]): StoredEntity[] {
  const found = db.all<StoredEntity>(
    `SELECT id, type, value FROM entities e WHERE value ${within('spellings')}
       AND EXISTS (SELECT 1 FROM indicators WHERE entity_id = e.id AND +enclave_id ${within('scope')})`,
    { spellings: spellings(value), scope },
  );
  const exact = found.filter((entity) => entity.value === value);
  return exact.length > 0 ? exact : found;
}

const MOST_LISTED_VALUES = 1000;

/** As `findEntities`, for query parameters. A comma separates values unless the whole is a known value. */
export async function findListedEntities(
  db: HubDb,
  parameters: readonly string[],
  scope: readonly number[],
): Promise<{ found: StoredEntity[]; unknown: string[] }> {
  const parts = await flatMapInSteps(parameters, (text) =>
    text.includes(',') && findEntities(db, text, scope).length === 0 ? text.split(',') : [text],
  );
  const values = parts.map((value) => value.trim()).filter((value) => value !== '');
  if (values.length === 0 || values.length > MOST_LISTED_VALUES) {
    throw badRequest(`Give between 1 and ${MOST_LISTED_VALUES} indicator values.`);
  }
  const matches = await flatMapInSteps(values, (value) => [findEntities(db, value, scope)]);
  return { found: matches.flat(), unknown: values.filter((_, index) => matches[index]?.length === 0) };
}
