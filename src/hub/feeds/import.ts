import { inBatches } from '../admin/batches.js';
import { findEnclave } from '../admin/enclaves.js';
import {
  addSource,
  findSource,
  putSourceEntries,
  type Source,
  type SourceOptions,
  sourceEntityIds,
  withdrawEntries,
} from '../admin/sources.js';
import type { HubDb } from '../db/database.js';
import { badRequest, quote } from '../errors.js';
import { weightOf } from '../indicators/statements.js';
import type { Feed } from './feed.js';

export interface ImportOptions extends SourceOptions {
  /** Withdraws the source's entries that the file does not hold. */
  readonly replace?: boolean;
}

/** Stores a feed as what a source says. An import that is cut off is completed by running it again. */
export async function importFeed(
  db: HubDb,
  name: string,
  { entries, rejected, scale }: Feed,
  options: ImportOptions,
): Promise<{ source: Source; withdrawn: number }> {
  const source = db.write(() => sourceFor(db, name, options));
  // A rejected row may be about a value that the source still stands by.
  const stale = new Set(options.replace && rejected.length === 0 ? sourceEntityIds(db, source) : []);
  await inBatches(db, entries, weightOf, (batch) => {
    for (const id of putSourceEntries(db, source, batch)) stale.delete(id);
  });
  await withdrawEntries(db, source, [...stale]);
  if (scale !== undefined)
    db.run('UPDATE sources SET scale = @scale WHERE id = @id', { scale, id: source.id });
  return { source, withdrawn: stale.size };
}

function sourceFor(db: HubDb, name: string, { enclave, restricted }: SourceOptions): Source {
  const source = findSource(db, name) ?? addSource(db, name, { enclave, restricted });
  if (enclave !== undefined && findEnclave(db, enclave).id !== source.enclaveId) {
    throw badRequest(
      `The source ${quote(source.name)} is in another enclave. Remove it first, or give another --name.`,
    );
  }
  if (restricted && db.get('SELECT 1 FROM enclaves WHERE id = @id AND is_public', { id: source.enclaveId })) {
    throw badRequest(
      `Every user can read the source ${quote(source.name)}. Close its enclave with "hub enclave update --no-public" first.`,
    );
  }
  return source;
}
