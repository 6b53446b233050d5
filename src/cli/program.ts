import { Command } from 'commander';
import { RELEASE } from '../config/release.js';
import { accountCommand } from './account/account.js';
import { auditCommand } from './audit.js';
import { backupCommand, moveCommand, restoreBackupCommand } from './backup.js';
import { collectionCommand } from './collection.js';
import { contributionsCommand } from './contributions.js';
import { doctorCommand } from './doctor-command.js';
import { exportCommand } from './export.js';
import { guardCommand } from './guard.js';
import { healthCommand } from './health.js';
import { hubCommand } from './hub/command.js';
import { importCommand } from './import.js';
import { explainCommand, statusCommand } from './inspect-commands.js';
import { lookupCommand } from './lookup.js';
import { mappingsCommand } from './mappings.js';
import { outboxCommand } from './outbox.js';
import { reportCommand } from './report.js';
import { reviewCommand } from './review.js';
import { revocationsCommand } from './revocations.js';
import { serveCommand } from './serve/command.js';
import { sourceCommand } from './source.js';
import { syncCommand } from './sync/sync.js';
import { viewCommand } from './view.js';
import { warninglistCommand } from './warninglist.js';
import { restoreCommand, withdrawCommand } from './withdraw.js';

export function createProgram(): Command {
  const program = new Command('enclave-bridge')
    .description('A TAXII 2.1 server for the enclaves of a threat-intelligence sharing service')
    .version(RELEASE)
    .addHelpText(
      'after',
      '\nExit codes: 0 done, 1 failed, 2 wrong usage or configuration, 3 the answer is no.',
    );
  program.addCommand(serveCommand());
  program.addCommand(statusCommand());
  program.addCommand(explainCommand());
  program.addCommand(lookupCommand());
  program.addCommand(reportCommand());
  program.addCommand(collectionCommand());
  program.addCommand(viewCommand());
  program.addCommand(sourceCommand());
  program.addCommand(guardCommand());
  program.addCommand(warninglistCommand());
  program.addCommand(reviewCommand());
  program.addCommand(contributionsCommand());
  program.addCommand(hubCommand());
  program.addCommand(accountCommand());
  program.addCommand(auditCommand());
  program.addCommand(importCommand());
  program.addCommand(outboxCommand());
  program.addCommand(syncCommand());
  program.addCommand(withdrawCommand());
  program.addCommand(restoreCommand());
  program.addCommand(revocationsCommand());
  program.addCommand(mappingsCommand());
  program.addCommand(exportCommand());
  program.addCommand(backupCommand());
  program.addCommand(restoreBackupCommand());
  program.addCommand(moveCommand());
  program.addCommand(healthCommand());
  program.addCommand(doctorCommand());
  throwInsteadOfExiting(program);
  return program;
}

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}
