import { existsSync } from 'node:fs';
import { UserError } from '../errors/user-error.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { type KeptSettings, readKeptSettings } from '../store/kept-settings.js';
import type { Db } from '../store/store.js';
import { variableOf } from './setting.js';
import { type KeptKey, SETTINGS, type Settings } from './table.js';

/**
 * The settings of a command, with those of `keys` that it was not given as the database last had them. A file owns
 * what it defines, so a key that is gone from the same file is removed.
 */
export async function settingsInForce(
  db: Db,
  settings: Settings,
  keys: readonly KeptKey[],
): Promise<Settings> {
  const { file, kept: given } = settings.given;
  const missing = keys.filter((key) => !given[key]);
  const stored = await readKeptSettings(db);

  const kept: KeptSettings = { ...given };
  const values: Record<string, unknown> = {};
  for (const key of missing) {
    const before = stored?.[key];
    if (!before || (file !== null && before.file === file)) continue;
    kept[key] = before;
    values[key] = SETTINGS[key].schema.parse(before.written);
  }
  if (typeof values.mappings === 'string' && !existsSync(values.mappings)) {
    const message = `This database is published with the mappings in ${values.mappings}, which is gone. Give --mappings with their folder, or with an empty one for the built-in tables.`;
    throw new UserError(message, 'invalid');
  }
  return { ...settings, ...values, given: { file, kept } };
}

const loaded = new Map<string | undefined, Mappings>();

/** The tables that the database is published with, or the built-in ones where this machine lacks them. */
export async function keptMappings(db: Db): Promise<Mappings> {
  const { loadMappings } = await import('../mapping/tables/load.js');
  const folder = SETTINGS.mappings.schema.parse((await readKeptSettings(db))?.mappings?.written);
  const mappings = loaded.get(folder) ?? loadMappings(folder && existsSync(folder) ? folder : undefined);
  loaded.set(folder, mappings);
  return mappings;
}

/** What the server was last given for `collections` and `views`, and the files that said so. */
export async function keptConfiguration(
  db: Db,
): Promise<Pick<Settings, 'collections' | 'views'> & { owners: Record<'collections' | 'views', string> }> {
  const kept = await readKeptSettings(db);
  const ownerOf = (key: KeptKey): string => kept?.[key]?.file ?? variableOf(key);
  return {
    collections: SETTINGS.collections.schema.parse(kept?.collections?.written),
    views: SETTINGS.views.schema.parse(kept?.views?.written),
    owners: { collections: ownerOf('collections'), views: ownerOf('views') },
  };
}
