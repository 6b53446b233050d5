import { once } from 'node:events';
import { Command } from 'commander';
import { readChanges } from '../../hub/audit.js';
import { parseTime } from '../arguments.js';
import { bridgeCommand } from '../command.js';
import { openHubDb } from './action.js';

export function hubAuditCommand(): Command {
  const past = (text: string): number => parseTime(text, 'ago');
  const command = bridgeCommand('export', 'Print who changed what in the hub as JSON Lines, oldest first')
    .option('--since <WHEN>', 'From this date or time, or from so long ago (24h)', past)
    .option('--until <WHEN>', 'Up to but not including this time', past)
    .action(async (period: { since?: number; until?: number }) => {
      const db = openHubDb(command);
      try {
        for (const entry of readChanges(db, period))
          if (!process.stdout.write(`${JSON.stringify(entry)}\n`)) await once(process.stdout, 'drain');
      } finally {
        db.close();
      }
    });
  return new Command('audit').description("Read the hub's audit log").addCommand(command);
}
