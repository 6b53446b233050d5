import { type Command, Option } from 'commander';
import { choice } from '../config/parsers.js';
import { storeLocation } from '../config/table.js';
import { UserError } from '../errors/user-error.js';
import { FILES, PARTS } from '../operations/backup/manifest.js';
import type { Restored, RestoreOptions } from '../operations/backup/restore.js';
import { argumentOf, parseTime } from './arguments.js';
import { bridgeCommand, columns, print, settingsOf } from './command.js';

const BACKUP_HELP = `
It is safe while the server runs. The folder gets the bridge's database, from SQLite or PostgreSQL,
the built-in hub's if there is one, and their checksums. Configuration files are not included.`;

const RESTORE_HELP = `
Stop the server first. What is replaced is kept in a folder of the data dir. Pollers keep their place:
date_added goes on from after anything they can have seen, and the next start reconciles with the service.
A backup from SQLite restores into PostgreSQL, and the other way round.`;

const MOVE_HELP = `
Stop the server, and set BRIDGE_DATABASE_URL to a new, empty database. Everything moves in one transaction,
with its dates, so pollers' cursors stay good. The built-in hub stays in the data dir.`;

export function backupCommand(): Command {
  const command = bridgeCommand('backup', 'Copy the databases to a folder, while serving or not')
    .argument('<FOLDER>', 'A new or empty folder')
    .addHelpText('after', BACKUP_HELP);
  return command.action(async (folder: string) => {
    const { writeBackup } = await import('../operations/backup/backup.js');
    const manifest = await writeBackup(storeLocation(settingsOf(command)), folder);
    const files = PARTS.flatMap((part) => {
      const bytes = manifest.databases[part]?.bytes;
      return bytes === undefined ? [] : [['', FILES[part], `${(bytes / 2 ** 20).toFixed(1)} MiB`]];
    });
    print(command, { folder, ...manifest }, [`Backed up to ${folder}:`, ...columns(files)]);
  });
}

export function restoreBackupCommand(): Command {
  const command = bridgeCommand('restore-backup', 'Replace the databases with those of a backup')
    .argument('[FOLDER]', 'What "backup" wrote, or a copy of a data dir')
    .option('--only <PART>', 'bridge or hub: leave the other database as it is', argumentOf(choice(PARTS)))
    .option(
      '--dates-after <WHEN>',
      "Keep date_added after this time too, if the lost machine's clock was ahead of this one's",
      (given) => parseTime(given, 'ahead'),
    )
    .addOption(
      new Option(
        '--already-restored',
        'Instead of FOLDER: ready a database that pg_restore or a snapshot has put back',
      ).conflicts('only'),
    )
    .addHelpText('after', RESTORE_HELP);

  return command.action(
    async (folder: string | undefined, flags: RestoreOptions & { alreadyRestored?: true }) => {
      if ((folder === undefined) === !flags.alreadyRestored) {
        throw new UserError("Give either a backup's folder or --already-restored.", 'invalid');
      }
      const location = storeLocation(settingsOf(command));
      const { restoreBackup, resumeRestored } = await import('../operations/backup/restore.js');
      const result = await (folder === undefined
        ? resumeRestored(location, flags.datesAfter)
        : restoreBackup(location, folder, flags));
      print(command, result, describeRestore(result));
    },
  );
}

export function moveCommand(): Command {
  const command = bridgeCommand('move-to-postgres', "Move the data dir's SQLite database into PostgreSQL");
  return command.addHelpText('after', MOVE_HELP).action(async () => {
    const { moveToPostgres } = await import('../operations/backup/move.js');
    const tables = await moveToPostgres(storeLocation(settingsOf(command)));
    const rows = Object.values(tables).reduce((sum, count) => sum + count, 0);
    print(command, { rows, tables }, [
      `Moved ${rows} rows to PostgreSQL, ${tables.ledger} of them versions in the ledger.`,
      `Start the server with the same BRIDGE_DATABASE_URL. ${FILES.bridge} is kept, and refuses to be served.`,
    ]);
  });
}

function describeRestore(result: Restored): string[] {
  const { restored, backupCreatedAt, replaced, datesAfter, carried, changedAccounts } = result;
  const origin = backupCreatedAt ? `the backup of ${backupCreatedAt}` : 'a folder with no checksums';
  const lines = [
    restored.length > 0
      ? `Restored ${restored.map((part) => `the ${part}'s database`).join(' and ')} from ${origin}.`
      : 'The restored database is ready.',
    ...(replaced ? [`What was replaced is in ${replaced}.`] : []),
  ];
  if (datesAfter === undefined) return lines;
  lines.push(`New dates follow ${datesAfter}. The next start reconciles with the service.`, '');
  lines.push(
    carried
      ? `Kept from after the backup, since pollers have seen them: ${carried.versions} published versions and ${carried.withdrawals} withdrawals.`
      : 'What was published after the backup is not known. A poller keeps any of it that the service has since dropped, until it expires. Repeat any "withdraw" made since.',
    'Ask partners to send again what they pushed after the backup.',
  );
  if (!changedAccounts)
    lines.push('Accounts are as in the backup: repeat any disabling or rotation made since.');
  else if (changedAccounts.length > 0) {
    lines.push(
      `Changes to these accounts are undone, so review them before you start: ${changedAccounts.join(', ')}.`,
    );
  }
  return lines;
}
