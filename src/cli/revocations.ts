import { Command } from 'commander';
import { integer } from '../config/parsers.js';
import { approveRevocations } from '../operations/revocations.js';
import { formatTimestamp } from '../stix/timestamp.js';
import { listHeldRevocations } from '../store/facts/removals.js';
import { argumentOf } from './arguments.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { asOperator } from './operator.js';

export function revocationsCommand(): Command {
  return new Command('revocations')
    .description('List and approve the mass revocations that wait for an operator')
    .addCommand(listCommand())
    .addCommand(approveCommand());
}

function listCommand(): Command {
  const command = bridgeCommand('list', 'List the collections of which most has gone from the service');
  return command.action(() =>
    withStore(command, async ({ read }) => {
      const held = (await listHeldRevocations(read)).map((each) => ({
        ...each,
        since: formatTimestamp(each.since),
      }));
      const lines = [
        ...columns([
          ['COLLECTION', 'HELD SINCE', 'OBJECTS', 'OF'],
          ...held.map(({ alias, since, objects, total }) => [alias, since, objects, total]),
        ]),
        'They are still served. Run `revocations approve COLLECTION`, or bring the reports back in the service.',
      ];
      print(command, held, held.length > 0 ? lines : 'No revocation is held.');
    }),
  );
}

function approveCommand(): Command {
  const command = bridgeCommand('approve', 'Let the server revoke what has gone from the service')
    .argument('<COLLECTION>', 'An id or an alias')
    .option(
      '--objects <COUNT>',
      'As `revocations list` showed them: refuse if more have gone since',
      argumentOf(integer(0)),
    )
    .addHelpText('after', '\nA revocation is final. Exits 3 if nothing is held for the collection.');
  return command.action(async (name: string, { objects }: { objects?: number }) => {
    const { alias } = await asOperator(command, (context) => approveRevocations(context, name, objects));
    print(command, { approved: alias }, `Approved. The server revokes what has gone from ${alias}.`);
  });
}
