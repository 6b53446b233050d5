import type { TlpLevel } from '../stix/tlp.js';
import { tlpOfRank, tlpRank } from '../stix/tlp.js';
import { groupBy, slices } from '../store/batch.js';
import type { Collection } from '../store/collections.js';
import type { MarkingRank } from '../store/ledger/gate.js';
import { isWithinCeiling } from '../store/ledger/gate.js';
import { inTurn } from '../store/ledger/turns.js';
import type { IndexedMention } from '../store/ledger/values.js';
import { findMentions } from '../store/ledger/values.js';
import type { Db } from '../store/store.js';

const KEYS_AT_ONCE = 250;

/** What one person or client may learn from the ledger. */
export interface Reader {
  /** Those that it may read, by key. */
  readonly collections: ReadonlyMap<number, Collection>;
  readonly ceiling: TlpLevel;
  /** Whether it is told of an object that is not served. `owner` is the account that pushed it. */
  seesWithheld(owner: string | null): boolean;
}

export function markingOf(version: { tlpRank: MarkingRank }, collection: Collection): TlpLevel {
  return version.tlpRank === null ? collection.settings.defaultTlp : tlpOfRank(version.tlpRank);
}

/** What the index has under each key, as far as the reader may see. Other requests get turns meanwhile. */
export async function readMentions(
  db: Db,
  { collections, ceiling, seesWithheld }: Reader,
  keys: Iterable<string>,
): Promise<Map<string, IndexedMention[]>> {
  const visible: IndexedMention[] = [];
  for (const some of slices([...new Set(keys)], KEYS_AT_ONCE)) {
    for (const mention of await inTurn(() => findMentions(db, some))) {
      const defaultTlp = collections.get(mention.collection)?.settings.defaultTlp;
      const isShown = !mention.withheld || seesWithheld(mention.owner);
      if (defaultTlp && isShown && isWithinCeiling(mention, ceiling, defaultTlp)) visible.push(mention);
    }
  }
  return groupBy(visible, ({ key }) => key);
}

export function strictestMarking(
  versions: readonly { tlpRank: MarkingRank }[],
  collection: Collection,
): TlpLevel {
  return tlpOfRank(
    versions.reduce((rank, version) => Math.max(rank, tlpRank(markingOf(version, collection))), 0),
  );
}
