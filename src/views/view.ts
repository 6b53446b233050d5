import type { Rules } from '../ledger/weights.js';
import type { StixObject } from '../stix/object.js';
import type { Collection } from '../store/collections.js';
import type { MemberRow } from '../store/schema/views.js';
import type { ViewFilter } from './filter.js';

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

export function rowOf(view: View, { source, object, subject, rank, since }: Member): MemberRow {
  return { view: view.collection.key, source, id: object.id, subject, rank, since };
}
