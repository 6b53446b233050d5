import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { systemClock } from '../clock/clock.js';
import { settingsInForce } from '../config/kept.js';
import { pullSettingsOf } from '../config/settings/pull.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { Republication } from '../service/pull/publish/rehearse.js';
import { openStore, sqliteFile } from '../store/open.js';
import { bridgeCommand, columns, print, settingsOf, withStore } from './command.js';
import { EXIT } from './exit.js';

export function mappingsCommand(): Command {
  const check = bridgeCommand('check', 'Check a folder of tables, and show what they would republish', [
    'mappings',
  ])
    .argument('<DIR>', 'The changed tables')
    .addHelpText(
      'after',
      '\nIt changes nothing, and works while the server runs. Exits 3 if a table is wrong.',
    );

  check.action(async (folder: string) => {
    const { loadMappings } = await import('../mapping/tables/load.js');
    const { MappingError } = await import('../mapping/tables/table-file.js');
    let candidate: Mappings;
    try {
      candidate = loadMappings(folder);
    } catch (error) {
      if (!(error instanceof MappingError)) throw error;
      print(check, { valid: false, error: error.message }, error.message);
      process.exitCode = EXIT.negative;
      return;
    }
    const { 'database-url': url, 'data-dir': dataDir } = settingsOf(check);
    if (!url && !existsSync(sqliteFile(dataDir))) {
      const text = `The tables are valid. There is no database in ${dataDir} to try them on.`;
      return print(check, { valid: true, changes: [] }, text);
    }
    const changes = await rehearse(check, candidate);
    print(check, { valid: true, changes }, describe(changes));
  });
  return new Command('mappings').description('Try out changed mapping tables').addCommand(check);
}

function rehearse(command: Command, candidate: Mappings): Promise<Republication[]> {
  return withStore(command, async (store, given) => {
    const settings = await settingsInForce(store.read, given, ['mappings', 'collections']);
    const { loadMappings } = await import('../mapping/tables/load.js');
    const { rehearseMappings } = await import('../service/pull/publish/rehearse.js');
    const { createLogger } = await import('../server/logger.js');
    const parts = {
      store,
      mappings: loadMappings(settings.mappings),
      settings: pullSettingsOf(settings),
      clock: systemClock,
      logger: createLogger('error'),
    };
    const dataDir = mkdtempSync(join(tmpdir(), 'enclave-bridge-'));
    const remove = (): void => rmSync(dataDir, { recursive: true, force: true });
    // The copy holds the enclaves' reports, so an interruption must not leave it behind.
    process.once('exit', remove);
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(EXIT.failed));
    const scratch = await openStore({ dataDir });
    return rehearseMappings(parts, candidate, scratch).finally(() => scratch.close());
  });
}

function describe(changes: readonly Republication[]): string[] {
  if (changes.length === 0) return ['The tables are valid, and would republish nothing.'];
  const rows = changes.map(({ collection, type, effect, count, examples: [example] }) => {
    const properties = Object.entries(example?.properties ?? {}).map(([name, { from, to }]) =>
      /_refs?$/.test(name) ? name : `${name} ${JSON.stringify(from)} -> ${JSON.stringify(to)}`,
    );
    return [
      collection,
      type,
      effect,
      count,
      [example?.name, properties.join(', ')].filter(Boolean).join(': '),
    ];
  });
  return [
    `The tables are valid. Objects that they would republish: ${changes.reduce((sum, { count }) => sum + count, 0)}.`,
    ...columns([['COLLECTION', 'TYPE', 'EFFECT', 'COUNT', 'EXAMPLE'], ...rows]),
  ];
}
