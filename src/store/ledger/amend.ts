// Changes to stored versions that are no new versions.

import { insertRows, oneOf } from '../batch.js';
import type { Db } from '../store.js';
import { regate } from './append.js';
import type { MarkingRank } from './gate.js';
import { findVersions, type StoredVersion, type VersionHead } from './lookup.js';
import { redate } from './remove.js';
import { term, termsOf } from './terms.js';

/** A stricter marking for a stored version, and for every earlier one. */
export interface Raise {
  readonly id: string;
  readonly versionKey: string;
  readonly rank: number;
  /** Gives the text to serve from now on, if it is the newest version. It may differ only in its markings. */
  readonly restate?: ((json: string) => string) | undefined;
}

/**
 * Raises ranks, and lowers none: an unmarked version counts as `unmarkedRank`. A newest version is announced anew,
 * so that pollers and views learn of it.
 */
export async function raiseRanks(
  tx: Db,
  collection: number,
  raises: readonly Raise[],
  { unmarkedRank, now }: { unmarkedRank: number; now: number },
): Promise<void> {
  if (raises.length === 0) return;
  const ids = raises.map(({ id }) => id);
  const stored = await findVersions(tx, collection, ids);
  const before = new Map<VersionHead, MarkingRank>();
  const announced = new Map<number, Raise['restate']>();
  for (const { id, versionKey, rank, restate } of raises) {
    for (const version of stored.get(id) ?? []) {
      const raised = Math.max(rank, version.tlpRank ?? unmarkedRank);
      if (version.versionKey > versionKey || raised === version.tlpRank) continue;
      if (!before.has(version)) before.set(version, version.tlpRank);
      version.tlpRank = raised;
      if (version.newest) announced.set(version.dateAdded, restate);
    }
  }

  const moves = new Map<string, { from: MarkingRank; to: MarkingRank; dates: number[] }>();
  for (const [{ tlpRank: to, dateAdded }, from] of before) {
    const move = moves.get(`${from} ${to}`) ?? { from, to, dates: [] };
    move.dates.push(dateAdded);
    moves.set(`${from} ${to}`, move);
  }
  for (const { from, to, dates } of moves.values()) {
    const rows = oneOf(tx, 'date_added', dates);
    await tx.updateTable('ledger').set({ tlp_rank: to }).where(rows).execute();
    await tx
      .updateTable('ledger_terms')
      .set({ term: term.rank(to) })
      .where('collection', '=', collection)
      .where('term', '=', term.rank(from))
      .where(rows)
      .execute();
  }
  await regate(
    tx,
    [...stored.values()].map((versions) => ({ versions, rank: versions.at(-1)?.tlpRank ?? null })),
  );
  await redate(
    tx,
    [...announced.keys()],
    now,
    (row) => announced.get(row.date_added)?.(row.json) ?? row.json,
  );
}

/** Makes these versions the bridge's own. */
export async function disownVersions(tx: Db, dates: readonly number[]): Promise<void> {
  await tx
    .updateTable('ledger')
    .set({ owner: null })
    .where(oneOf(tx, 'date_added', dates))
    .execute();
}

/** Indexes versions under the terms that did not exist when they were stored. */
export function completeTerms(tx: Db, collection: number, versions: readonly StoredVersion[]): Promise<void> {
  const rows = versions.flatMap(({ json, tlpRank, dateAdded }) =>
    [...termsOf(JSON.parse(json), tlpRank)].map((each) => ({
      collection,
      term: each,
      date_added: dateAdded,
    })),
  );
  return insertRows(tx, 'ledger_terms', rows, 'on conflict do nothing');
}
