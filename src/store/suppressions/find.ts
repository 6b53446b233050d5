import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { blockLength } from '../../values/networks.js';
import type { Suppression } from '../../values/suppressions.js';
import { Suppressions } from '../../values/suppressions.js';
import { oneOf, storable } from '../batch.js';
import { loadWarninglists } from '../guards/warninglists.js';
import type { Db } from '../store.js';
import { toSuppression } from './load.js';

const ROWS_IN_A_SLICE = 2000;

/**
 * Enough of the entries to judge these keys. It reads the lists in slices, where `loadSuppressions` would hold up the
 * thread, and keeps little.
 */
export async function findSuppressions(db: Db, keys: readonly string[]): Promise<Suppressions> {
  const asked = new Set(keys);
  // An entry can cover another key only as a network, or as the host of one.
  const blocks = new Suppressions(
    keys.filter((key) => blockLength(key) !== undefined).map((entry) => ({ origin: 'withdrawn', entry })),
  );
  const mayCover = ({ origin, entry }: Suppression): boolean =>
    asked.has(entry) ||
    origin === 'never-publish' ||
    blockLength(entry) !== undefined ||
    !!blocks.covering(entry);
  // The same in SQL, more loosely, which spares reading most rows. Whatever lies in a block has an address in it.
  const inBlock = blocks.isEmpty
    ? sql`false`
    : sql`key like '%:%' or key like '%@%' or (key >= '0' and key < ':')`;
  const isCandidate = sql<boolean>`(${oneOf(db, 'key', keys.map(storable))} or origin = 'never-publish' or key like '%/%' or ${inBlock})`;
  const kept: Suppression[] = [];
  for (let after = { origin: '', list: '', key: '' }; ; await setImmediate()) {
    const rows = await db
      .selectFrom('blocks')
      .select(['origin', 'list', 'key', 'note'])
      .where(sql<boolean>`(origin, list, key) > (${after.origin}, ${after.list}, ${after.key})`)
      .where(isCandidate)
      .orderBy('origin')
      .orderBy('list')
      .orderBy('key')
      .limit(ROWS_IN_A_SLICE)
      .execute();
    kept.push(...rows.map(toSuppression).filter(mayCover));
    const last = rows[ROWS_IN_A_SLICE - 1];
    if (!last) return new Suppressions(kept, '', await loadWarninglists(db));
    after = last;
  }
}
