import { Command } from 'commander';
import { UserError } from '../../errors/user-error.js';
import { counted } from '../../formats/words.js';
import { defang } from '../../values/fang.js';
import { bridgeCommand } from '../command.js';
import { hubAction } from './action.js';

interface Flags {
  all?: boolean;
  enclave?: string;
  dryRun?: boolean;
}

export function hubReportCommand(): Command {
  const reread = bridgeCommand(
    'reread',
    "Extract stored reports' values again, by today's rules and malware names",
  )
    .argument('[REPORT_ID...]')
    .option('--enclave <ENCLAVE>', 'All reports of this enclave')
    .option('--all', 'All reports of the hub')
    .option('--dry-run', 'Show what would change, and change nothing');
  return new Command('report').description("The hub's stored reports").addCommand(
    hubAction(reread, async (db, ids: string[], flags: Flags) => {
      if (ids.length === 0 && !flags.all && flags.enclave === undefined)
        throw new UserError('Name the reports, or give --enclave or --all.', 'invalid');
      const { rereadReports } = await import('../../hub/admin/reread.js');
      const { read, changed } = await rereadReports(db, ids, flags);
      const lines = changed.flatMap(({ reportId, title, added, removed }) => [
        `${reportId}  ${title}`,
        ...added.map(({ type, value }) => `  + ${type} ${defang(value)}`),
        ...removed.map(({ type, value }) => `  - ${type} ${defang(value)}`),
      ]);
      const outcome = flags.dryRun ? 'would change' : 'changed';
      return [
        { read, changed },
        [...lines, `Read ${counted(read, 'report')}; ${changed.length} ${outcome}.`],
      ];
    }),
  );
}
