import { basename } from 'node:path';
import { Command } from 'commander';
import { z } from 'zod';
import { integer, tlp } from '../config/parsers.js';
import { UserError } from '../errors/user-error.js';
import { clip, counted, tlpName } from '../formats/words.js';
import type { Filing, ReportChanges } from '../operations/reports/file.js';
import { defang } from '../values/fang.js';
import { argumentOf, repeated, repeatedList } from './arguments.js';
import { bridgeCommand, columns, print } from './command.js';
import { readInput } from './input.js';
import { asOperator } from './operator.js';

interface Flags extends Pick<ReportChanges, 'title' | 'severity' | 'tlp' | 'exclude' | 'include' | 'dryRun'> {
  collection?: string;
  tag?: string[];
  excludeType?: string[];
}

const WHICH = ['--collection <COLLECTION>', 'Needed only where several collections hold the id'] as const;
const OUTCOMES: Record<Filing['outcome'], string> = {
  stored: 'It is served now.',
  waiting: 'The server sends it to the service, now or at its next start.',
  held: 'Some or all of it waits for review.',
  unchanged: 'It was so already, and nothing changed.',
  'dry-run': 'This was a dry run, and nothing changed.',
};

// Loaded when needed, so that the other commands start quickly.
const filing = (): Promise<typeof import('../operations/reports/file.js')> =>
  import('../operations/reports/file.js');
const browsing = (): Promise<typeof import('../operations/reports/browse.js')> =>
  import('../operations/reports/browse.js');

export function reportCommand(): Command {
  return new Command('report')
    .description('File reports, and change them')
    .addCommand(addCommand())
    .addCommand(listCommand())
    .addCommand(showCommand())
    .addCommand(editCommand())
    .addCommand(tagCommand())
    .addCommand(removeCommand());
}

function withChanges(command: Command): Command {
  return command
    .option('--tag <TAG>', 'Add a tag; may be repeated', repeated)
    .option('--severity <WORD>', "low, medium, high, benign or none. It sets the indicators' confidence")
    .option(
      '--tlp <TLP>',
      "Its marking (default: the collection's, or a stricter one that the text states)",
      argumentOf(tlp),
    )
    .option(
      '--exclude <VALUE>',
      'Leave out a value, with all under a domain or in a block; may be repeated',
      repeated,
    )
    .option(
      '--exclude-type <TYPE>',
      'Leave out a type, such as file, email, hash or url; may be repeated',
      repeatedList(z.string()),
    )
    .option(
      '--include <VALUE>',
      'Make an indicator of a value that is only context; may be repeated',
      repeated,
    )
    .option('--dry-run', 'Show each value, and change nothing');
}

const changesOf = ({ tag, excludeType, ...flags }: Flags): ReportChanges => ({
  ...flags,
  tags: tag,
  excludeTypes: excludeType,
});

async function contentOf(file: string): Promise<Buffer> {
  const { MOST_REPORT_BYTES } = await import('../operations/reports/reading.js');
  return readInput(file, MOST_REPORT_BYTES, 'File it in parts.');
}

function addCommand(): Command {
  const command = bridgeCommand('add', 'File a report, with an indicator for each value in it')
    .argument('<FILE>', 'Text, Markdown, HTML, a PDF or an .eml; - for standard input')
    .requiredOption('--collection <COLLECTION>', "An enclave's collection, or a local one")
    .option('--title <TEXT>', "Default: a mail's subject, a page's title, or the file's name");
  return withChanges(command).action(async (file: string, flags: Flags & { collection: string }) => {
    const [{ addReport }, content] = await Promise.all([filing(), contentOf(file)]);
    const given = {
      ...changesOf(flags),
      collection: flags.collection,
      content,
      fallbackTitle: file === '-' ? undefined : basename(file),
    };
    const filed = await asOperator(command, (context) => addReport(context, given));
    print(command, filed, describe(filed));
  });
}

function editCommand(): Command {
  const command = bridgeCommand('edit', "Change a report. A filed report's indicators follow")
    .argument('<ID>')
    .argument('[FILE]', 'Its new text; - for standard input')
    .option(...WHICH)
    .option('--title <TEXT>', 'Its new title');
  return withChanges(command).action(async (id: string, file: string | undefined, flags: Flags) => {
    const [{ editReport }, content] = await Promise.all([
      filing(),
      file === undefined ? file : contentOf(file),
    ]);
    const filed = await asOperator(command, (context) =>
      editReport(context, { ...changesOf(flags), id, content }),
    );
    print(command, filed, describe(filed));
  });
}

function tagCommand(): Command {
  const command = bridgeCommand('tag', "Add or remove a report's tags")
    .argument('<ID>')
    .argument('[TAG...]', 'Tags to add. One such as severity-high or tlp:amber sets that')
    .option('--remove <TAG>', 'A tag to remove; may be repeated', repeated)
    .option(...WHICH);
  return command.action(
    async (id: string, add: string[], { remove = [], collection }: Flags & { remove?: string[] }) => {
      if (add.length + remove.length === 0)
        throw new UserError('Give a tag to add, or --remove TAG.', 'invalid');
      const { tagReport } = await filing();
      const filed = await asOperator(command, (context) =>
        tagReport(context, { id, collection, add, remove }),
      );
      print(command, filed, describe(filed));
    },
  );
}

function removeCommand(): Command {
  const command = bridgeCommand('remove', 'Revoke a report, and the indicators that were filed with it')
    .argument('<ID>')
    .option(...WHICH);
  return command.action(async (id: string, { collection }: Flags) => {
    const { removeReport } = await filing();
    const removed = await asOperator(command, (context) => removeReport(context, { id, collection }));
    print(command, removed, [
      `Removed "${removed.title}" from ${removed.collection}, and revoked ${counted(removed.revoked.length, 'value')} with it.`,
      ...(removed.outcome === 'waiting' ? ['The server tells the service, now or at its next start.'] : []),
    ]);
  });
}

function listCommand(): Command {
  const command = bridgeCommand('list', 'List reports, the last changed first')
    .option('--collection <COLLECTION>', 'Default: all but the views')
    .option('--tag <TAG>', 'Only those with this tag')
    .option('--search <TEXT>', 'Only those with this in their title or text')
    .option('--limit <N>', 'How many', argumentOf(integer(1, 10_000)), 50);
  return command.action(
    async (flags: { collection?: string; tag?: string; search?: string; limit: number }) => {
      const { listReports } = await browsing();
      const found = await asOperator(command, (context) => listReports(context, flags));
      const rows = found.reports.map((each) => [
        ...[each.id, each.collection, each.modified.slice(0, 10), each.tlp, each.origin],
        ...[clip(each.title, 60), clip(each.tags.join(','), 40)],
      ]);
      const table = columns([['ID', 'COLLECTION', 'CHANGED', 'TLP', 'ORIGIN', 'TITLE', 'TAGS'], ...rows]);
      print(
        command,
        found,
        rows.length === 0
          ? 'No reports.'
          : [...table, ...(found.more ? ['There are more: raise --limit.'] : [])],
      );
    },
  );
}

function showCommand(): Command {
  const command = bridgeCommand('show', 'Show a report, with its values and its text')
    .argument('<ID>')
    .option(...WHICH);
  return command.action(async (id: string, { collection }: Flags) => {
    const { showReport } = await browsing();
    const report = await asOperator(command, (context) => showReport(context, { id, collection }));
    const rows = report.values.map(({ type, value, confidence }) => [
      type ?? '',
      confidence ?? '',
      defang(value),
    ]);
    print(command, report, [
      `${report.title}${report.removed ? ' (removed)' : ''}`,
      [
        report.collection,
        tlpName(report.tlp),
        report.origin,
        `changed ${report.modified}`,
        ...report.tags,
      ].join(', '),
      ...(rows.length > 0 ? ['', ...columns([['TYPE', 'CONFIDENCE', 'VALUE'], ...rows])] : []),
      '',
      ...report.text.split(/\r?\n/),
    ]);
  });
}

function describe(filed: Filing): string[] {
  const { id, collection, title, tags, confidence, values, leftOut, revoked, outcome } = filed;
  const rows = [
    ...values.map(({ type, value, known, guarded, suppressed, context }) => {
      const notes = [
        known ? 'known' : 'new',
        guarded && `guarded: ${guarded}`,
        context && `only context: ${context}`,
        suppressed && `not served: ${suppressed}`,
      ];
      return [type, clip(defang(value), 90), notes.filter(Boolean).join('; ')];
    }),
    ...leftOut.map(({ type, value, reason }) => [type, clip(defang(value), 90), `left out: ${reason}`]),
    ...revoked.map((value) => ['', clip(defang(value), 90), 'revoked']),
  ];
  const count = values.filter(({ context }) => !context).length;
  const facts = [
    tlpName(filed.tlp),
    ...(values.length + leftOut.length > 0 ? [counted(count, 'value')] : []),
    confidence === null ? 'no severity' : `confidence ${confidence}`,
    ...(tags.length > 0 ? [`tags ${tags.join(', ')}`] : []),
  ];
  return [
    ...(rows.length > 0 ? [...columns([['TYPE', 'VALUE', 'NOTES'], ...rows]), ''] : []),
    `"${title}" in ${collection}: ${facts.join(', ')}.`,
    OUTCOMES[outcome],
    ...(outcome === 'dry-run' ? [] : [id]),
  ];
}
