import type { Command } from 'commander';
import { DAY, SECOND } from '../clock/duration.js';
import { choice } from '../config/parsers.js';
import { csvLine } from '../formats/csv.js';
import { isoTime } from '../formats/words.js';
import { argumentOf, parseTime } from './arguments.js';
import { bridgeCommand, columns, print } from './command.js';
import { asOperator } from './operator.js';

export function contributionsCommand(): Command {
  const past = (text: string): number => parseTime(text, 'ago');
  const command = bridgeCommand('contributions', 'Report what each organisation gave and fetched in a period')
    .option('--since <WHEN>', 'From this date or time, or from so long ago (default 30d)', past)
    .option('--until <WHEN>', 'Up to but not including this time (default now)', past)
    .option(
      '--format <FORMAT>',
      'table, json or csv (default table)',
      argumentOf(choice(['table', 'json', 'csv'])),
    );
  return command.action(
    async ({
      until = Date.now() + SECOND,
      since = until - 30 * DAY,
      format,
    }: {
      since?: number;
      until?: number;
      format?: string;
    }) => {
      const { contributionTable, reportContributions } = await import('../operations/contributions.js');
      const organisations = await asOperator(command, (context) =>
        reportContributions(context, since, until),
      );
      const [names = [], ...rows] = contributionTable(organisations);
      if (format === 'csv') return void process.stdout.write([names, ...rows].map(csvLine).join(''));
      if (format === 'json') command.setOptionValue('json', true);
      const headings = names.map((heading) => String(heading).toUpperCase().replace('_', ' '));
      print(command, { since: isoTime(since), until: isoTime(until), organisations }, [
        `From ${isoTime(since)} to ${isoTime(until)}. Fetches are counted in objects, and the rest in values.`,
        ...columns([headings, ...rows]),
      ]);
    },
  );
}
