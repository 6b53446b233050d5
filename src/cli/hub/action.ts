import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { systemClock } from '../../clock/clock.js';
import { UserError } from '../../errors/user-error.js';
import { recordChange } from '../../hub/audit.js';
import { HubDb, hubFile } from '../../hub/db/database.js';
import { HubError } from '../../hub/errors.js';
import { print, settingsOf } from '../command.js';
import { operatorName } from '../operator.js';

/** What a command prints: its data under `--json`, and otherwise its lines. */
export type Outcome = readonly [data: unknown, lines: string | readonly string[]];

/** Gives a command an action that works on the hub's database, which a server may have open too, and audits it. */
export function hubAction<Arguments extends unknown[]>(
  command: Command,
  work: (db: HubDb, ...given: Arguments) => Outcome | Promise<Outcome>,
): Command {
  return command.action(async (...given: unknown[]) => {
    const db = openHubDb(command);
    try {
      const outcome = await work(db, ...(given as Arguments));
      if (command.name() !== 'list' && !command.getOptionValue('dryRun')) {
        const { json, dataDir: _dataDir, config, ...options } = command.opts();
        recordChange(db, operatorName(), `${command.parent?.name()}-${command.name()}`, {
          arguments: command.args,
          options,
        });
      }
      print(command, ...outcome);
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      throw new UserError(error.message, error.status === 404 ? 'not-found' : 'invalid');
    } finally {
      db.close();
    }
  });
}

export function oneOf<const Word extends string>(words: readonly Word[]): (given: string) => Word {
  return (given) => {
    const word = words.find((each) => each.toLowerCase() === given.trim().toLowerCase());
    if (word === undefined) throw new InvalidArgumentError(`Expected one of ${words.join(', ')}.`);
    return word;
  };
}

export const COMPANY_OPTION = ['--company <NAME>', 'Name or id of the company (default Default)'] as const;

export function openHubDb(command: Command): HubDb {
  const dataDir = settingsOf(command)['data-dir'];
  // A mistyped --data-dir would otherwise look like an empty hub.
  if (!existsSync(hubFile(dataDir))) {
    if (!['add', 'set', 'import'].includes(command.name()))
      throw new UserError(`There is no hub in ${dataDir}. Check --data-dir.`, 'invalid');
    process.stderr.write(`note: there was no hub in ${dataDir}, so a new one is made\n`);
  }
  return new HubDb(dataDir, systemClock);
}
