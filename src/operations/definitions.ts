import type { z } from 'zod';
import { keptConfiguration } from '../config/kept.js';
import { COLLECTION_KEYS } from '../config/settings/collections.js';
import { UserError } from '../errors/user-error.js';
import { clip } from '../formats/words.js';
import type { Collection } from '../store/collections.js';
import type { Definitions } from '../store/definitions.js';
import { readDefinitions } from '../store/definitions.js';
import { listEnclaves } from '../store/facts/enclaves.js';
import { readKeptSettings } from '../store/kept-settings.js';
import type { Db } from '../store/store.js';
import type { Context, Recorder } from './operation.js';
import { operate, requireFullRights } from './operation.js';

// What changing a collection and changing a view have in common.

/** Values as text, under the keys of the configuration file. Null takes a key back to its default. */
export type Changes = Readonly<Record<string, string | readonly string[] | null>>;

/** `operate`, for a change to what is served. `work` edits the definitions, and must save them. */
export function reconfigure<Result>(
  context: Context,
  work: (
    tx: Db,
    audit: Recorder,
    definitions: Definitions,
    kept: Awaited<ReturnType<typeof keptConfiguration>>,
  ) => Promise<Result>,
): Promise<Result> {
  return operate(context, async (tx, audit) => {
    requireFullRights(context.operator, 'Changing collections and views');
    // Without its stored settings, applying the change would undo those of the file.
    if (!(await readKeptSettings(tx)) && (await listEnclaves(tx)).length > 0)
      throw new UserError(
        'Start the server of this release once first, with its --config or variables.',
        'conflict',
      );
    return work(tx, audit, await readDefinitions(tx), await keptConfiguration(tx));
  });
}

/** An entry after these changes, both as written and as its schema reads it. */
export function changedEntry<Parsed extends object>(
  schema: z.ZodType<Parsed>,
  before: Readonly<Record<string, unknown>> | undefined,
  changes: Changes,
): { written: Record<string, unknown>; parsed: Parsed & Record<string, unknown> } {
  const written = Object.fromEntries(
    Object.entries({ ...before, ...changes }).filter(([, value]) => value !== null),
  );
  const { data, error } = schema.safeParse(written);
  if (data) return { written, parsed: { ...data } as Parsed & Record<string, unknown> };
  throw new UserError(
    error?.issues.map(({ path, message }) => `--${String(path[0])}: ${message}`).join('\n') ?? '',
    'invalid',
  );
}

/** An alias carries grants, so none is ever taken from another collection, even a closed one. */
export function checkAlias(given: string, others: readonly Pick<Collection, 'alias'>[]): string {
  const { data: alias, error } = COLLECTION_KEYS.alias.safeParse(given);
  if (!alias)
    throw new UserError(
      `${JSON.stringify(clip(given, 80))} is no alias: ${error?.issues[0]?.message}.`,
      'invalid',
    );
  if (others.some((other) => other.alias === alias))
    throw new UserError(`A collection or view has the alias ${alias} already.`, 'conflict');
  return alias;
}
