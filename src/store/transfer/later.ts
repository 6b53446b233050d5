import { sql } from 'kysely';
import { insertRows } from '../batch.js';
import type { Collection } from '../collections.js';
import { appendVersions } from '../ledger/append.js';
import { findVersions } from '../ledger/lookup.js';
import { removeVersions } from '../ledger/remove.js';
import type { LedgerRow } from '../schema/core.js';
import type { PublicationRow } from '../schema/pull.js';
import type { CopyRow, MemberRow } from '../schema/views.js';
import type { Db } from '../store.js';

// What a restore takes from the database that it replaces, which is later than the backup.

const ROWS_AT_ONCE = 1000;

export interface Later {
  db: Db;
  /** The backup's last date. */
  after: number;
  /** The restored collections, by their keys in `db`. */
  collections: ReadonlyMap<number, Collection>;
}

export async function* publicationsOf(db: Db, collection: number): AsyncGenerator<PublicationRow[]> {
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: PublicationRow[] = await db
      .selectFrom('publications')
      .selectAll()
      .where('collection', '=', collection)
      .where('subject', '>', after)
      .orderBy('subject')
      .limit(ROWS_AT_ONCE)
      .execute();
    yield rows;
    after = rows.at(-1)?.subject;
  }
}

export async function* copiesOf(db: Db, view: number): AsyncGenerator<CopyRow[]> {
  for (let after: Pick<CopyRow, 'subject' | 'rank'> | undefined = { subject: '', rank: 0 }; after; ) {
    const rows: CopyRow[] = await db
      .selectFrom('view_copies')
      .selectAll()
      .where('view', '=', view)
      .where(sql<boolean>`(subject, rank) > (${after.subject}, ${after.rank})`)
      .orderBy('subject')
      .orderBy('rank')
      .limit(ROWS_AT_ONCE)
      .execute();
    yield rows;
    after = rows.at(-1);
  }
}

export function addMembers(tx: Db, members: readonly MemberRow[]): Promise<void> {
  return insertRows(tx, 'view_members', members, 'on conflict do nothing');
}

/** Adds the newest versions that the bridge itself published after the backup, under new dates. Says how many. */
export async function carryVersions(tx: Db, later: Later, now: number): Promise<number> {
  let count = 0;
  for (const [theirs, { key, kind }] of later.collections) {
    for await (const rows of publishedAfter(later.db, theirs, later.after)) {
      const ids = rows.map(({ id }) => id);
      const stored = await findVersions(tx, key, ids);
      const carried = rows.filter(({ id, type, version_key, revoked }) => {
        // An enclave's opinions are about partners' objects, which are not carried.
        if (kind !== 'view' && type === 'opinion') return false;
        const newest = stored.get(id)?.at(-1);
        if (!newest) return true;
        // A view works out the changes to its copies by itself.
        return !newest.revoked && newest.versionKey < version_key && (kind === 'enclave' || revoked === 1);
      });
      const versions = carried.map(({ json, tlp_rank }) => ({
        object: JSON.parse(json),
        json,
        tlpRank: tlp_rank,
        owner: null,
      }));
      await appendVersions(tx, key, versions, now);
      // A view keeps no history, and a report's text may have been withdrawn or redacted since.
      const unserved = carried
        .filter(({ type }) => kind === 'view' || type === 'report')
        .flatMap(({ id }) => stored.get(id) ?? [])
        .map(({ dateAdded }) => dateAdded);
      await removeVersions(tx, key, unserved, now);
      count += carried.length;
    }
  }
  return count;
}

async function* publishedAfter(db: Db, collection: number, date: number): AsyncGenerator<LedgerRow[]> {
  for (let after: number | undefined = date; after !== undefined; ) {
    const rows: LedgerRow[] = await db
      .selectFrom('ledger')
      .selectAll()
      .where('collection', '=', collection)
      .where('date_added', '>', after)
      .where('superseded_at', 'is', null)
      .where('withheld', '=', 0)
      .where('owner', 'is', null)
      .orderBy('date_added')
      .limit(ROWS_AT_ONCE)
      .execute();
    yield rows;
    after = rows.at(-1)?.date_added;
  }
}
