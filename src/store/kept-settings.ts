import { z } from 'zod';
import { readState, writeState } from './state.js';
import type { Db } from './store.js';

const STATE = 'settings.kept';

const keptSettings = z.record(
  z.string(),
  z.object({
    /** As the operator wrote it. */
    written: z.unknown(),
    /** The configuration file that it was in; null for a flag or a variable. */
    file: z.string().nullable(),
  }),
);
export type KeptSettings = z.infer<typeof keptSettings>;

/** By key. Undefined when no release that keeps them has synced this database. */
export function readKeptSettings(db: Db): Promise<KeptSettings | undefined> {
  return readState(db, STATE, keptSettings);
}

export function writeKeptSettings(tx: Db, kept: KeptSettings): Promise<void> {
  return writeState(tx, STATE, kept);
}
