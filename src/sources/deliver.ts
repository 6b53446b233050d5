import { candidateOf } from '../intake/candidates.js';
import { inReferenceOrder } from '../intake/references.js';
import { updateIndex } from '../ledger/value-index.js';
import { memberIds } from '../mapping/drafts/report.js';
import { typeOfId } from '../stix/identifier.js';
import { customMarkingRefs } from '../stix/markings.js';
import type { StixObject } from '../stix/object.js';
import { markedAs } from '../stix/tlp.js';
import { findCollection } from '../store/collections.js';
import { changesAfter } from '../store/ledger/changes.js';
import type { StoredVersion } from '../store/ledger/lookup.js';
import { findNewest, findVersions } from '../store/ledger/lookup.js';
import { findMentions } from '../store/ledger/values.js';
import type { Filling } from './filling.js';
import { SourceError } from './source.js';

const CHANGES_AT_ONCE = 1000;

/**
 * Passes a source's reports, with what they list, to an enclave's collection as a partner would push them. It follows
 * the source's own collection, so only what review and suppression have let through goes on, and revocations follow.
 */
export async function deliverReports(filling: Filling, target: string): Promise<void> {
  const { db, collection, state, parts } = filling;
  while ((await changesAfter(db, collection.key, state.deliveredUpTo, 1)).length > 0) {
    await updateIndex(parts);
    await filling.write(async ({ scope, admit }) => {
      const { tx, mappings, pusher } = scope;
      if (!scope.collection.upstream.create)
        throw new SourceError(
          `The bridge may not create reports in ${scope.collection.alias}, so none is delivered.`,
        );
      const changes = await changesAfter(tx, collection.key, state.deliveredUpTo, CHANGES_AT_ONCE);
      const ids = [...new Set(changes.map(({ id }) => id))];
      const sent = await findVersions(tx, scope.collection.key, ids);
      // A member may come after its report.
      const listings = await findMentions(tx, ids);
      const listed = new Set(
        listings.flatMap((each) =>
          each.role === 'member' && each.collection === collection.key && !each.revoked ? each.key : [],
        ),
      );
      const wanted = ids.filter((id) => typeOfId(id) === 'report' || listed.has(id) || sent.has(id));

      const found = new Map<string, StoredVersion>();
      // The objects, then their members, then the markings of both.
      for (let [next, depth] = [wanted, 0]; next.length > 0 && depth < 3; depth++) {
        const versions = [...(await findNewest(tx, collection.key, next)).values()].filter(
          ({ id, owner, withheld, revoked }) =>
            owner === pusher.id && !withheld && (!revoked || sent.has(id)),
        );
        for (const version of versions) found.set(version.id, version);
        const referred = versions.flatMap(({ json, revoked }) => {
          const object: StixObject = JSON.parse(json);
          return revoked
            ? []
            : [...(object.type === 'report' ? memberIds(object) : []), ...customMarkingRefs(object)];
        });
        next = [...new Set(referred)].filter((id) => !found.has(id));
      }
      const { defaultTlp } = (await findCollection(tx, collection.id))?.settings ?? collection.settings;
      const candidates = [...found.values()].map(({ json, type, tlpRank }) =>
        // The enclave's default marking may be looser than the source's.
        candidateOf(
          mappings,
          tlpRank === null && type !== 'marking-definition'
            ? JSON.stringify(markedAs(JSON.parse(json), defaultTlp, mappings.tlp.markingVersion))
            : json,
        ),
      );
      const refused = (await admit(inReferenceOrder(candidates))).find(
        ({ fate }) => fate.outcome === 'failure',
      );
      if (refused)
        state.notes = [
          ...state.notes.slice(0, 5),
          `${scope.collection.alias} refused ${refused.entry[0]}: ${refused.fate.message}`,
        ];
      state.deliveredUpTo = changes.at(-1)?.date ?? state.deliveredUpTo;
    }, target);
  }
}
