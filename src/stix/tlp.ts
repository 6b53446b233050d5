import { isJsonObject, type StixObject, stringsOf } from './object.js';

/** From loosest to strictest. TLP 1.0's WHITE is `clear`. */
export const TLP_LEVELS = ['clear', 'green', 'amber', 'amber+strict', 'red'] as const;
export type TlpLevel = (typeof TLP_LEVELS)[number];

export const TLP_2_EXTENSION = 'extension-definition--60a3c5c5-0d10-413e-aab3-9e08dde9e88d';

const TLP_1_IDS: Partial<Record<TlpLevel, string>> = {
  clear: 'marking-definition--613f2e26-407d-48c7-9eca-b8e91df99dc9',
  green: 'marking-definition--34098fce-860f-48ae-8e50-ebd3cc5e41da',
  amber: 'marking-definition--f88d31f6-486f-44da-b317-01333bde0b82',
  red: 'marking-definition--5e57c739-391a-4eb3-b6be-7d15ca92d5ed',
};

const TLP_2_IDS: Record<TlpLevel, string> = {
  clear: 'marking-definition--94868c89-83c2-464b-929b-a1a8aa3c8487',
  green: 'marking-definition--bab4a63c-aed9-4cf5-a766-dfca5abac2bb',
  amber: 'marking-definition--55d920b0-5e8b-4f79-9ee9-91f868d9b421',
  'amber+strict': 'marking-definition--939a9414-2ddd-4d32-a0cd-375ea402b003',
  red: 'marking-definition--e828b379-4e03-4974-9ac4-e53a884c97c1',
};

/** OpenCTI had AMBER+STRICT before the standard gave it an id, and keeps its own. */
export const OPENCTI_AMBER_STRICT = 'marking-definition--826578e1-40ad-459f-bc73-ede076f81f37';

const LEVEL_OF_ID = new Map<string, TlpLevel>([
  [OPENCTI_AMBER_STRICT, 'amber+strict'],
  ...TLP_LEVELS.flatMap((level): [string, TlpLevel][] => [
    [TLP_1_IDS[level] ?? TLP_2_IDS[level], level],
    [TLP_2_IDS[level], level],
  ]),
]);

const LEVEL_OF_NAME = new Map<string, TlpLevel>([
  ['white', 'clear'],
  ...TLP_LEVELS.map((level): [string, TlpLevel] => [level.replace('+', ''), level]),
]);

export function tlpRank(level: TlpLevel): number {
  return TLP_LEVELS.indexOf(level);
}

/** The level of a rank. An unknown marking's rank reads as `red`. */
export function tlpOfRank(rank: number): TlpLevel {
  return TLP_LEVELS[rank] ?? 'red';
}

/** Reads a level however it is written: `white`, `TLP:AMBER`, `tlp-amber-strict`, `TLP Amber+Strict`. */
export function parseTlp(text: string): TlpLevel | undefined {
  return LEVEL_OF_NAME.get(
    text
      .toLowerCase()
      .replace(/[\s:_+=."'/-]/g, '')
      .replace(/^tlp/, ''),
  );
}

export function strictestTlp(levels: readonly (TlpLevel | undefined)[]): TlpLevel | undefined {
  return TLP_LEVELS.findLast((level) => levels.includes(level));
}

/** The level of one of the fixed marking ids: TLP 1.0's, TLP 2.0's and OpenCTI's. */
export function tlpOfMarking(id: string): TlpLevel | undefined {
  return LEVEL_OF_ID.get(id.toLowerCase());
}

/** The ids of an object's markings, object-wide and granular, each once. */
export function markingRefs(object: StixObject): string[] {
  const refs = stringsOf(object.object_marking_refs);
  if (Array.isArray(object.granular_markings)) {
    for (const marking of object.granular_markings) {
      if (isJsonObject(marking) && typeof marking.marking_ref === 'string') refs.push(marking.marking_ref);
    }
  }
  return refs.length > 1 ? [...new Set(refs)] : refs;
}

/**
 * The `marking-definition` to publish for a level. More consumers know the TLP 1.0 ids, so they are the
 * default; AMBER+STRICT exists only in TLP 2.0.
 */
export function tlpMarking(level: TlpLevel, version: '1.0' | '2.0' = '1.0'): StixObject {
  const id = version === '1.0' ? TLP_1_IDS[level] : undefined;
  if (id === undefined) {
    return {
      type: 'marking-definition',
      spec_version: '2.1',
      id: TLP_2_IDS[level],
      created: '2022-10-01T00:00:00.000Z',
      name: `TLP:${level.toUpperCase()}`,
      extensions: { [TLP_2_EXTENSION]: { extension_type: 'property-extension', tlp_2_0: level } },
    };
  }
  const tlp = level === 'clear' ? 'white' : level;
  return {
    type: 'marking-definition',
    spec_version: '2.1',
    id,
    created: '2017-01-20T00:00:00.000Z',
    definition_type: 'tlp',
    name: `TLP:${tlp.toUpperCase()}`,
    definition: { tlp },
  };
}

/** The object with this level's marking in place of any looser TLP marking. */
export function markedAs(object: StixObject, level: TlpLevel, version?: '1.0' | '2.0'): StixObject {
  const kept = stringsOf(object.object_marking_refs).filter(
    (id) => tlpRank(tlpOfMarking(id) ?? level) >= tlpRank(level),
  );
  if (!kept.some(tlpOfMarking)) kept.push(tlpMarking(level, version).id);
  return { ...object, object_marking_refs: kept };
}
