import { loadRules } from '../../ledger/weights.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { findSuppressions } from '../../store/suppressions/find.js';
import { suppressedBecause } from '../../values/suppressions.js';
import { knownTo } from '../input.js';
import { askerOf, readerOf } from '../lookup.js';
import { type Context, currentIndex } from '../operation.js';
import type { FoundValue } from './reading.js';

export interface ValueShown extends Omit<FoundValue, 'key'> {
  /** Whether an object that the operator may see names it already. */
  readonly known: boolean;
  /** Why views and lists leave it out, if they do. */
  readonly guarded: string | null;
  /** Why it is served nowhere, if it is not. */
  readonly suppressed: string | null;
}

/** What the bridge already says of these values, as far as the operator may know. */
export async function appraiseValues(
  context: Context,
  mappings: Mappings,
  values: readonly FoundValue[],
): Promise<ValueShown[]> {
  const db = context.store.read;
  await currentIndex(context);
  const asker = askerOf(context.operator);
  const keys = values.map(({ key }) => key);
  const known = await knownTo(db, await readerOf(db, asker))(keys);
  const { guards } = await loadRules(db, mappings);
  const suppressions = await findSuppressions(db, keys);
  return values.map(({ key, ...value }) => {
    const suppression = known.has(key) || asker.seesSuppressions ? suppressions.covering(key) : undefined;
    return {
      ...value,
      known: known.has(key),
      guarded: guards.on(key) ?? null,
      suppressed: suppression ? suppressedBecause(suppression) : null,
    };
  });
}
