import type { StixObject } from '../stix/object.js';
import { tlpRank } from '../stix/tlp.js';
import type { Collection } from '../store/collections.js';
import { findNewest } from '../store/ledger/lookup.js';
import type { MemberRow } from '../store/schema/views.js';
import type { Db } from '../store/store.js';
import { findMembers } from '../store/views/members.js';
import type { ViewFilter } from './filter.js';
import { exclusion } from './filter.js';
import { subjectOf } from './subject.js';

export interface View {
  readonly collection: Collection;
  readonly filter: ViewFilter;
  /** By key. */
  readonly sources: ReadonlyMap<number, Collection>;
}

export interface Member {
  readonly source: number;
  readonly object: StixObject;
  readonly subject: string;
  readonly rank: number;
  /** Whether a partner pushed it. */
  readonly pushed: boolean;
  /** Orders the members of one copy by how long they have been. */
  readonly since: number;
}

/** Those of a source's objects that belong in the view, as they are now. */
export async function judge(db: Db, view: View, source: number, ids: readonly string[]): Promise<Member[]> {
  const collection = view.sources.get(source);
  if (!collection) return [];
  const rows = await findMembers(db, { view: view.collection.key, source }, ids);
  const before = new Map(rows.map((row) => [row.id, row]));
  return [...(await findNewest(db, source, ids)).values()].flatMap((version) => {
    if (version.withheld) return [];
    const object: StixObject = JSON.parse(version.json);
    const rank = version.tlpRank ?? tlpRank(collection.settings.defaultTlp);
    if (exclusion(view.filter, object, rank)) return [];
    const row = before.get(object.id);
    // One that was set apart from a namesake stays so.
    const subject = row && object.type !== 'indicator' ? row.subject : subjectOf(object);
    const since = row?.subject === subject && row.rank === rank ? row.since : version.dateAdded;
    return { source, object, rank, subject, since, pushed: version.owner !== null };
  });
}

export function rowOf(view: View, { source, object, subject, rank, since }: Member): MemberRow {
  return { view: view.collection.key, source, id: object.id, subject, rank, since };
}
