import { formatTimestamp } from '../../stix/timestamp.js';
import { LAST_INSTANT } from '../../stix/validity.js';
import type { Mappings } from '../tables/mappings.js';
import { validUntil } from '../values/lifetime.js';
import { severityOfGrade } from '../values/severity.js';
import { patternOfValue, readUpstreamValue } from '../values/value.js';
import type { Absence, Desired, Held, Outlet } from './desired.js';
import { labelsOfTags } from './report.js';
import type { Admitted, Source, Sources } from './sources.js';

/** The looser of two claims. At one marking: the earlier one's spelling, their dates together, and the higher grade. */
export function loosest(a: Held | undefined, b: Held | undefined): Held | undefined {
  if (!a || !b) return a ?? b;
  if (a.tlpRank !== b.tlpRank) return a.tlpRank < b.tlpRank ? a : b;
  const { grade, inUrl } = (a.inUrl === b.inUrl ? a.grade > b.grade : b.inUrl) ? a : b;
  return { ...(b.firstSeen < a.firstSeen ? b : a), lastSeen: Math.max(a.lastSeen, b.lastSeen), grade, inUrl };
}

export function desiredIndicator(
  outlet: Outlet,
  held: Held,
  sources: Sources | undefined,
): Desired | Absence {
  const { mappings, settings } = outlet;
  const value = readUpstreamValue(mappings, held.type, held.value);
  if (value.kind !== 'observable') return 'unmapped';
  if (sources?.facts.entry?.safelisted) return 'blocked';
  if (!sources?.facts.verdicts) return 'unscored';
  const known = graded(mappings, sources.admitted(held.tlpRank), held);
  const { severity } = known;
  if (severity?.benign && !settings.benign) return 'benign';

  const pattern = patternOfValue(mappings, value);
  const until = Math.min(known.validUntil ?? validUntil(mappings, value.type, held.lastSeen), LAST_INSTANT);
  const from = Math.min(known.validFrom ?? held.firstSeen, until - 1000);
  const tags = [...known.tags, ...(severity ? [severity.label] : [])];
  const labels = labelsOfTags(mappings, tags);
  const references = settings.showSources ? known.sources.map(referenceTo) : [];
  return {
    tlpRank: held.tlpRank,
    created: held.firstSeen,
    basis: pattern,
    content: {
      name: value.value,
      indicator_types: [severity?.indicatorType ?? mappings.severity.unscoredIndicatorType],
      pattern,
      pattern_type: 'stix',
      valid_from: formatTimestamp(from),
      valid_until: formatTimestamp(until),
      ...(severity && { confidence: severity.confidence }),
      ...(labels.length > 0 && { labels }),
      ...(references.length > 0 && { external_references: references }),
      ...(settings.openctiScore && {
        x_opencti_score: severity?.confidence,
        x_opencti_main_observable_type: mappings.typesByName.get(value.type)?.openctiType,
      }),
    },
  };
}

/** Where no source scores a value, the reports that hold it do. */
export function graded(mappings: Mappings, known: Admitted, held: Held | undefined): Admitted {
  return { ...known, severity: known.severity ?? severityOfGrade(mappings, held?.grade ?? 0) };
}

function referenceTo({ name, score, severityLevel }: Source): Record<string, string> {
  const level = severityLevel === undefined ? 'no severity level' : `severity level ${severityLevel}`;
  return { source_name: name, description: score === undefined ? level : `${score} (${level})` };
}
