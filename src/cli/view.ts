import { Command } from 'commander';
import { VIEW_KEYS } from '../config/settings/views.js';
import { announceNew } from '../operations/missing-database.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { changesOf, requiredChangesOf, withEntryFlags } from './entry-flags.js';
import { asOperator } from './operator.js';

const operations = (): Promise<typeof import('../operations/views.js')> => import('../operations/views.js');

export function viewCommand(): Command {
  const add = withEntryFlags(bridgeCommand('add', 'Add a view, with no restart'), VIEW_KEYS)
    .argument('<ALIAS>', 'Its name in URLs and grants')
    .action(async (given: string) => {
      const { addView } = await operations();
      const { id, alias } = await asOperator(
        add,
        (context) => addView(context, given, changesOf(add, VIEW_KEYS)),
        announceNew,
      );
      print(add, { id, alias }, `Added the view ${alias}, with the id ${id}. The server fills it.`);
    });

  const set = withEntryFlags(
    bridgeCommand('set', 'Change a view. What no longer passes is revoked in it'),
    VIEW_KEYS,
    { unset: true },
  )
    .argument('<VIEW>', 'An id or an alias')
    .action(async (name: string) => {
      const changes = requiredChangesOf(set, VIEW_KEYS);
      const { setView } = await operations();
      const { id, alias } = await asOperator(set, (context) => setView(context, name, changes));
      print(set, { id, alias }, `Changed the view ${alias}. The server brings it in line.`);
    });

  const list = bridgeCommand('list', 'List the views').action(() =>
    withStore(list, async ({ read }) => {
      const views = await (await operations()).listViews(read);
      const rows = views.map(({ alias, id, definedIn, settings }) => [
        alias,
        id ?? '',
        definedIn ? `${definedIn} (read-only)` : 'a command',
        Object.entries(settings)
          .flatMap(([key, value]) => (value === false && key !== 'guards' ? [] : `${key}=${value}`))
          .join(' '),
      ]);
      print(
        list,
        views,
        views.length > 0
          ? columns([['ALIAS', 'ID', 'DEFINED BY', 'SETTINGS'], ...rows])
          : 'There are no views. Add one with: view add',
      );
    }),
  );

  const remove = bridgeCommand('remove', 'Close a view. Its pollers keep what they have')
    .argument('<VIEW>', 'An id or an alias')
    .action(async (name: string) => {
      const { removeView } = await operations();
      const { id, alias } = await asOperator(remove, (context) => removeView(context, name));
      print(
        remove,
        { id, alias, removed: true },
        `Removed the view ${alias}. Its pollers get no revocations: clear what they hold from it.`,
      );
    });

  const view = new Command('view').description('Manage read-only collections that filter others');
  for (const command of [add, set, list, remove]) view.addCommand(command);
  return view;
}
