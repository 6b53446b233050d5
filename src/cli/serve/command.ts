import type { Command } from 'commander';
import { SETTINGS, type SettingKey } from '../../config/table.js';
import { bridgeCommand, settingsOf } from '../command.js';

export function serveCommand(): Command {
  const command = bridgeCommand(
    'serve',
    'Serve TAXII and the console, and keep in step with the service',
    Object.keys(SETTINGS) as SettingKey[],
  );
  // Loaded when needed, so that the other commands start quickly.
  return command.action(async () => (await import('./serve.js')).serve(command, settingsOf(command)));
}
