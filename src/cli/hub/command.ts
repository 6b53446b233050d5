import { Command } from 'commander';
import { addNote } from '../../hub/reports/notes.js';
import { bridgeCommand } from '../command.js';
import { hubAction } from './action.js';
import { hubAuditCommand } from './audit.js';
import { companyCommand, quotaCommand } from './companies.js';
import { enclaveCommand } from './enclaves.js';
import { hubReportCommand } from './reread.js';
import { hubServeCommand } from './serve.js';
import { sourceCommand } from './sources.js';
import { malwareCommand, redactionCommand } from './terms.js';
import { userCommand } from './users.js';

export function hubCommand(): Command {
  return new Command('hub')
    .description('Run and administer the self-hosted sharing service')
    .addCommand(hubServeCommand())
    .addCommand(enclaveCommand())
    .addCommand(userCommand())
    .addCommand(companyCommand())
    .addCommand(quotaCommand())
    .addCommand(redactionCommand())
    .addCommand(malwareCommand())
    .addCommand(sourceCommand())
    .addCommand(hubReportCommand())
    .addCommand(noteCommand())
    .addCommand(hubAuditCommand());
}

function noteCommand(): Command {
  const add = bridgeCommand('add', 'Add a note to a report')
    .argument('<REPORT_ID>')
    .argument('<TEXT>')
    .requiredOption('--user <EMAIL>', 'Its author');
  return new Command('note').description('Notes on reports, which the API can only read').addCommand(
    hubAction(add, (db, reportId: string, text: string, { user }: { user: string }) => {
      addNote(db, reportId, user, text);
      return [{ reportId }, `Added the note to report ${reportId}.`];
    }),
  );
}
