import { type StixObject, stringsOf } from '../../stix/object.js';
import { formatTimestamp, timestampMillis } from '../../stix/timestamp.js';
import type { Mappings } from '../tables/mappings.js';
import { severityOf } from '../values/severity.js';
import { FULL_CONFIDENCE } from './revocation.js';
import type { Admitted, Sources } from './sources.js';

/** What an object must not show, and may have been served with before that was known. */
export interface Secrets {
  /** The name of a malware family, threat actor, attack pattern or vulnerability. */
  readonly name?: true;
  readonly tags?: readonly string[];
  readonly sourceNames?: readonly string[];
  /** The label that goes with a score. */
  readonly severityLabel?: string | undefined;
}

/** Undefined when nothing is held back from the indicator. */
export function secretsOfIndicator(admitted: Admitted, unguarded: Admitted): Secrets | undefined {
  const tags = unguarded.tags.filter((tag) => !admitted.tags.includes(tag));
  const sourceNames = unguarded.sources
    .map(({ name }) => name)
    .filter((name) => !admitted.sources.some((source) => source.name === name));
  const severityLabel = unguarded.severity === admitted.severity ? undefined : unguarded.severity?.label;
  const redated = admitted.validFrom !== unguarded.validFrom || admitted.validUntil !== unguarded.validUntil;
  return tags.length + sourceNames.length > 0 || severityLabel || redated
    ? { tags, sourceNames, severityLabel }
    : undefined;
}

/** What a version of an indicator shows that nothing admitted under its marking gives now. Undefined for nothing. */
export function unaccountedIn(
  mappings: Mappings,
  version: StixObject,
  sources: Sources | undefined,
  rank: number,
): Secrets | undefined {
  const admitted = sources?.admitted(rank);
  const scores = (sources?.scores(rank) ?? []).flatMap(({ source, used }) => (used ? source : []));
  const given = [
    ...(admitted?.tags ?? []),
    admitted?.severity?.label,
    ...scores.map(({ severityLevel }) => severityOf(mappings, [severityLevel])?.label),
  ];
  const tags = stringsOf(version.labels).filter((label) => !given.includes(label));
  const sourceNames = ((version.external_references ?? []) as { source_name: string }[])
    .map((reference) => reference.source_name)
    .filter((name) => !scores.some((source) => source.name === name));
  const severityLabel = mappings.severity.levels.find(({ label }) => tags.includes(label))?.label;
  return tags.length + sourceNames.length > 0 ? { tags, sourceNames, severityLabel } : undefined;
}

/** The next version of an object, without the secrets. Undefined when it shows none. */
export function withoutSecrets(object: StixObject, secrets: Secrets, now: number): StixObject | undefined {
  const { name, tags = [], sourceNames = [], severityLabel } = secrets;
  const labels = stringsOf(object.labels).filter((label) => label !== severityLabel && !tags.includes(label));
  const references = ((object.external_references ?? []) as { source_name: string }[]).filter(
    (reference) => !name && !sourceNames.includes(reference.source_name),
  );
  const isScored = severityLabel !== undefined && stringsOf(object.labels).includes(severityLabel);
  const plain = {
    ...object,
    // Some platforms merge objects of one name.
    ...(name && { name: `Withdrawn ${object.id}` }),
    // They also ignore a revocation that lowers the confidence.
    ...(isScored && { confidence: FULL_CONFIDENCE, indicator_types: undefined }),
    labels: labels.length > 0 ? labels : undefined,
    external_references: references.length > 0 ? references : undefined,
  };
  if (JSON.stringify(plain) === JSON.stringify(object)) return undefined;
  const modified = Math.max(now, timestampMillis(String(object.modified)) + 1);
  return { ...plain, modified: formatTimestamp(modified) };
}
