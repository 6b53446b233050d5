import { listMalwareNames } from '../admin/malware.js';
import type { HubDb } from '../db/database.js';
import { classify } from '../extraction/classify.js';
import type { Entity } from '../extraction/entity.js';
import { malwareDictionary } from '../extraction/extract.js';
import type { MalwareNames } from '../extraction/find.js';
import { LONGEST_VALUE } from '../extraction/names.js';

const dictionaries = new WeakMap<HubDb, { state: string; names: MalwareNames }>();

/** The names that extraction looks for. Another process may have changed them since the last call. */
export function malwareNames(db: HubDb): MalwareNames {
  const { state } = db.one<{ state: string }>(
    `SELECT concat((SELECT count(*) FROM malware_names), '/', (SELECT max(id) FROM malware_names)) AS state`,
  );
  let cached = dictionaries.get(db);
  if (cached?.state !== state) {
    cached = { state, names: malwareDictionary(listMalwareNames(db)) };
    dictionaries.set(db, cached);
  }
  return cached.names;
}

/** The value that a field holds, when its sender gave no type. */
export function recognise(db: HubDb, written: string): Entity | undefined {
  const entity = classify(written);
  if (entity || written.length > LONGEST_VALUE) return entity;
  const words = written.trim().toUpperCase().split(/\s+/);
  const value = words.join(' ');
  const names = malwareNames(db).get(words[0] ?? '');
  return names?.some((name) => name.join(' ') === value) ? { type: 'MALWARE', value } : undefined;
}
