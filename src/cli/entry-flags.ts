import type { Command } from 'commander';
import type { z } from 'zod';
import { choice } from '../config/parsers.js';
import { camelCase } from '../config/settings/collections.js';
import { UserError } from '../errors/user-error.js';
import type { Changes } from '../operations/definitions.js';
import { repeatedList } from './arguments.js';

type Keys = Readonly<Record<string, z.ZodType>>;

/** Gives a command a flag for each key of an entry in the configuration file. */
export function withEntryFlags(command: Command, keys: Keys, { unset = false } = {}): Command {
  for (const [key, schema] of Object.entries(keys)) {
    const description = schema.description ?? '';
    if (schema.safeParse('true').data === true) {
      command.option(`--${key} [BOOLEAN]`, description).option(`--no-${key}`, `Turn --${key} off`);
    } else if (schema.safeParse([]).error?.issues[0]?.code !== 'invalid_type') {
      const more = (given: string, earlier?: string): string => (earlier ? `${earlier},${given}` : given);
      command.option(`--${key} <LIST>`, description, more);
    } else command.option(`--${key} <VALUE>`, description);
  }
  const names = repeatedList(choice(Object.keys(keys)));
  return unset ? command.option('--unset <KEYS>', 'Take these back to their defaults', names) : command;
}

export function changesOf(command: Command, keys: Keys): Changes {
  const given = Object.keys(keys).flatMap((key) => {
    const value = command.getOptionValue(camelCase(key));
    return value === undefined ? [] : [[key, String(value)]];
  });
  const unset: string[] = command.getOptionValue('unset') ?? [];
  return Object.fromEntries([...unset.map((key) => [key, null]), ...given]);
}

export function requiredChangesOf(command: Command, keys: Keys): Changes {
  const changes = changesOf(command, keys);
  if (Object.keys(changes).length > 0) return changes;
  throw new UserError(`Say what to change. See: ${command.parent?.name()} set --help`, 'invalid');
}
