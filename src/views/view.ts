import type { Rules } from '../ledger/weights.js';
import type { StixObject } from '../stix/object.js';
import type { Collection } from '../store/collections.js';
import { findNewest } from '../store/ledger/lookup.js';
import type { MemberRow } from '../store/schema/views.js';
import type { Db } from '../store/store.js';
import { findMembers } from '../store/views/members.js';
import type { Appraisal } from './appraise.js';
import { appraise } from './appraise.js';
import type { ViewFilter } from './filter.js';
import { subjectOf } from './subject.js';

export interface View {
  readonly collection: Collection;
  readonly filter: ViewFilter;
  /** By key. */
  readonly sources: ReadonlyMap<number, Collection>;
  readonly rules: Rules;
  /** Of all that its members depend on beside the filter and the sources. */
  readonly stamp: string;
  /** Whether it keeps a record of what the guards take, or would. */
  readonly heedsGuards: boolean;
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
  /** Of an indicator's values. */
  readonly keys: readonly string[];
  readonly organisations: readonly string[];
}

/** What the view makes of a source's objects as they are now, and those of them that pass its filter. */
export async function judge(
  db: Db,
  view: View,
  source: number,
  ids: readonly string[],
): Promise<{ members: Member[]; appraisals: Appraisal[] }> {
  const collection = view.sources.get(source);
  if (!collection) return { members: [], appraisals: [] };
  const rows = await findMembers(db, { view: view.collection.key, source }, ids);
  const before = new Map(rows.map((row) => [row.id, row]));
  const served = [...(await findNewest(db, source, ids)).values()].filter(({ withheld }) => !withheld);
  const appraisals = await appraise(db, view, collection, served);
  const members = appraisals.flatMap(({ version, object, rank, exclusion, keys, organisations }) => {
    if (exclusion) return [];
    const row = before.get(object.id);
    // One that was set apart from a namesake stays so.
    const subject = row && object.type !== 'indicator' ? row.subject : subjectOf(object);
    const since = row?.subject === subject && row.rank === rank ? row.since : version.dateAdded;
    return { source, object, rank, subject, since, pushed: version.owner !== null, keys, organisations };
  });
  return { members, appraisals };
}

export function rowOf(view: View, { source, object, subject, rank, since }: Member): MemberRow {
  return { view: view.collection.key, source, id: object.id, subject, rank, since };
}
