import type { Command } from 'commander';
import { bridgeCommand } from './command.js';

export function statusCommand(): Command {
  const command = bridgeCommand(
    'status',
    'Show whether the bridge is in step with the service, and what needs attention',
  );
  return command
    .addHelpText(
      'after',
      '\nIt reads the database alone, so it costs no upstream call and works while the server is down.' +
        '\nExit codes: 0 all is well, 3 there is a problem.',
    )
    .action(async () => (await import('./status.js')).showStatus(command));
}

export function explainCommand(): Command {
  const command = bridgeCommand('explain', 'Say where a value came from, and why it is served or withheld');
  return command
    .argument(
      '<VALUE>',
      'An indicator value, a CVE, or the name of a malware family or actor; defanged or not',
    )
    .option('--account <NAME>', "Also say whether this account's polls have fetched it")
    .addHelpText(
      'after',
      "\nExample: enclave-bridge explain 'hxxp://bad[.]example/login' --account siem" +
        '\nExit codes: 0 it is served (and the account has fetched it), 3 it is not.',
    )
    .action(async (text: string, { account }: { account?: string }) =>
      (await import('./explain.js')).showExplanation(command, text, account),
    );
}
