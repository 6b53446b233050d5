import type { Command } from 'commander';
import { settingsInForce } from '../config/kept.js';
import { MAX_BODY_BYTES } from '../intake/envelope.js';
import type { StatusCounts } from '../intake/requests.js';
import { bridgeCommand, columns, print } from './command.js';
import { EXIT } from './exit.js';
import { readInput } from './input.js';
import { asOperator } from './operator.js';

const FAILURES_SHOWN = 50;

interface Status {
  readonly failures?: readonly { readonly id: string; readonly message: string }[];
}

export function importCommand(): Command {
  const command = bridgeCommand('import', 'Add the objects of a STIX file to a collection, as a POST would', [
    'mappings',
    'batch-quiet',
  ])
    .argument('<FILE>', 'A STIX bundle or TAXII envelope; - for standard input')
    .argument('<COLLECTION>', 'An id or an alias')
    .option('--manage', "Let it version others' objects, and edit reports that the bridge published")
    .addHelpText(
      'after',
      '\nThe server delivers them, now or at its next start. Exits 3 if any object is refused.',
    );

  return command.action(async (file: string, name: string, { manage = false }: { manage?: boolean }) => {
    const body = await readInput(file, MAX_BODY_BYTES, 'Import it in parts, in any order.');
    // Loaded when needed, so that the other commands start quickly.
    const [{ importObjects }, { loadMappings }, { createLogger }] = await Promise.all([
      import('../operations/import.js'),
      import('../mapping/tables/load.js'),
      import('../server/logger.js'),
    ]);
    const result = await asOperator(command, async (context, settings) => {
      const mappings = loadMappings(
        (await settingsInForce(context.store.read, settings, ['mappings'])).mappings,
      );
      const parts = { mappings, logger: createLogger('error'), batchQuietMs: settings['batch-quiet'] };
      return importObjects(context, parts, { collection: name, body, manage, file });
    });
    const status: Status = JSON.parse(new TextDecoder().decode(result.body));
    print(command, status, describe(result.counts, status));
    if (result.counts.failure > 0) process.exitCode = EXIT.negative;
  });
}

function describe({ total, success, pending, failure }: StatusCounts, { failures = [] }: Status): string[] {
  return [
    `${success + pending} of ${total} objects accepted; ${pending} of them wait for the service.`,
    ...(failure > 0 ? [`${failure} refused:`] : []),
    ...columns(failures.slice(0, FAILURES_SHOWN).map(({ id, message }) => ['', id, message])),
    ...(failure > FAILURES_SHOWN ? [`  and ${failure - FAILURES_SHOWN} more, which --json lists`] : []),
  ];
}
