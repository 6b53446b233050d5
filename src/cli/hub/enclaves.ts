import { Command } from 'commander';
import { ENCLAVE_TYPES } from '../../hub/access/caller.js';
import {
  addEnclave,
  type EnclaveOptions,
  emptyEnclave,
  listEnclaves,
  removeEnclave,
  updateEnclave,
} from '../../hub/admin/enclaves.js';
import { bridgeCommand, columns } from '../command.js';
import { hubAction, oneOf } from './action.js';

function withProperties(command: Command): Command {
  return command
    .option('--type <TYPE>', `${ENCLAVE_TYPES.join(', ')}; a new enclave is INTERNAL`, oneOf(ENCLAVE_TYPES))
    .option('--public', 'Let every user of the hub read it');
}

export function enclaveCommand(): Command {
  const add = withProperties(bridgeCommand('add', 'Add an enclave').argument('<NAME>')).option(
    '--id <GUID>',
    'Use the id that existing scripts know it by',
  );
  const update = withProperties(
    bridgeCommand('update', 'Rename an enclave, or change its type or who reads it'),
  )
    .argument('<ENCLAVE>', 'Its id or name')
    .option('--no-public', 'Let only users with a grant read it')
    .option('--name <NAME>', 'Its new name');
  const remove = bridgeCommand('remove', 'Remove an enclave')
    .argument('<ENCLAVE>', 'Its id or name')
    .option('--force', 'Also delete its reports, indicators and sources');

  return new Command('enclave')
    .description('Enclaves: the groups in which reports and indicators are shared')
    .addCommand(
      hubAction(add, (db, name: string, options: EnclaveOptions & { id?: string }) => {
        const added = addEnclave(db, name, options);
        return [added, `Added enclave ${name} with the id ${added.id}.`];
      }),
    )
    .addCommand(
      hubAction(bridgeCommand('list', 'List the enclaves'), (db) => {
        const enclaves = listEnclaves(db);
        const rows = enclaves.map((e) => [
          e.id,
          e.name,
          e.type,
          e.public ? 'yes' : 'no',
          e.reports,
          e.indicators,
        ]);
        return [enclaves, columns([['ID', 'NAME', 'TYPE', 'PUBLIC', 'REPORTS', 'INDICATORS'], ...rows])];
      }),
    )
    .addCommand(
      hubAction(update, (db, enclave: string, changes: EnclaveOptions & { name?: string }) => {
        updateEnclave(db, enclave, changes);
        return [{ updated: enclave }, `Updated enclave ${enclave}.`];
      }),
    )
    .addCommand(
      hubAction(remove, async (db, enclave: string, { force }: { force?: boolean }) => {
        if (force) await emptyEnclave(db, enclave);
        removeEnclave(db, enclave, force === true);
        return [{ removed: enclave }, `Removed enclave ${enclave}.`];
      }),
    );
}
