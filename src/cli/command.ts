import { Command, Option } from 'commander';
import { resolveSettings } from '../config/resolve.js';
import { type Setting, variableOf } from '../config/setting.js';
import { SETTINGS, type SettingKey, type Settings, storeLocation } from '../config/table.js';
import { UserError } from '../errors/user-error.js';
import { printable } from '../formats/words.js';
import { refuseMissing } from '../operations/missing-database.js';
import { openStore, type StoreLocation } from '../store/open.js';
import type { Store } from '../store/store.js';

const flagsOfCommand = new WeakMap<Command, Map<string, Option>>();

/** A command with `--config`, `--data-dir`, `--json` and the flags of these settings. */
export function bridgeCommand(name: string, description: string, keys: readonly SettingKey[] = []): Command {
  const command = new Command(name).description(description);
  const flags = new Map([['config', new Option('--config <FILE>', 'YAML file of settings (BRIDGE_CONFIG)')]]);
  for (const key of new Set<SettingKey>(['data-dir', ...keys])) {
    const setting: Setting = SETTINGS[key];
    if (setting.kind !== 'secret' && setting.kind !== 'structure') flags.set(key, optionOf(key, setting));
  }
  for (const [key, option] of flags) {
    command.addOption(option);
    if (option.isBoolean()) command.addOption(new Option(`--no-${key}`, `Turn --${key} off`));
  }
  for (const [key, { kind }] of Object.entries<Setting>(SETTINGS)) {
    if (kind === 'secret') command.addOption(refusedOption(key));
  }
  flagsOfCommand.set(command, flags);
  return command.option('--json', 'Print JSON');
}

/** Every setting, for a command made by `bridgeCommand`. */
export function settingsOf(command: Command): Settings {
  const flags = [...(flagsOfCommand.get(command) ?? [])].map(([key, option]) => [
    key,
    command.getOptionValue(option.attributeName())?.toString(),
  ]);
  return resolveSettings({ flags: Object.fromEntries(flags), variables: process.env });
}

/** Refuses a place that holds no database, unless `onMissing` lets one be made. */
export async function withStore<T>(
  command: Command,
  work: (store: Store, settings: Settings) => Promise<T>,
  onMissing: (location: StoreLocation) => void = refuseMissing,
): Promise<T> {
  const settings = settingsOf(command);
  const store = await openStore(storeLocation(settings), { onMissing });
  try {
    return await work(store, settings);
  } finally {
    await store.close();
  }
}

/** Prints `data` under `--json`, and otherwise the lines. */
export function print(command: Command, data: unknown, lines: string | readonly string[]): void {
  const output = command.getOptionValue('json') ? JSON.stringify(data) : printable([lines].flat().join('\n'));
  process.stdout.write(`${output}\n`);
}

/** Rows as aligned lines. */
export function columns(rows: readonly (readonly (string | number)[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => String(cell).replace(/\s/g, ' ')));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  }
  return cells.map((row) =>
    row
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Commander's own refusal of an unknown `--key=value` would print the secret. */
function refusedOption(key: string): Option {
  return new Option(`--${key} <SECRET>`).hideHelp().argParser(() => {
    const message = `--${key} is not a flag, since other users can read a command line. Set ${variableOf(key)}.`;
    throw new UserError(message, 'invalid');
  });
}

function optionOf(key: string, { description, placeholder, default: standard }: Setting): Option {
  const notes = [variableOf(key), ...(standard === undefined ? [] : [`default ${standard}`])].join(', ');
  return new Option(placeholder ? `--${key} <${placeholder}>` : `--${key}`, `${description} (${notes})`);
}
