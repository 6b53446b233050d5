import { hash } from 'node:crypto';
import { bridgeId } from '../stix/identifier.js';
import type { StixObject } from '../stix/object.js';
import { standardMarking } from '../stix/standard-markings.js';
import { markingRefs } from '../stix/tlp.js';
import type { Collection } from '../store/collections.js';
import { findNewest } from '../store/ledger/lookup.js';
import type { Db } from '../store/store.js';
import { withinShares } from './share.js';

/** A source's marking definition, as the view serves it. Null for a rank means that of what it marks. */
export interface Definition {
  readonly object: StixObject;
  readonly tlpRank: number | null;
}

/**
 * Gives the definitions that a source holds of some markings, by their ids there. Each keeps its id unless the view
 * has other words under it, since one source must not say what another's objects are marked with.
 */
export function definitionsFor(
  db: Db,
  view: Collection,
): (source: number, ids: readonly string[]) => Promise<Map<string, Definition>> {
  const taken = new Map<string, string>();

  async function idFor(definition: StixObject): Promise<string> {
    const words = wordsOf(definition);
    for (let id = definition.id; ; id = bridgeId('marking-definition', view.id, id, words)) {
      if (!taken.has(id)) {
        const served = (await findNewest(db, view.key, [id])).get(id);
        taken.set(id, served ? wordsOf(JSON.parse(served.json)) : words);
      }
      if (taken.get(id) === words) return id;
    }
  }

  return async (source, ids) => {
    const definitions = new Map<string, Definition>();
    const read = await withinShares(db, [[...new Set(ids)].map((id) => ({ source, id }))]);
    for (const { id, json, tlpRank } of (
      await findNewest(
        db,
        source,
        read.map(({ id }) => id),
      )
    ).values()) {
      const held: StixObject = JSON.parse(json);
      definitions.set(id, { object: standardMarking(id) ?? { ...held, id: await idFor(held) }, tlpRank });
    }
    return definitions;
  };
}

function wordsOf(marking: StixObject): string {
  const { name, definition_type, definition, extensions, x_opencti_definition, labels } = marking;
  const words = [
    name,
    definition_type,
    definition,
    extensions,
    x_opencti_definition,
    labels,
    markingRefs(marking),
  ];
  return hash('sha256', JSON.stringify(words));
}
