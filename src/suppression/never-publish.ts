import type { Db } from '../store/store.js';
import { changeSuppressions, listSuppressions } from '../store/suppressions/changes.js';
import { valueKey } from '../values/key.js';

/** Makes the stored never-publish list that of the configuration. */
export async function applyNeverPublish(tx: Db, entries: readonly string[], now: number): Promise<void> {
  const wanted = new Set(entries.map(valueKey));
  const remove = (await listSuppressions(tx, 'never-publish')).filter((row) => !wanted.delete(row.key));
  const add = [...wanted].map((key) => ({
    origin: 'never-publish' as const,
    list: '',
    key,
    note: null,
    added_at: now,
    missing_since: null,
  }));
  await changeSuppressions(tx, { add, remove });
}
