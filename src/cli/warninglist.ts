import { Command } from 'commander';
import { choice } from '../config/parsers.js';
import { ago, clip, counted, isoTime, number } from '../formats/words.js';
import { announceNew } from '../operations/missing-database.js';
import { listWarninglists } from '../store/guards/warninglists.js';
import { defang } from '../values/fang.js';
import type { Action } from '../values/warninglists.js';
import { ACTIONS } from '../values/warninglists.js';
import { argumentOf } from './arguments.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { asOperator } from './operator.js';

const operations = (): Promise<typeof import('../operations/warninglists.js')> =>
  import('../operations/warninglists.js');

export function warninglistCommand(): Command {
  const add = bridgeCommand('add', 'Load MISP warninglists, or replace those of the same names')
    .argument('<FROM>', 'A list.json, a folder of them, or a URL')
    .requiredOption(
      '--action <ACTION>',
      'suppress: serve it nowhere; guard: keep it out of views; warn: only say so',
      argumentOf(choice(ACTIONS)),
    )
    .option('--exact', 'Match names exactly, and nothing beneath them, as lists of popular sites do anyway')
    .option('--dry-run', 'Read the lists, and count the values that they would hit')
    .action(
      async (
        from: string,
        { action, exact = false, dryRun = false }: { action: Action; exact?: boolean; dryRun?: boolean },
      ) => {
        const { addWarninglists } = await operations();
        const added = await asOperator(
          add,
          (context) => addWarninglists(context, from, { action, exact, dryRun }),
          dryRun ? undefined : announceNew,
        );
        const { lists, hits } = added;
        print(add, added, [
          ...columns([
            ['LIST', 'ENTRIES', 'CHANGE', ''],
            ...lists.map(({ name, entries, change, note }) => [
              clip(name, 80),
              number(entries),
              change,
              note ?? '',
            ]),
          ]),
          hits
            ? `Nothing was changed. They would ${action === 'warn' ? 'warn of' : action} ${counted(hits.count, 'value')}${hits.count > 0 ? `, such as ${hits.examples.map(defang).join(', ')}` : ''}.`
            : 'The server applies them within seconds.',
        ]);
      },
    );

  const list = bridgeCommand('list', 'List the warninglists, with their age').action(() =>
    withStore(list, async ({ read }) => {
      const all = await listWarninglists(read);
      const rows = all.map(({ name, action, size, added_at, origin }) => [
        name,
        action,
        number(size),
        ago(added_at, Date.now()),
        origin,
      ]);
      print(
        list,
        all.map(({ name, action, size, added_at, origin }) => ({
          name,
          action,
          entries: size,
          loadedAt: isoTime(added_at),
          origin,
        })),
        all.length > 0
          ? columns([['NAME', 'ACTION', 'ENTRIES', 'LOADED', 'FROM'], ...rows])
          : 'There are no warninglists. Add one with: warninglist add',
      );
    }),
  );

  const remove = bridgeCommand('remove', 'Remove warninglists. What they held back returns')
    .argument('<NAME...>', 'Their names, or the file, folder or URL that they came from')
    .action(async (names: string[]) => {
      const { removeWarninglists } = await operations();
      const removed = await asOperator(remove, (context) => removeWarninglists(context, names));
      print(remove, { removed }, `Removed ${counted(removed.length, 'warninglist')}.`);
    });

  return new Command('warninglist')
    .description('Manage lists of values that are dangerous to block')
    .addCommand(add)
    .addCommand(list)
    .addCommand(remove);
}
