import { once } from 'node:events';
import { Command } from 'commander';
import { AUDIT_ACTIONS, auditRecord } from '../access/audit-record.js';
import { choice } from '../config/parsers.js';
import { UserError } from '../errors/user-error.js';
import { readAudit } from '../store/audit/audit.js';
import { findCollection } from '../store/collections.js';
import { parseTime, repeatedList } from './arguments.js';
import { bridgeCommand, withStore } from './command.js';

interface ExportFlags {
  since?: number;
  until?: number;
  account?: string;
  action?: string[];
  collection?: string;
}

export function auditCommand(): Command {
  const past = (text: string): number => parseTime(text, 'ago');
  const actions = repeatedList(choice(AUDIT_ACTIONS));
  const command = bridgeCommand('export', 'Print the audit log as JSON Lines, oldest first')
    .option('--since <WHEN>', 'From this date or time, or from so long ago (24h)', past)
    .option('--until <WHEN>', 'Up to but not including this time', past)
    .option('--account <NAME>', 'Only what this account did, and changes to it')
    .option('--action <ACTIONS>', `Only these: ${AUDIT_ACTIONS.join(', ')}`, actions)
    .option('--collection <COLLECTION>', 'Only this collection, by id or alias');

  command.action(({ action, collection: named, since, until, account }: ExportFlags) =>
    withStore(command, async (store) => {
      const collection = named === undefined ? undefined : await findCollection(store.read, named);
      if (named !== undefined && !collection) {
        throw new UserError(`No collection has the id or alias ${JSON.stringify(named)}.`, 'not-found');
      }
      const query = { since, until, account, actions: action, collectionId: collection?.id };
      for await (const entry of readAudit(store.read, query)) {
        if (!process.stdout.write(`${JSON.stringify(auditRecord(entry))}\n`)) {
          await once(process.stdout, 'drain');
        }
      }
    }),
  );
  return new Command('audit').description('Read the audit log').addCommand(command);
}
