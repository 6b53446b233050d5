import { UserError } from '../errors/user-error.js';
import type { StoreLocation } from '../store/open.js';

/** A mistyped --data-dir must not look like a bridge with nothing to report. */
export function refuseMissing({ dataDir, databaseUrl }: StoreLocation): never {
  const message = databaseUrl
    ? "There is no database there: that PostgreSQL database holds none of the bridge's tables. Check BRIDGE_DATABASE_URL."
    : `There is no database in ${dataDir}. Check --data-dir or --config.`;
  throw new UserError(message, 'invalid');
}

/** For the commands that may come before the first start. */
export function announceNew({ dataDir, databaseUrl }: StoreLocation): void {
  const place = databaseUrl ? 'BRIDGE_DATABASE_URL' : dataDir;
  process.stderr.write(`note: there was no database in ${place}, so a new one is made\n`);
}
