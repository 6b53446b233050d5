import { createReadStream } from 'node:fs';
import type { Command } from 'commander';
import { systemClock } from '../../clock/clock.js';
import { MAX_BODY_BYTES } from '../../push/envelope.js';
import type { Pusher, StatusCounts } from '../../push/requests.js';
import { tlpRank } from '../../stix/tlp.js';
import { bridgeCommand, columns, print, withStore } from '../command.js';
import { CommandError, EXIT } from '../exit.js';
import { namedCollection } from '../named-collection.js';

/** Owns what is imported. Account ids are UUIDs, so no account can have this one. */
const OPERATOR = { id: 'operator', name: 'the operator', read: true, maxTlp: tlpRank('red') };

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
    const body = await readBody(file);
    await withStore(command, async (store, settings) => {
      const collection = await namedCollection(store.read, name);
      // Loaded when needed, so that the other commands start quickly.
      const [{ createIntake }, { loadMappings }, { createLogger }] = await Promise.all([
        import('../../push/intake.js'),
        import('../../mapping/tables/load.js'),
        import('../logger.js'),
      ]);
      const intake = createIntake({
        store,
        mappings: loadMappings(settings.mappings),
        clock: systemClock,
        logger: createLogger('error'),
        batchQuietMs: settings['batch-quiet'],
      });
      const pusher: Pusher = { ...OPERATOR, manage };
      const result = await intake.post({ collectionId: collection.id, pusher, body });
      if (result.kind === 'refused') throw new CommandError(`${file}: ${result.reason}`);
      const status: Status = JSON.parse(new TextDecoder().decode(result.body));
      print(command, status, describe(result.counts, status));
      if (result.counts.failure > 0) process.exitCode = EXIT.negative;
    });
  });
}

async function readBody(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BODY_BYTES) break;
    }
  } catch (error) {
    throw new CommandError(`${file} cannot be read: ${(error as Error).message}`);
  }
  if (size > MAX_BODY_BYTES) {
    throw new CommandError(
      `${file} is over the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB. Import it in parts, in any order.`,
    );
  }
  return Buffer.concat(chunks);
}

function describe({ total, success, pending, failure }: StatusCounts, { failures = [] }: Status): string[] {
  return [
    `${success + pending} of ${total} objects accepted; ${pending} of them wait for the service.`,
    ...(failure > 0 ? [`${failure} refused:`] : []),
    ...columns(failures.slice(0, FAILURES_SHOWN).map(({ id, message }) => ['', id, message])),
    ...(failure > FAILURES_SHOWN ? [`  and ${failure - FAILURES_SHOWN} more, which --json lists`] : []),
  ];
}
