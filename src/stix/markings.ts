// What markings mean for who may read an object.

import { isJsonObject, type StixObject, stringsOf } from './object.js';
import { excerpt } from './shape.js';
import { PAP_EXTENSION, standardMarking } from './standard-markings.js';
import {
  markingRefs,
  parseTlp,
  strictestTlp,
  TLP_2_EXTENSION,
  type TlpLevel,
  tlpOfMarking,
  tlpRank,
} from './tlp.js';
import { tlpOfLabel, tlpSpelledBy } from './tlp-labels.js';

/** What a marking means for sharing: a TLP level, no restriction, or (undefined) we cannot tell. */
export type MarkingMeaning = TlpLevel | 'unrestricted' | undefined;

const ACS_EXTENSION = 'extension-definition--3a65884d-005a-4290-8335-cb2d778a83ce';
/** The formal determinations of ACS that take nothing from `PUBREL`. */
const PUBLIC_DETERMINATIONS = [
  'PUBREL',
  'AIS',
  'INFORMATION-DIRECTLY-RELATED-TO-CYBERSECURITY-THREAT',
  'NO-PII-PRESENT',
  'PII-NOT-PRESENT',
];
const PAP_LEVEL = /^(?:pap[ :_-]{0,3})?(?:clear|white|green|amber|red)$/i;
const TLP_IN_PROSE = /\btlp[ :_-]{0,3}(?:clear|white|green|amber(?:[ +_-]{0,3}strict)?|red)\b/gi;

const fieldsOf = (value: unknown): Record<string, unknown> => (isJsonObject(value) ? value : {});

/**
 * Reads what a `marking-definition` says, whatever its id. Platforms issue TLP markings under ids of their own,
 * some as statements. Any other statement (a copyright line, terms of use) restricts nobody. Nor does PAP, which
 * says what may be done with an object and not who may read it, nor an ACS marking for public release.
 */
export function meaningOfDefinition(marking: StixObject): MarkingMeaning {
  const definition = fieldsOf(marking.definition);
  const extensions = fieldsOf(marking.extensions);
  const words = stringsOf([marking.name, marking.x_opencti_definition, ...Object.values(definition)]);
  const prose = words.join('\n');
  const levels = stringsOf([definition.tlp, definition.TLP, fieldsOf(extensions[TLP_2_EXTENSION]).tlp_2_0]);
  const stated = strictestTlp([...levels, ...(prose.match(TLP_IN_PROSE) ?? [])].map(parseTlp));
  if (stated || /(?<![a-z])tlp(?![a-z])/i.test(prose)) return stated;

  const kind = String(marking.definition_type).toLowerCase();
  const pap =
    kind === 'pap'
      ? [...words, ...stringsOf([marking.definition])]
      : [fieldsOf(extensions[PAP_EXTENSION]).pap];
  if (stringsOf(pap).some((level) => PAP_LEVEL.test(level))) return 'unrestricted';
  const acs = kind === 'x-isa-acs-3-0' ? definition : extensions[ACS_EXTENSION];
  if (acs !== undefined)
    return isForThePublic(fieldsOf(fieldsOf(acs).control_set)) ? 'unrestricted' : undefined;
  return kind === 'statement' ? 'unrestricted' : undefined;
}

/** Whether an ACS control set releases to the public, and controls nothing else. */
function isForThePublic({
  classification = 'U',
  formal_determination,
  ...others
}: Record<string, unknown>): boolean {
  const determinations = stringsOf([formal_determination].flat());
  return (
    classification === 'U' &&
    determinations.includes('PUBREL') &&
    determinations.every((determination) => PUBLIC_DETERMINATIONS.includes(determination)) &&
    Object.values(others).flat().length === 0
  );
}

/** Orders meanings from the loosest, which is negative. A marking that we cannot read may forbid anything. */
export function rankOfMeaning(meaning: MarkingMeaning): number {
  return meaning === 'unrestricted' ? -1 : tlpRank(meaning ?? 'red');
}

/** The ids of an object's markings whose meaning has to come from a definition. */
export function customMarkingRefs(object: StixObject): string[] {
  return markingRefs(object).filter((id) => !standardMarking(id));
}

export type MeaningOf = (markingId: string) => MarkingMeaning;
export type LevelOf = (label: string) => TlpLevel | undefined;

/**
 * The rank of the strictest of an object's markings (object-wide, granular, or only a label such as `tlp:amber`), or
 * undefined when nothing restricts it. `meaningOf` is asked about the ids that are not standard.
 */
export function markingRank(
  object: StixObject,
  meaningOf?: MeaningOf,
  levelOf: LevelOf = tlpOfLabel,
): number | undefined {
  let rank = -1;
  for (const id of markingRefs(object)) {
    const meaning = tlpOfMarking(id) ?? (standardMarking(id) ? 'unrestricted' : meaningOf?.(id));
    rank = Math.max(rank, rankOfMeaning(meaning));
  }
  for (const label of stringsOf(object.labels))
    rank = Math.max(rank, rankOfMeaning(levelOf(label) ?? 'unrestricted'));
  return rank < 0 ? undefined : rank;
}

/** In words, the first marking or label that makes an object TLP:RED without being TLP:RED to every reader. */
export function causeOfRed(
  object: StixObject,
  meaningOf: MeaningOf,
  levelOf: LevelOf = tlpOfLabel,
): string | undefined {
  const unread = customMarkingRefs(object).find((id) => meaningOf(id) === undefined);
  if (unread) return `the marking ${unread} has no definition here that the bridge can read`;
  const label = stringsOf(object.labels).find((text) => levelOf(text) === 'red' && !tlpSpelledBy(text));
  return label && `the label ${excerpt(label)} names no looser TLP level`;
}
