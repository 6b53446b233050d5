import { sql } from 'kysely';
import { oneOf, upsertRows } from '../batch.js';
import { between } from '../ledger/slices.js';
import { term } from '../ledger/terms.js';
import type { MarkingTables } from '../schema/markings.js';
import type { Db } from '../store.js';

export type Review = MarkingTables['marking_reviews'];

/** Past this many, one pass over a collection is less work than one for each marking. */
const FEW_MARKINGS = 8;

/** Asks for another look at all that bears one of these markings, in any collection that takes pushes. */
export async function requestReviews(tx: Db, markings: readonly string[]): Promise<void> {
  if (markings.length === 0) return;
  const enclaves = tx.selectFrom('collections').select('key').where('kind', '=', 'enclave');
  const uses = await tx
    .selectFrom('ledger_terms')
    .select(['term', 'collection'])
    .distinct()
    .where('collection', 'in', enclaves)
    .where(oneOf(tx, 'term', markings.map(term.marking)))
    .execute();
  const wholes = [...new Set(uses.map(({ collection }) => collection))].map((collection) => ({
    term: '',
    collection,
  }));
  const reviews = uses.length > FEW_MARKINGS * wholes.length ? wholes : uses;
  await upsertRows(
    tx,
    'marking_reviews',
    ['term', 'collection'],
    reviews.map((review) => ({ ...review, position: 0 })),
  );
}

/** Reviews of whole collections come first, since they complete the index that the others go by. */
export function nextReview(db: Db): Promise<Review | undefined> {
  return db
    .selectFrom('marking_reviews')
    .selectAll()
    .orderBy('term')
    .orderBy('collection')
    .limit(1)
    .executeTakeFirst();
}

/** Moves a review on by `count` versions. Returns the dates of those that were pushed, or define a marking. */
export async function advanceReview(tx: Db, review: Review, count: number): Promise<number[]> {
  const { collection, position } = review;
  const { rows } = await sql<{ date: number }>`
    select date_added as date from ${
      review.term === ''
        ? sql`ledger where ${between(collection, position, Number.MAX_SAFE_INTEGER)}`
        : sql`ledger_terms where collection = ${collection} and term = ${review.term} and date_added > ${position}`
    } order by date_added limit ${count}`.execute(tx);
  const dates = rows.map(({ date }) => date);
  const last = dates[count - 1];
  if (last === undefined) {
    await tx
      .deleteFrom('marking_reviews')
      .where('term', '=', review.term)
      .where('collection', '=', collection)
      .execute();
  } else await upsertRows(tx, 'marking_reviews', ['term', 'collection'], [{ ...review, position: last }]);

  const versions = await tx
    .selectFrom('ledger')
    .select('date_added')
    .where(oneOf(tx, 'date_added', dates))
    .where((row) => row.or([row('owner', 'is not', null), row('type', '=', 'marking-definition')]))
    .execute();
  return versions.map(({ date_added }) => date_added);
}
