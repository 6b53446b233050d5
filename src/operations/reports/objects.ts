import { UserError } from '../../errors/user-error.js';
import { labelTags } from '../../mapping/drafts/tags.js';
import { FULL_CONFIDENCE, revokedIndicator } from '../../mapping/publish/revocation.js';
import type { Mappings, Severity } from '../../mapping/tables/mappings.js';
import { severityOf, severityOfTags } from '../../mapping/values/severity.js';
import { tlpOfTag, tlpOfTags } from '../../mapping/values/tlp-tags.js';
import { patternOfValue, readUpstreamValue } from '../../mapping/values/value.js';
import { bridgeId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { isJsonObject } from '../../stix/object.js';
import { revokedAsOf } from '../../stix/revocation.js';
import { formatTimestamp, timestampMillis } from '../../stix/timestamp.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { strictestTlp, tlpMarking } from '../../stix/tlp.js';
import type { FoundValue } from './reading.js';

// A filed report as STIX: one `report`, and an object of its own for each value, so that removing it touches no other.

const FILED = { source_name: 'filed-report', description: 'Its indicators were extracted from its text.' };

/** What a report and its members share. */
export interface Grading {
  readonly tlp: TlpLevel | undefined;
  readonly severity: Severity | undefined;
}

export function isFiled({ external_references: references }: StixObject): boolean {
  return (
    Array.isArray(references) &&
    references.some((each) => isJsonObject(each) && each.source_name === FILED.source_name)
  );
}

export function newReport(id: string, time: string): StixObject {
  const dates = { created: time, modified: time, published: time };
  return {
    type: 'report',
    spec_version: '2.1',
    id,
    ...dates,
    report_types: ['threat-report'],
    external_references: [FILED],
  };
}

/** Undefined for a type that the mappings lack. A value that returns gets a new id, since revocation is final. */
export function newMember(
  mappings: Mappings,
  reportId: string,
  { type, value }: FoundValue,
  time: string,
): StixObject | undefined {
  const read = readUpstreamValue(mappings, type, value);
  if (read.kind === 'unknown') return undefined;
  const stixType = read.kind === 'entity' ? read.type : 'indicator';
  const id = bridgeId(stixType, reportId, read.key, time);
  const common = { type: stixType, spec_version: '2.1', id, created: time, modified: time, name: read.value };
  return read.kind === 'entity'
    ? { ...common, external_references: [{ source_name: 'cve', external_id: read.value }] }
    : { ...common, pattern: patternOfValue(mappings, read), pattern_type: 'stix', valid_from: time };
}

export function graded(mappings: Mappings, object: StixObject, { tlp, severity }: Grading): StixObject {
  const marked = { ...object, object_marking_refs: tlp && [tlpMarking(tlp, mappings.tlp.markingVersion).id] };
  if (object.type !== 'indicator') return marked;
  return {
    ...marked,
    indicator_types: [severity?.indicatorType ?? mappings.severity.unscoredIndicatorType],
    confidence: severity?.confidence,
    labels: severity && [severity.label],
  };
}

export function revoked(object: StixObject, time: string): StixObject {
  const stated = typeof object.confidence === 'number' ? object.confidence : null;
  // An earlier version may have had any confidence.
  const peak = object.created === object.modified ? stated : FULL_CONFIDENCE;
  const ended = object.type === 'indicator' ? revokedIndicator(object, peak, Date.parse(time)) : {};
  return revokedAsOf({ ...object, ...ended, description: undefined }, time);
}

/** Now, or just after the latest of these, which a clock that ran ahead may have dated. */
export function timeAfter(objects: readonly StixObject[], now: number): string {
  return formatTimestamp(
    objects.reduce((time, { modified }) => Math.max(time, timestampMillis(String(modified)) + 1), now),
  );
}

export interface Labelling {
  readonly tags?: readonly string[] | undefined;
  readonly untag?: readonly string[] | undefined;
  /** A level of `severity.json`, or `none`. */
  readonly severity?: string | undefined;
  readonly tlp?: TlpLevel | undefined;
}

/** A report's labels after these changes. A TLP tag becomes its marking, and it has one severity at most. */
export function relabel(
  mappings: Mappings,
  before: readonly string[],
  changes: Labelling,
): Grading & { labels: string[] } {
  const tidy = (tags: readonly string[] = []): string[] =>
    tags.map((tag) => tag.trim().toLowerCase()).filter(Boolean);
  const [added, dropped] = [tidy(changes.tags), tidy(changes.untag)];
  const stray = dropped.find((tag) => !tidy(before).includes(tag));
  if (stray !== undefined) throw new UserError(`The report has no tag ${JSON.stringify(stray)}.`, 'invalid');
  const kept = before.filter((tag) => !dropped.includes(tag.trim().toLowerCase()));
  const severity =
    changes.severity === undefined
      ? (severityOfTags(mappings, added) ?? severityOfTags(mappings, kept))
      : severityNamed(mappings, changes.severity);
  const others = [...kept, ...added.filter((tag) => !tlpOfTag(mappings, tag))].filter(
    (tag) => !severityOfTags(mappings, [tag]),
  );
  const labels = [...new Set([...others, ...(severity ? [severity.label] : [])])];
  const [warning] = added.length > 0 ? labelTags(mappings, { type: 'report', id: '', labels }).warnings : [];
  if (warning)
    throw new UserError(
      warning.replace('did not become', 'cannot become').replace('became', 'can become'),
      'invalid',
    );
  return { labels, severity, tlp: strictestTlp([changes.tlp, tlpOfTags(mappings, added)]) };
}

function severityNamed(mappings: Mappings, word: string): Severity | undefined {
  const level = severityOf(mappings, [word]) ?? severityOfTags(mappings, [word]);
  if (level || word.trim().toLowerCase() === 'none') return level;
  const words = mappings.severity.levels.map(({ priorityScore }) => priorityScore.toLowerCase());
  throw new UserError(
    `The severity ${JSON.stringify(word)} is not one of ${words.join(', ')}, none.`,
    'invalid',
  );
}
