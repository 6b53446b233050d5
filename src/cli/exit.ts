import type { ErrorKind } from '../errors/user-error.js';

export const EXIT = {
  /** The command could not do its job. */
  failed: 1,
  /** The command line or the configuration is wrong. */
  usage: 2,
  /** The command ran, and the answer is no: nothing was found, or a check did not pass. */
  negative: 3,
} as const;

export function exitCodeOf(kind: ErrorKind): number {
  if (kind === 'invalid') return EXIT.usage;
  return kind === 'not-found' ? EXIT.negative : EXIT.failed;
}
