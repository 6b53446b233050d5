import { type Command, Option } from 'commander';
import { settingsInForce } from '../config/kept.js';
import { choice, integer, text, tlp } from '../config/parsers.js';
import { UserError } from '../errors/user-error.js';
import { FILES } from '../formats/lists/catalogue.js';
import { PROFILES } from '../formats/lists/plain.js';
import { printable } from '../formats/words.js';
import type { ExportSummary } from '../operations/export.js';
import type { TlpLevel } from '../stix/tlp.js';
import { argumentOf, repeatedList } from './arguments.js';
import { bridgeCommand, print } from './command.js';
import { EXIT } from './exit.js';
import { asOperator } from './operator.js';

const FORMATS = ['bundle', 'csv', 'list'] as const;
type FormatName = (typeof FORMATS)[number];
const isGeneral = (format: string): format is FormatName => FORMATS.some((name) => name === format);

interface ExportFlags {
  format?: string;
  profile?: string;
  limit?: number;
  output?: string;
  maxTlp?: TlpLevel;
  type?: string[];
  minConfidence?: number;
  activeOnly?: boolean;
  includeInactive?: boolean;
}

const HELP = `
A bundle holds the newest version of each object, revocations included, as a poller would get them.
CSV has a row for each value, with its standing. It is fit for a blocklist: values that are revoked,
expired, not yet valid, benign or guarded are left out unless you ask for them.
A list has those values alone, one a line.

A summary says what was written and what was left out. Without --output it goes to standard error.
Exits 3 when nothing matched; the output is then valid and empty.`;

export function exportCommand(): Command {
  const command = bridgeCommand(
    'export',
    'Write a collection as a STIX bundle, as CSV or as a list for a device',
    ['mappings'],
  )
    .argument('<COLLECTION>', 'An id or an alias')
    .option(
      '--format <FORMAT>',
      'bundle, csv, list, or a file of /lists such as ip.txt or rpz.zone (default: csv for a .csv output, list for .txt, .list or .lst, otherwise bundle)',
      argumentOf(choice([...FORMATS, ...FILES])),
    )
    .option(
      '--profile <PROFILE>',
      "With a file of /lists: the device's syntax",
      argumentOf(choice(Object.keys(PROFILES))),
    )
    .option('--limit <NUMBER>', 'With a file of /lists: only the best so many', argumentOf(integer(1)))
    .option('-o, --output <FILE>', 'Replaced only once the export is complete (default: standard output)')
    .option('--max-tlp <TLP>', 'The strictest marking to include (default red)', argumentOf(tlp))
    .option(
      '--type <TYPES>',
      'Only these: STIX types in a bundle (indicator,report), value types otherwise (ipv4,domain)',
      repeatedList(text.toLowerCase()),
    )
    .option(
      '--min-confidence <NUMBER>',
      'Leave out indicators below this confidence, and unscored ones',
      argumentOf(integer(0, 100)),
    )
    .option(
      '--active-only',
      'Leave out what is revoked, expired, not yet valid or benign, and in CSV what is guarded (default for CSV)',
    )
    .addOption(
      new Option(
        '--include-inactive',
        'Include those (default for a bundle). In CSV, `status` marks them',
      ).conflicts('activeOnly'),
    )
    .addHelpText('after', HELP);
  return command.action(async (collection: string, flags: ExportFlags) => {
    const output = flags.output === '-' ? undefined : flags.output;
    const format = flags.format ?? formatOfFile(output ?? '');
    const { profile, limit } = flags;
    if (isGeneral(format) ? (profile ?? limit) : flags.type)
      throw new UserError(
        '--profile and --limit go with a file of /lists, such as --format ip.txt, and --type with the other formats.',
        'invalid',
      );
    if (format !== 'bundle' && format !== 'csv' && flags.includeInactive)
      throw new UserError('A list cannot say which values are inactive. Use --format csv.', 'invalid');
    const { maxTlp = 'red', type: types, minConfidence = 0 } = flags;
    const activeOnly = flags.activeOnly ?? (format !== 'bundle' && !flags.includeInactive);
    const [{ exportCollection, exportList }, { loadMappings }] = await Promise.all([
      import('../operations/export.js'),
      import('../mapping/tables/load.js'),
    ]);
    const summary = await asOperator(command, async (context, given) => {
      if (!isGeneral(format))
        return exportList(
          context,
          collection,
          { file: format, profile, limit, ceiling: maxTlp, minConfidence },
          output,
        );
      const { mappings } =
        format === 'bundle'
          ? { mappings: undefined }
          : await settingsInForce(context.store.read, given, ['mappings']);
      return exportCollection(context, loadMappings(mappings), {
        collection,
        format,
        output,
        maxTlp,
        types,
        minConfidence,
        activeOnly,
      });
    });
    const lines = describe(summary, format === 'bundle' ? 'objects' : 'values');
    if (output) print(command, summary, lines);
    else
      console.error(command.getOptionValue('json') ? JSON.stringify(summary) : printable(lines.join('\n')));
    if (summary.written === 0) process.exitCode = EXIT.negative;
  });
}

function formatOfFile(file: string): FormatName {
  if (/\.csv$/i.test(file)) return 'csv';
  if (/\.(txt|list|lst)$/i.test(file)) return 'list';
  const [unwritten] = /\.(tsv|xlsx?|ods|xml|ya?ml|html?|pdf|gz|zip)$/i.exec(file) ?? [];
  if (!unwritten) return 'bundle';
  throw new UserError(
    `No format writes ${unwritten} files. Choose another name, or give --format.`,
    'invalid',
  );
}

function describe(
  { collection, written, strictestTlp, inactive, leftOut }: ExportSummary,
  unit: string,
): string[] {
  const listed = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([reason, count]) => `${count} ${reason.replaceAll('-', ' ').replace(/^(low|no) /, 'with $1 ')}`)
      .join(', ');
  const marking = strictestTlp ? `, marked up to TLP:${strictestTlp.toUpperCase()}` : '';
  return [
    `Wrote ${written} ${written === 1 ? unit.slice(0, -1) : unit} of ${collection}${marking}.`,
    listed(inactive) && `Among them, and not to be blocked: ${listed(inactive)}.`,
    listed(leftOut) && `Left out: ${listed(leftOut)}.`,
  ].filter(Boolean);
}
