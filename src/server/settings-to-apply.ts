import { settingsInForce } from '../config/kept.js';
import { variableOf } from '../config/setting.js';
import type { KeptKey, Settings } from '../config/table.js';
import { KEPT_KEYS } from '../config/table.js';
import { UserError } from '../errors/user-error.js';
import { checkDefaultSeverity } from '../mapping/values/severity.js';
import { readKeptSettings, writeKeptSettings } from '../store/kept-settings.js';
import type { Db, Store } from '../store/store.js';
import { unrecordedSettings } from './unrecorded-settings.js';

const TO_REMOVE: Record<KeptKey, string> = {
  'never-publish': 'set it to []',
  collections: 'set it to {}',
  views: 'set it to {}',
  mappings: 'name an empty folder',
};

/** All the settings in force, for a command that applies them. Refuses to undo any that the database cannot restate. */
export async function settingsToApply(db: Db, settings: Settings): Promise<Settings> {
  const missing = KEPT_KEYS.filter((key) => !settings.given.kept[key]);
  const lost = (await readKeptSettings(db)) ? [] : await unrecordedSettings(db, missing, settings.mappings);
  if (lost.length === 0) return withKnownSeverities(await settingsInForce(db, settings, KEPT_KEYS));
  const ways = lost.map((key) => `${key}: ${TO_REMOVE[key]}`).join('; ');
  throw new UserError(
    `This database was last synced with settings that this command was not given: ${lost.join(', ')}. Give it the server's --config or variables, and it keeps them from then on. To remove one instead, say so (${ways}).`,
    'invalid',
  );
}

/** Only the tables can say which words there are. */
async function withKnownSeverities(settings: Settings): Promise<Settings> {
  for (const { defaultSeverity } of Object.values(settings.collections)) {
    if (!defaultSeverity) continue;
    const { loadMappings } = await import('../mapping/tables/load.js');
    checkDefaultSeverity(loadMappings(settings.mappings), defaultSeverity);
  }
  return settings;
}

/** For the holder of the sync lock, which is about to apply them: stores the settings in force, and returns them. */
export async function keepSettings(
  store: Store,
  settings: Settings,
  warn: (message: string) => void,
): Promise<Settings> {
  const inForce = await store.write(async (tx) => {
    const found = await settingsToApply(tx, settings);
    await writeKeptSettings(tx, found.given.kept);
    return found;
  });
  for (const key of KEPT_KEYS) {
    const held = !settings.given.kept[key] && inForce.given.kept[key];
    const origin = held && (held.file ?? (key === 'mappings' ? 'a flag or a variable' : variableOf(key)));
    if (origin)
      warn(
        `The setting ${key} was not given, so it stays as ${origin} had it. To remove it, ${TO_REMOVE[key]}.`,
      );
  }
  return inForce;
}
