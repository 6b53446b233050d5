import { Command } from 'commander';
import { SOURCE_KEYS } from '../config/settings/sources.js';
import { UserError } from '../errors/user-error.js';
import { ago, clip, counted, number, span } from '../formats/words.js';
import { announceNew } from '../operations/missing-database.js';
import { describeShrinkage, timesOf } from '../operations/sources/health.js';
import type { ShownSource } from '../operations/sources/sources.js';
import type { Preview } from '../sources/kind.js';
import type { PollResult } from '../sources/poll.js';
import { bridgeCommand, columns, print } from './command.js';
import { changesOf, requiredChangesOf, withEntryFlags } from './entry-flags.js';
import { EXIT } from './exit.js';
import { asOperator } from './operator.js';

const operations = (): Promise<typeof import('../operations/sources/sources.js')> =>
  import('../operations/sources/sources.js');

const DRY_RUN = ['--dry-run', 'Show how it is read, and store nothing'] as const;

export function sourceCommand(): Command {
  const add = withEntryFlags(
    bridgeCommand('add', 'Follow a TAXII collection, a MISP feed or a file, into a collection of its own')
      .argument('<NAME>', "Its name, and its collection's alias")
      .option('--preset <NAME>', 'Begin with the settings for a public feed. `source presets` lists them'),
    SOURCE_KEYS,
  )
    .option(...DRY_RUN)
    .action(async (name: string, { preset, dryRun }: { preset?: string; dryRun?: boolean }) => {
      const { addSource, previewSource } = await operations();
      const changes = { ...changesOf(add, SOURCE_KEYS), ...(preset && { preset }) };
      const { source, preview, terms } = await asOperator(
        add,
        async (context) =>
          dryRun
            ? { source: undefined, ...(await previewSource(context, changes)) }
            : addSource(context, name, changes),
        announceNew,
      );
      print(add, { ...(source && dataOf(source)), ...preview, terms }, [
        ...previewLines(preview, !source),
        ...(terms ? [`Terms of use: ${terms}`] : []),
        source
          ? `Added ${source.name}, as a ${source.mode}. A running server polls it now and every ${span(source.every)}; so does: source poll ${source.name}`
          : 'Nothing was stored.',
      ]);
    });

  const set = withEntryFlags(
    bridgeCommand('set', 'Change a source, with no restart').argument('<NAME>'),
    SOURCE_KEYS,
    { unset: true },
  )
    .option('--resettle', 'Work out its layout again, after the feed has changed it')
    .option(...DRY_RUN)
    .action(async (name: string, options: { resettle?: boolean; dryRun?: boolean }) => {
      const changes = (options.resettle || options.dryRun ? changesOf : requiredChangesOf)(set, SOURCE_KEYS);
      const { setSource } = await operations();
      const { source, preview } = await asOperator(set, (context) =>
        setSource(context, name, changes, options),
      );
      print(set, { ...dataOf(source), preview }, [
        ...(preview ? previewLines(preview, options.dryRun ?? false) : []),
        ...(options.dryRun ? ['Nothing was stored.'] : columns(Object.entries(source.settings))),
      ]);
    });

  const list = bridgeCommand('list', 'List the sources, and how their polls go').action(async () => {
    const all = await asOperator(list, (await operations()).listSources);
    const now = Date.now();
    const rows = all.map(({ name, format, mode, every, health, succeededAt, changedAt, url }) => [
      ...[name, format, mode, span(every), health],
      ...[ago(succeededAt, now), ago(changedAt, now), url],
    ]);
    const notes = all.flatMap(({ name, failure, held, notes: own }) =>
      [...(failure ? [failure.message] : []), ...(held ? [describeShrinkage(held)] : []), ...own].map(
        (note) => `${name}: ${note}`,
      ),
    );
    print(
      list,
      all.map(dataOf),
      all.length > 0
        ? [
            ...columns([
              ['NAME', 'FORMAT', 'MODE', 'EVERY', 'STATE', 'LAST READ', 'LAST CHANGE', 'URL'],
              ...rows,
            ]),
            ...notes,
          ]
        : 'There are no sources. Add one with: source add',
    );
  });

  const presets = bridgeCommand(
    'presets',
    'List the public feeds that --preset knows, with their terms of use',
  ).action(async () => {
    const all = (await import('../operations/sources/presets.js')).listPresets();
    print(
      presets,
      all,
      columns(
        all.flatMap(({ name, about, terms }) => [
          [name, about],
          ['', `  ${terms}`],
        ]),
      ),
    );
  });

  return new Command('source')
    .description("Follow partners' TAXII servers, MISP feeds and public lists")
    .addCommand(add)
    .addCommand(set)
    .addCommand(list)
    .addCommand(
      pollCommand(
        'poll',
        'Poll a source now. Exits 1 if that fails, and 3 if a shrinkage waits',
        'pollSourceNow',
      ),
    )
    .addCommand(
      pollCommand(
        'approve',
        'Accept that a source has shrunk sharply, and revoke what it lacks',
        'approveShrinkage',
      ),
    )
    .addCommand(pollCommand('remove', 'Stop following a source, and revoke all that it gave', 'removeSource'))
    .addCommand(presets);
}

function pollCommand(
  verb: string,
  description: string,
  operation: 'pollSourceNow' | 'approveShrinkage' | 'removeSource',
): Command {
  const command = bridgeCommand(verb, description).argument('<NAME>');
  return command.action(async (name: string) => {
    const run = (await operations())[operation];
    const result = await asOperator(command, (context) => run(context, name));
    const isRemoved = verb === 'remove' && result.outcome === 'done';
    const removal = `Removed ${name}, and revoked ${counted(result.withdrawn, 'object')}. Its collection stays, so that pollers learn of that.`;
    print(command, { name, ...result }, isRemoved ? removal : resultLines(name, result));
    if (result.error !== null) throw new UserError(`The poll of ${name} failed. ${result.error}`);
    if (result.outcome === 'shrinkage-held') process.exitCode = EXIT.negative;
  });
}

function resultLines(
  name: string,
  { added, changed, withdrawn, held, shrinkage, notes, error }: PollResult,
): string[] {
  return [
    `${name}: ${number(added)} added, ${number(changed)} changed, ${number(withdrawn)} withdrawn${held > 0 ? `, ${number(held)} held for review` : ''}.`,
    ...(error === null ? notes : []),
    ...(shrinkage
      ? [`It has shrunk sharply. ${describeShrinkage(shrinkage)} If that is right: source approve ${name}`]
      : []),
  ];
}

function previewLines({ values, counts, notes }: Preview, withValues: boolean): string[] {
  const tally = Object.entries(counts).map(([type, count]) => `${number(count)} ${type}`);
  return [
    ...(withValues && values.length > 0
      ? columns([['TYPE', 'VALUE'], ...values.map(({ type, value }) => [type, clip(value, 120)])])
      : []),
    `Read ${tally.join(', ') || 'nothing yet'}.`,
    ...notes,
  ];
}

function dataOf({ every, ...source }: ShownSource): object {
  return { ...source, ...timesOf(source), everyMs: every };
}
