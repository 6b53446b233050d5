import { type Command, Option } from 'commander';
import type { TlpLevel } from '../../stix/tlp.js';
import { argumentOf, repeatedList } from '../access/arguments.js';
import { bridgeCommand } from '../command.js';
import { choice, integer, text, tlp } from '../settings/parsers.js';

const FORMATS = ['bundle', 'csv'] as const;

export interface ExportFlags {
  format?: (typeof FORMATS)[number];
  output?: string;
  maxTlp?: TlpLevel;
  type?: string[];
  minConfidence?: number;
  activeOnly?: boolean;
  includeInactive?: boolean;
}

const HELP = `
A bundle holds the newest version of each object, revocations included, as a poller would get them.
CSV has a row for each value of each indicator. It is fit for a blocklist: values that are revoked,
expired, not yet valid or benign are left out unless you ask for them.

A summary says what was written and what was left out. Without --output it goes to standard error.
Exits 3 when nothing matched; the output is then valid and empty.`;

export function exportCommand(): Command {
  const command = bridgeCommand('export', 'Write a collection as a STIX bundle or as CSV', ['mappings'])
    .argument('<COLLECTION>', 'An id or an alias')
    .option(
      '--format <FORMAT>',
      'bundle or csv (default: csv if the output ends in .csv, otherwise bundle)',
      argumentOf(choice(FORMATS)),
    )
    .option('-o, --output <FILE>', 'Replaced only once the export is complete (default: standard output)')
    .option('--max-tlp <TLP>', 'The strictest marking to include (default red)', argumentOf(tlp))
    .option(
      '--type <TYPES>',
      'Only these: STIX types in a bundle (indicator,report), value types in CSV (ipv4,domain)',
      repeatedList(text.toLowerCase()),
    )
    .option(
      '--min-confidence <NUMBER>',
      'Leave out indicators below this confidence, and unscored ones',
      argumentOf(integer(0, 100)),
    )
    .option('--active-only', 'Leave out what is revoked, expired, not yet valid or benign (default for CSV)')
    .addOption(
      new Option(
        '--include-inactive',
        'Include those (default for a bundle). In CSV, `status` marks them',
      ).conflicts('activeOnly'),
    )
    .addHelpText('after', HELP);
  return command.action(async (name: string, flags: ExportFlags) =>
    (await import('./export.js')).exportCollection(command, name, flags),
  );
}
