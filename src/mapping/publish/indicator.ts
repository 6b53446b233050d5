import { formatTimestamp } from '../../stix/timestamp.js';
import { validUntil } from '../values/lifetime.js';
import { patternOfValue, readUpstreamValue } from '../values/value.js';
import type { Absence, Desired, Held, Outlet } from './desired.js';
import { labelsOfTags } from './report.js';
import type { Source, Sources } from './sources.js';

const LAST_INSTANT = Date.UTC(9999, 11, 31);

/** The looser of two claims. At one marking, the earlier one's spelling and their dates together. */
export function loosest(a: Held | undefined, b: Held | undefined): Held | undefined {
  if (!a || !b) return a ?? b;
  if (a.tlpRank !== b.tlpRank) return a.tlpRank < b.tlpRank ? a : b;
  return { ...(b.firstSeen < a.firstSeen ? b : a), lastSeen: Math.max(a.lastSeen, b.lastSeen) };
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
  const known = sources.admitted(held.tlpRank);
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

function referenceTo({ name, score, severityLevel }: Source): Record<string, string> {
  const level = severityLevel === undefined ? 'no severity level' : `severity level ${severityLevel}`;
  return { source_name: name, description: score === undefined ? level : `${score} (${level})` };
}
