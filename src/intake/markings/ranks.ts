import { tlpOfTag } from '../../mapping/values/tlp-tags.js';
import {
  causeOfRed,
  customMarkingRefs,
  type LevelOf,
  type MeaningOf,
  markingRank,
  rankOfMeaning,
} from '../../stix/markings.js';
import type { StixObject } from '../../stix/object.js';
import { publishedValues } from '../../store/publications/publications.js';
import type { Candidate } from '../candidates.js';
import { defaultRank, reachOf, type Scope } from '../scope.js';
import type { Meanings } from './meanings.js';
import { findOriginals } from './originals.js';

export interface Ranking {
  /** From the object's own markings; null when it has none. */
  readonly own: number | null;
  /** No looser than the bridge already publishes any of its values, or the report that it copies. */
  readonly served: number | null;
  /** The keys of the values that need not be sent. */
  readonly published: ReadonlySet<string> | undefined;
  /** Why it is TLP:RED, where its sender may not have meant that. */
  readonly doubt: string | undefined;
}

/** Loads what it takes to rank these candidates. */
export async function loadRanker(
  scope: Scope,
  meanings: Meanings,
  candidates: readonly Candidate[],
): Promise<(candidate: Candidate) => Ranking> {
  const { tx, collection, mappings, pusher } = scope;
  const originals = await findOriginals(
    scope,
    candidates.map(({ object }) => object),
  );
  const keys = candidates.flatMap(({ values }) => values.map(({ key }) => key));
  const ranks = keys.length > 0 ? await publishedValues(tx, collection.key, keys) : new Map<string, number>();
  const meaningOf: MeaningOf = (marking) => meanings.onArrival(marking, pusher.id);
  const levelOf: LevelOf = (label) => tlpOfTag(mappings, label);

  function doubtAbout(object: StixObject): string | undefined {
    const disputed = customMarkingRefs(object).find(
      (id) => meaningOf(id) === 'red' && meanings.served(id) !== 'red',
    );
    return (
      causeOfRed(object, meaningOf, levelOf) ??
      (disputed && `the marking ${disputed} has also been defined as TLP:RED`)
    );
  }

  return ({ object, values }) => {
    const own = markingRank(object, meaningOf, levelOf) ?? null;
    // Whoever may see an object may see the marking that it names.
    let served = own ?? (object.type === 'marking-definition' && meanings.served(object.id) ? 0 : null);
    const original = originals.get(object);
    if (original && original.rank > (served ?? defaultRank(collection))) served = original.rank;
    let published: Set<string> | undefined;
    for (const { key } of values) {
      const rank = ranks.get(key);
      if (rank === undefined) continue;
      if (rank > (served ?? defaultRank(collection))) served = rank;
      // Skipping a value that the pusher cannot see would tell it that the enclave holds it.
      if (rank <= reachOf(pusher)) published = (published ?? new Set()).add(key);
    }
    const doubt = own === rankOfMeaning('red') ? doubtAbout(object) : undefined;
    return { own, served, published, doubt };
  };
}

/** Whether a consumer that goes by the definitions that the collection serves would take an object for looser. */
export function isUntold({ mappings }: Scope, meanings: Meanings, object: StixObject, rank: number): boolean {
  if (customMarkingRefs(object).length === 0) return false;
  const told = markingRank(
    object,
    (marking) => meanings.asTold(marking),
    (label) => tlpOfTag(mappings, label),
  );
  return (told ?? -1) < rank;
}
