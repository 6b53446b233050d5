import type { Command } from 'commander';
import { SETTINGS, type SettingKey } from '../config/table.js';
import { bridgeCommand } from './command.js';

export function doctorCommand(): Command {
  const command = bridgeCommand(
    'doctor',
    'Check the setup and the service, writing nothing upstream, and say how to mend what is wrong',
    Object.keys(SETTINGS) as SettingKey[],
  ).addHelpText(
    'after',
    '\nGive it the flags and variables of `serve`. Exits 2 if the configuration is wrong, and 3 if another check fails.',
  );
  return command.action(async () => (await import('./doctor.js')).doctor(command));
}
