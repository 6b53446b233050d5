import { UserError } from '../errors/user-error.js';
import { clip } from '../formats/words.js';
import { storable } from '../store/batch.js';
import { listCollections } from '../store/collections.js';
import { deleteExceptions, listExceptions, saveExceptions } from '../store/guards/warninglists.js';
import type { Db } from '../store/store.js';
import { countGuarded, listGuarded } from '../store/views/guarded.js';
import { knownAnywhere, readValues } from './input.js';
import type { Context } from './operation.js';
import { operate, requireFullRights } from './operation.js';

export interface GuardedValue {
  readonly value: string;
  readonly reason: string;
  /** The source that holds it. */
  readonly collection: string;
}

export interface ViewGuards {
  readonly view: string;
  /** False for a view of the first release, which still serves them. */
  readonly enforced: boolean;
  readonly count: number;
  readonly guarded: readonly GuardedValue[];
}

/** What the guards keep out of each view, or would: how many indicators, and the first `limit`. It knows no ceiling. */
export async function readGuarded(db: Db, limit: number): Promise<ViewGuards[]> {
  const counts = await countGuarded(db);
  const collections = await listCollections(db);
  const views: ViewGuards[] = [];
  for (const { key, alias, settings } of collections.filter(
    ({ key, exposed }) => exposed && counts.has(key),
  )) {
    const guarded = (await listGuarded(db, key, limit)).map(({ value, reason, source }) => ({
      value,
      reason,
      collection: collections.find((each) => each.key === source)?.alias ?? '',
    }));
    views.push({ view: alias, enforced: settings.guards, count: counts.get(key) ?? 0, guarded });
  }
  return views;
}

/** Lets exactly these values past the guards and every warninglist. A withdrawal still holds. */
export async function exceptValues(
  context: Context,
  typed: readonly string[],
  given: string,
): Promise<string[]> {
  const reason = storable(given.trim());
  if (reason === '') throw new UserError('Give a reason.', 'invalid');
  const values = await valuesIn(context, typed);
  return operate(context, async (tx, audit, now) => {
    await saveExceptions(
      tx,
      values.map(({ key, value }) => ({ key, value, reason, added_at: now })),
    );
    for (const { value } of values) await audit('guard-excepted', { value, reason });
    return values.map(({ value }) => value);
  });
}

export async function removeExceptions(context: Context, typed: readonly string[]): Promise<string[]> {
  const values = await valuesIn(context, typed);
  return operate(context, async (tx, audit) => {
    const excepted = new Set((await listExceptions(tx)).map(({ key }) => key));
    const other = values.find(({ key }) => !excepted.has(key));
    if (other) throw new UserError(`${other.value} is not excepted. See: guard list`, 'not-found');
    await deleteExceptions(
      tx,
      values.map(({ key }) => key),
    );
    for (const { value } of values) await audit('guard-restored', { value });
    return values.map(({ value }) => value);
  });
}

async function valuesIn(
  { store, operator }: Context,
  typed: readonly string[],
): Promise<{ key: string; value: string }[]> {
  requireFullRights(operator, 'Changing the guards');
  const values = new Map<string, string>();
  for (const { input, key, value, hasHostBits } of await readValues(typed, knownAnywhere(store.read))) {
    if (key === null || value === null)
      throw new UserError(
        `${JSON.stringify(clip(input, 200))} is not a value. Nothing was changed.`,
        'invalid',
      );
    if (hasHostBits)
      throw new UserError(`${input} has host bits set. If you mean ${value}, write that.`, 'invalid');
    values.set(key, storable(value));
  }
  if (values.size === 0) throw new UserError('Give a value.', 'invalid');
  return [...values].map(([key, value]) => ({ key, value }));
}
