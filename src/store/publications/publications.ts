import { oneOf, upsertRows } from '../batch.js';
import { splitSubject, subjectOf } from '../facts/facts.js';
import type { PublicationRow } from '../schema/pull.js';
import type { Db } from '../store.js';

export async function findPublications(
  db: Db,
  collection: number,
  subjects: readonly string[],
): Promise<Map<string, PublicationRow>> {
  if (subjects.length === 0) return new Map();
  const rows = await db
    .selectFrom('publications')
    .selectAll()
    .where('collection', '=', collection)
    .where(oneOf(db, 'subject', subjects))
    .execute();
  return new Map(rows.map((row) => [row.subject, row]));
}

export function savePublications(tx: Db, rows: readonly PublicationRow[]): Promise<void> {
  return upsertRows(tx, 'publications', ['collection', 'subject'], rows);
}

/** The TLP rank of each of these values that the bridge publishes as a live indicator. */
export async function publishedValues(
  db: Db,
  collection: number,
  keys: readonly string[],
): Promise<Map<string, number>> {
  const subjects = keys.map((key) => subjectOf('indicator', key));
  const rows = await db
    .selectFrom('publications')
    .select(['subject', 'tlp_rank'])
    .where('collection', '=', collection)
    .where(oneOf(db, 'subject', subjects))
    .where('id', 'is not', null)
    .execute();
  return new Map(rows.map((row) => [splitSubject(row.subject).name, row.tlp_rank]));
}
