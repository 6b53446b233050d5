import { Command, InvalidArgumentError, Option } from 'commander';
import { type ChosenColumns, FIELDS } from '../../formats/feeds/columns.js';
import { DATE_ORDERS } from '../../formats/feeds/dates.js';
import { SEVERITY_WORDS } from '../../formats/feeds/scores.js';
import { bridgeCommand, columns } from '../command.js';
import { hubAction, oneOf } from './action.js';
import type { ImportFlags } from './source-import.js';

function collectColumn(given: string, earlier: ChosenColumns = {}): ChosenColumns {
  const [field = '', ...header] = given.split('=');
  if (header.length === 0) throw new InvalidArgumentError('Expected FIELD=HEADER.');
  return { ...earlier, [oneOf(FIELDS)(field)]: header.join('=') };
}

function scale(given: string): number {
  if (!/^[1-9]\d{0,3}$/.test(given))
    throw new InvalidArgumentError('Expected the highest possible score, such as 100.');
  return Number(given);
}

export function sourceCommand(): Command {
  const load = bridgeCommand('import', 'Load scored indicators from CSV, JSON or a plain list')
    .argument('<FILE>', 'The file, or - for standard input')
    .option('--name <NAME>', "The source's name (default: the file's, without its extension)")
    .option('--enclave <ENCLAVE>', 'Put a new source in this enclave, not in one of its own')
    .addOption(
      new Option('--restricted', "Let only users with a grant read the source's own enclave").conflicts(
        'enclave',
      ),
    )
    .option('--replace', "Withdraw the source's entries that the file does not hold")
    .option('--column <FIELD=HEADER>', `The column of a field: ${FIELDS.join(', ')}; repeats`, collectColumn)
    .option('--scale <TOP>', 'The highest possible score, such as 10 or 100', scale)
    .option(
      '--severity <WORD>',
      `For rows with no score: ${SEVERITY_WORDS.join(', ')}`,
      oneOf(SEVERITY_WORDS),
    )
    .option('--date-order <ORDER>', 'dmy or mdy, for dates such as 01/02/2026', oneOf(DATE_ORDERS))
    .option('--dry-run', 'Show how the file is read, and store nothing');
  return new Command('source')
    .description('Intelligence sources, which give values their scores')
    .addCommand(
      hubAction(load, async (db, file: string, flags: ImportFlags) =>
        (await import('./source-import.js')).importFile(db, file, flags),
      ),
    )
    .addCommand(
      hubAction(bridgeCommand('list', 'List the sources'), async (db) => {
        const { listSources } = await import('../../hub/admin/sources.js');
        const sources = listSources(db);
        const rows = sources.map((each) => [
          each.name,
          each.enclaveId,
          each.public ? 'yes' : 'no',
          each.entries,
        ]);
        return [sources, columns([['SOURCE', 'ENCLAVE', 'PUBLIC', 'ENTRIES'], ...rows])];
      }),
    )
    .addCommand(
      hubAction(
        bridgeCommand('remove', 'Remove a source and its scores').argument('<NAME>'),
        async (db, name: string) => {
          const { existingSource, removeSource, sourceEntityIds, withdrawEntries } = await import(
            '../../hub/admin/sources.js'
          );
          const source = existingSource(db, name);
          await withdrawEntries(db, source, sourceEntityIds(db, source));
          removeSource(db, source);
          return [{ removed: name }, `Removed the source ${name}.`];
        },
      ),
    );
}
