import { userInfo } from 'node:os';
import type { Command } from 'commander';
import { FULL_CLEARANCE } from '../access/clearance.js';
import { systemClock } from '../clock/clock.js';
import type { Settings } from '../config/table.js';
import { nowAndThen } from '../formats/progress.js';
import { number } from '../formats/words.js';
import type { Context } from '../operations/operation.js';
import type { StoreLocation } from '../store/open.js';
import { withStore } from './command.js';

/** `withStore` for a command that calls an operation, in the name of whoever runs it. */
export function asOperator<T>(
  command: Command,
  work: (context: Context, settings: Settings) => Promise<T>,
  onMissing?: (location: StoreLocation) => void,
): Promise<T> {
  const progress = nowAndThen((done, total) =>
    process.stderr.write(`Indexing values: ${number(done)} of ${number(total)} objects\n`),
  );
  const operator = { ...FULL_CLEARANCE, name: operatorName() };
  return withStore(
    command,
    (store, settings) => work({ store, operator, clock: systemClock, progress }, settings),
    onMissing,
  );
}

export function operatorName(): string {
  try {
    return `(command line: ${userInfo().username})`;
  } catch {
    // A container may run under a user id that has no name.
    return '(command line)';
  }
}
