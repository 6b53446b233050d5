import type { Command } from 'commander';
import { clip } from '../formats/words.js';
import type { LookupResult } from '../operations/lookup.js';
import { describeFeedback } from '../review/totals.js';
import { defang } from '../values/fang.js';
import { bridgeCommand, columns, print } from './command.js';
import { linesOf } from './input.js';
import { asOperator } from './operator.js';

const HELP = `
It reads up to 10,000 values as people paste them: defanged, quoted, with a port, several on a line.
Exit codes: 0 done, whatever was found. Input that is no value is listed as that.`;

export function lookupCommand(): Command {
  const command = bridgeCommand('lookup', 'Say whether values may be blocked, and where they are held')
    .argument('<VALUE...>', 'Values or names; - for standard input')
    .addHelpText('after', HELP);
  return command.action(async (given: string[]) => {
    const { askerOf, lookUp } = await import('../operations/lookup.js');
    const lines = await linesOf(given);
    const results = await asOperator(command, (context) => lookUp(context, askerOf(context.operator), lines));
    const headings = ['VALUE', 'STANDING', 'CONFIDENCE', 'VALID UNTIL', 'COLLECTIONS', 'NOTES'];
    print(command, { results }, columns([headings, ...results.map(rowOf)]));
  });
}

function rowOf({
  input,
  value,
  standing,
  collections,
  reports,
  moreReports,
  coveredBy,
  feedback,
}: LookupResult): (string | number)[] {
  if (value === null || !standing) return [clip(input, 80), 'not a value'];
  const notes = [
    ...standing.reasons.filter(
      (reason, at) =>
        (standing.state === 'suppressed' && at === 0) || /^(?:It is guarded|Take care)/.test(reason),
    ),
    feedback && describeFeedback(feedback),
    reports[0] &&
      `In "${clip(reports[0].title, 60)}"${moreReports || reports.length > 1 ? ' and other reports' : ''}.`,
    coveredBy && `Under ${defang(coveredBy.value)}, which is ${coveredBy.state}.`,
  ];
  return [
    clip(defang(value), 80),
    standing.state,
    standing.confidence ?? '',
    standing.validUntil?.slice(0, 10) ?? '',
    collections.map(({ alias }) => alias).join(','),
    notes.filter(Boolean).join(' '),
  ];
}
