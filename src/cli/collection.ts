import { Command } from 'commander';
import { COLLECTION_KEYS } from '../config/settings/collections.js';
import { announceNew } from '../operations/missing-database.js';
import type { Collection } from '../store/collections.js';
import { listCollections } from '../store/collections.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { changesOf, requiredChangesOf, withEntryFlags } from './entry-flags.js';
import { asOperator } from './operator.js';

const operations = (): Promise<typeof import('../operations/collections.js')> =>
  import('../operations/collections.js');

export function collectionCommand(): Command {
  const { title, description, 'default-tlp': tlp, 'anonymous-read': anonymous } = COLLECTION_KEYS;
  const localKeys = {
    title: title.describe('The title that clients show. Default: its alias'),
    description,
    'default-tlp': tlp.describe('The marking of what has none. Default: amber'),
    'default-severity': COLLECTION_KEYS['default-severity'],
    review: COLLECTION_KEYS.review,
    'anonymous-read': anonymous,
  };
  const add = withEntryFlags(
    bridgeCommand('add', 'Add a local collection, which has no enclave behind it'),
    localKeys,
  )
    .argument('<ALIAS>', 'Its name in URLs and grants')
    .action(async (alias: string) => {
      const { addCollection } = await operations();
      show(
        add,
        await asOperator(
          add,
          (context) => addCollection(context, alias, changesOf(add, localKeys)),
          announceNew,
        ),
      );
    });

  const set = withEntryFlags(
    bridgeCommand('set', "Change a collection's settings, with no restart"),
    COLLECTION_KEYS,
    { unset: true },
  )
    .argument('<COLLECTION>', 'An id or an alias')
    .action(async (name: string) => {
      const changes = requiredChangesOf(set, COLLECTION_KEYS);
      const { setCollection } = await operations();
      show(set, await asOperator(set, (context) => setCollection(context, name, changes)));
    });

  const list = bridgeCommand('list', 'List the collections and views').action(() =>
    withStore(list, async ({ read }) => {
      const all = (await listCollections(read)).map(shown).sort((a, b) => a.alias.localeCompare(b.alias));
      const rows = all.map(({ alias, kind, exposed, id, title }) => [
        alias,
        kind,
        exposed ? 'yes' : 'no',
        id,
        title,
      ]);
      print(list, all, columns([['ALIAS', 'KIND', 'EXPOSED', 'ID', 'TITLE'], ...rows]));
    }),
  );
  return new Command('collection')
    .description('Add local collections, and change any collection')
    .addCommand(add)
    .addCommand(set)
    .addCommand(list);
}

function shown({
  id,
  alias,
  title,
  description,
  kind,
  exposed,
  settings: { guards, inherited: _, ...settings },
}: Collection): Pick<Collection, 'id' | 'alias' | 'title' | 'description' | 'kind' | 'exposed'> & {
  settings: Partial<Collection['settings']>;
} {
  return {
    id,
    alias,
    title,
    description,
    kind,
    exposed,
    settings: { ...settings, ...(kind === 'view' && { guards }) },
  };
}

function show(command: Command, collection: Collection): void {
  const { settings, ...rest } = shown(collection);
  const { defaultTlp, defaultSeverity, review, anonymousRead } = settings;
  const all = {
    ...rest,
    ...(collection.kind === 'local' ? { defaultTlp, defaultSeverity, review, anonymousRead } : settings),
  };
  const rows = Object.entries(all).flatMap(([name, value]) =>
    value === null ? [] : [[name.replace(/[A-Z]/g, '-$&').toLowerCase(), String(value)]],
  );
  print(command, shown(collection), columns(rows));
}
