import { z } from 'zod';
import { readState, writeState } from './state.js';
import type { Db } from './store.js';

export const DEFINITIONS = 'settings.defined';

const entries = z.record(
  z.string(),
  z.object({
    /** Under the keys of the configuration file, to show and to change. */
    written: z.record(z.string(), z.unknown()),
    /** As the engine takes it, which checks it further. */
    parsed: z.record(z.string(), z.unknown()),
  }),
);
const definitions = z.object({ collections: entries, views: entries });

/** What commands have set: collections by id, and views by alias. What a file sets is in kept-settings.ts. */
export type Definitions = z.infer<typeof definitions>;

export async function readDefinitions(db: Db): Promise<Definitions> {
  return (await readState(db, DEFINITIONS, definitions)) ?? { collections: {}, views: {} };
}

export function writeDefinitions(tx: Db, all: Definitions): Promise<void> {
  return writeState(tx, DEFINITIONS, all);
}
