import { z } from 'zod';
import type { Suppression } from '../../values/suppressions.js';
import { Suppressions } from '../../values/suppressions.js';
import { loadWarninglists } from '../guards/warninglists.js';
import type { SuppressionRow } from '../schema/pull.js';
import { readState } from '../state.js';
import type { Db } from '../store.js';

export const SUPPRESSIONS_STAMP = 'pull.blocklist';

/** Changes whenever the suppressions does. */
export async function suppressionsStamp(db: Db): Promise<string> {
  return (await readState(db, SUPPRESSIONS_STAMP, z.string())) ?? '';
}

/** `known` is returned as it is when nothing has changed since it was loaded. */
export async function loadSuppressions(db: Db, known?: Suppressions): Promise<Suppressions> {
  const stamp = await suppressionsStamp(db);
  const lists = await loadWarninglists(db);
  if (known?.stamp === stamp && known.lists === lists) return known;
  const rows = await db.selectFrom('blocks').select(['origin', 'list', 'key', 'note']).execute();
  return new Suppressions(rows.map(toSuppression), stamp, lists);
}

/** The `list` of a withdrawal that covers its own key alone. Other withdrawals have an empty one. */
export const EXACT = 'exact';

export function toSuppression(
  row: Pick<SuppressionRow, 'origin' | 'list' | 'key'> & { note?: string | null },
): Suppression {
  const { origin, list, key, note } = row;
  return {
    origin,
    entry: key,
    ...(note && { reason: note }),
    ...(origin === 'withdrawn' && list === EXACT && { exact: true }),
  };
}
