import type { ErrorKind } from '../errors/user-error.js';
import { UserError } from '../errors/user-error.js';
import { MappingError } from '../mapping/tables/table-file.js';
import { isDiskFull } from '../sqlite/disk-full.js';

const DISK_FULL =
  'The disk is full, or a quota is used up. Nothing half-written was kept: free some space and try again.';

const ADVICE: [code: RegExp, advice: string][] = [
  [/^(EACCES|EROFS|SQLITE_READONLY|SQLITE_CANTOPEN)/, 'Check that this user may write to the data dir.'],
  [/^SQLITE_IOERR/, 'The disk failed or is full. Nothing half-written was kept.'],
  [/^SQLITE_(NOTADB|CORRUPT)/, 'A database in the data dir is damaged. Restore a backup.'],
];

/** What to tell the operator about an error. */
export function describeFailure(error: unknown): { message: string; kind: ErrorKind } {
  if (error instanceof UserError) return { message: error.message, kind: error.kind };
  if (error instanceof MappingError) return { message: error.message, kind: 'invalid' };
  if (!(error instanceof Error)) return { message: String(error), kind: 'failed' };
  const code = 'code' in error ? String(error.code) : '';
  const advice = isDiskFull(error) ? DISK_FULL : ADVICE.find(([pattern]) => pattern.test(code))?.[1];
  const message = error.message || code;
  return { message: advice ? `${message}. ${advice}` : message, kind: 'failed' };
}
