import type { Clearance } from '../../access/clearance.js';
import { mayManage, maySee } from '../../access/clearance.js';
import { groupBy, slices } from '../../store/batch.js';
import { listCollections } from '../../store/collections.js';
import { inTurn } from '../../store/ledger/turns.js';
import { findMentions } from '../../store/ledger/values.js';
import type { Db } from '../../store/store.js';
import { isSuppressible } from '../../values/standing.js';

/**
 * Those of these values that a reviewer may decide on. A withdrawal holds everywhere, so every object that it would
 * take must be one that they see and manage. A view's copies follow their sources. The index must be up to date.
 */
export async function valuesInCharge(
  db: Db,
  reviewer: Clearance,
  keys: readonly string[],
): Promise<Set<string>> {
  const sources = new Map(
    (await listCollections(db)).flatMap((each) => (each.kind === 'view' ? [] : [[each.key, each] as const])),
  );
  const inCharge = new Set<string>();
  for (const some of slices(keys)) {
    const taken = (await inTurn(() => findMentions(db, some))).filter(
      ({ role, revoked, withheld, collection }) =>
        isSuppressible(role) && !revoked && !withheld && sources.has(collection),
    );
    for (const [key, mentions] of groupBy(taken, (mention) => mention.key)) {
      const areTheirs = mentions.every((mention) => {
        const collection = sources.get(mention.collection);
        return collection && mayManage(reviewer, collection) && maySee(reviewer, collection, mention);
      });
      if (areTheirs) inCharge.add(key);
    }
  }
  return inCharge;
}
