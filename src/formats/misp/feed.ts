import { bridgeId, uuidOfId } from '../../stix/identifier.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { KINDS } from '../lists/format.js';

// A MISP feed, as it is written. MISP deletes nothing that is merely absent, and keeps old tags too.

/** The file that stands for the whole feed. */
export const MISP_FEED = 'manifest.json';

/** MISP's type and category for each type of value. */
export const MISP_TYPES: Partial<Record<string, readonly [type: string, category: string]>> = {
  ...Object.fromEntries(KINDS.ip.map((type) => [type, ['ip-dst', 'Network activity']])),
  domain: ['domain', 'Network activity'],
  url: ['url', 'Network activity'],
  email: ['email-src', 'Payload delivery'],
  ...Object.fromEntries(
    ['md5', 'sha1', 'sha256', 'sha512'].map((type) => [type, [type, 'Payload delivery']]),
  ),
  'file-name': ['filename', 'Payload delivery'],
  'registry-key': ['regkey', 'Persistence mechanism'],
  'bitcoin-address': ['btc', 'Financial fraud'],
  'phone-number': ['phone-number', 'Financial fraud'],
};

/** The `misp` taxonomy's levels, each with the least confidence that it stands for. */
export const CONFIDENCE_LEVELS = [
  ['completely-confident', 100],
  ['usually-confident', 75],
  ['fairly-confident', 50],
  ['rarely-confident', 25],
  ['unconfident', 0],
] as const;

/** An event or an attribute. `timestamp` is in seconds. */
interface Tagged {
  readonly tags: readonly string[];
  readonly formerTags: readonly string[];
  readonly timestamp: number;
}

export interface FeedEvent extends Tagged {
  readonly uuid: string;
  readonly info: string;
  readonly date: string;
  readonly organisation: { readonly name: string; readonly uuid: string };
}

export interface FeedAttribute extends Tagged {
  /** A key of `MISP_TYPES`. */
  readonly type: string;
  readonly value: string;
  readonly deleted: boolean;
}

export function tagsOf(tlp: TlpLevel, confidence: number | null): string[] {
  const level = confidence !== null && CONFIDENCE_LEVELS.find(([, least]) => confidence >= least)?.[0];
  return [`tlp:${tlp}`, ...(level ? [`misp:confidence-level="${level}"`] : [])];
}

export function feedUuid(...nameParts: readonly string[]): string {
  return uuidOfId(bridgeId('misp', ...nameParts));
}

/** Pull rules go by the manifest's tags, so former ones are left out there. */
export function manifestEntry({ info, date, organisation, timestamp, tags }: FeedEvent): object {
  return {
    info,
    Orgc: organisation,
    date,
    timestamp,
    analysis: 2,
    threat_level_id: 4,
    Tag: tags.map((name) => ({ name })),
  };
}

/** `text` is its report's. Null says that it has gone. */
export function eventFile(
  event: FeedEvent,
  attributes: readonly FeedAttribute[],
  text: string | null | undefined,
): object {
  const { uuid, timestamp, info } = event;
  const report = {
    uuid: feedUuid(uuid, 'text'),
    name: info,
    content: text || info,
    timestamp,
    deleted: !text,
  };
  return {
    Event: {
      ...manifestEntry(event),
      uuid,
      published: true,
      publish_timestamp: timestamp,
      Tag: tagList(event),
      Attribute: attributes.map((attribute) => {
        const { value, deleted, timestamp } = attribute;
        const [type = '', category] = MISP_TYPES[attribute.type] ?? [];
        // One release of MISP ignored `deleted`.
        const to_ids = !deleted;
        return {
          uuid: feedUuid(uuid, type, value),
          type,
          category,
          value,
          to_ids,
          deleted,
          timestamp,
          comment: '',
          Tag: tagList(attribute),
        };
      }),
      ...(text !== undefined && { EventReport: [report] }),
    },
  };
}

function tagList({ tags, formerTags }: Tagged): object[] {
  return [...tags.map((name) => ({ name })), ...formerTags.map((name) => ({ name, deleted: true }))];
}
