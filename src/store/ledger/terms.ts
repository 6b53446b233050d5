import { isIdentifier } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { standardMarking } from '../../stix/standard-markings.js';
import { markingRefs, type TlpLevel, tlpOfMarking } from '../../stix/tlp.js';
import { storable } from '../batch.js';
import type { MarkingRank } from './gate.js';

const LABEL_TERM_LENGTH = 100;

/** The words under which versions are indexed. They are stored, so changing one takes a migration. */
export const term = {
  type: (type: string): string => `t${type}`,
  /** Labels that differ in case, or far along, share a term. */
  label: (label: string): string => `l${encodeLabel(label)}`,
  confidence: (confidence: number): string => `c${confidence}`,
  tlp: (level: TlpLevel): string => `m${level}`,
  /** One whose meaning comes from a definition. */
  marking: (id: string): string => `k${id}`,
  rank: (rank: MarkingRank): string => `r${rank ?? ''}`,
  revoked: 'x',
};

export function termsOf(object: StixObject, rank: MarkingRank): Set<string> {
  const terms = new Set([term.type(object.type), term.rank(rank)]);
  if (typeof object.confidence === 'number') terms.add(term.confidence(object.confidence));
  if (object.revoked === true) terms.add(term.revoked);
  if (Array.isArray(object.labels)) {
    for (const label of object.labels) if (typeof label === 'string') terms.add(term.label(label));
  }
  for (const marking of markingRefs(object)) {
    const level = tlpOfMarking(marking);
    if (level) terms.add(term.tlp(level));
    else if (isIdentifier(marking) && !standardMarking(marking)) terms.add(term.marking(marking));
  }
  return terms;
}

function encodeLabel(label: string): string {
  // Surrogates go too: half of a pair would not come back from the database as it went in.
  return storable(label.toLowerCase().slice(0, LABEL_TERM_LENGTH)).replace(/[\uD800-\uDFFF]/g, '\uFFFD');
}
