import { Command } from 'commander';
import { clip, isoTime } from '../formats/words.js';
import { exceptValues, readGuarded, removeExceptions } from '../operations/guards.js';
import { listExceptions } from '../store/guards/warninglists.js';
import { defang } from '../values/fang.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { linesOf } from './input.js';
import { asOperator } from './operator.js';

const MOST_LISTED = 100_000;

export function guardCommand(): Command {
  const list = bridgeCommand('list', 'List what the guards keep out of each view, and the exceptions').action(
    () =>
      withStore(list, async ({ read }) => {
        const views = await readGuarded(read, MOST_LISTED);
        const exceptions = (await listExceptions(read)).map(({ value, reason, added_at }) => ({
          value,
          reason,
          addedAt: isoTime(added_at),
        }));
        const rows = views.flatMap(({ view, enforced, guarded }) =>
          guarded.map(({ value, collection, reason }) => [
            enforced ? view : `${view} (still served)`,
            clip(defang(value), 80),
            collection,
            reason,
          ]),
        );
        print(list, { views, exceptions }, [
          ...(rows.length > 0
            ? columns([['VIEW', 'VALUE', 'FROM', 'WHY'], ...rows])
            : ['The guards keep nothing out of any view.']),
          ...(exceptions.length > 0
            ? [
                '',
                ...columns([
                  ['EXCEPTED', 'REASON'],
                  ...exceptions.map(({ value, reason }) => [defang(value), reason]),
                ]),
              ]
            : []),
        ]);
      }),
  );

  const except = bridgeCommand('except', 'Let exactly these values past the guards and the warninglists')
    .argument('<VALUE...>', 'Values; - for standard input')
    .requiredOption('--reason <TEXT>', 'Why, for the audit log')
    .action(async (given: string[], { reason }: { reason: string }) => {
      const lines = await linesOf(given);
      const values = await asOperator(except, (context) => exceptValues(context, lines, reason));
      print(except, { excepted: values }, `Views may now hold ${values.map(defang).join(', ')}.`);
    });

  const restore = bridgeCommand('restore', 'End the exceptions for these values')
    .argument('<VALUE...>', 'Values; - for standard input')
    .action(async (given: string[]) => {
      const lines = await linesOf(given);
      const values = await asOperator(restore, (context) => removeExceptions(context, lines));
      print(restore, { restored: values }, `The guards apply again to ${values.map(defang).join(', ')}.`);
    });

  return new Command('guard')
    .description('See what is too dangerous to block, and make exceptions')
    .addCommand(list)
    .addCommand(except)
    .addCommand(restore);
}
