// A structured submission says which value it gives which score, tags and attributes. The indicator search pools those
// with all else that is known of the value, so only the submission shows that they are its own, under its marking.

import { z } from 'zod';
import { counted, isoTime } from '../../formats/words.js';
import type { Mappings } from '../tables/mappings.js';
import { severityOf } from '../values/severity.js';
import { readUpstreamValue } from '../values/value.js';

const typedValue = z.object({ type: z.string(), value: z.string() });

/** The content of a 2.0 submission in the `indicators` category. */
const content = z.object({
  indicators: z.array(
    z.object({
      observable: typedValue,
      maliciousScore: z.string().nullish(),
      confidenceScore: z.string().nullish().catch(null),
      validFrom: z.number().nullish().catch(null),
      validTo: z.number().nullish().catch(null),
      attributes: z.array(z.object({ entity: typedValue })).nullish(),
      tags: z.array(z.string()).nullish(),
    }),
  ),
});

export const scoreClaim = (level: number | undefined): string => `score ${level}`;
export const tagClaim = (tag: string): string => `tag ${tag.trim().toLowerCase()}`;
export const attributeClaim = ({ type, key }: { type: string; key: string }): string => `${type} ${key}`;

/** What a report's body claims of each value, by the value's key. Empty unless it is a structured submission. */
export function claimsIn(mappings: Mappings, body: string): Map<string, Set<string>> {
  const claims = new Map<string, Set<string>>();
  for (const { observable, maliciousScore, attributes, tags } of indicatorsIn(body)) {
    const value = readUpstreamValue(mappings, observable.type, observable.value);
    if (value.kind !== 'observable') continue;
    const made = claims.get(value.key) ?? new Set();
    const severity = severityOf(mappings, [maliciousScore]);
    if (severity) made.add(scoreClaim(severity.severityLevel));
    for (const tag of tags ?? []) made.add(tagClaim(tag));
    for (const { entity } of attributes ?? []) {
      const read = readUpstreamValue(mappings, entity.type, entity.value);
      if (read.kind === 'entity') made.add(attributeClaim(read));
    }
    claims.set(value.key, made);
  }
  return claims;
}

/** A structured submission in words, a line for each value. Undefined for any other text. */
export function describeSubmission(body: string): string | undefined {
  const lines = indicatorsIn(body).map((each) => {
    const { observable, maliciousScore, confidenceScore, validFrom, validTo, attributes, tags } = each;
    const facts = [
      maliciousScore && `scored ${maliciousScore.toLowerCase()}`,
      confidenceScore && `confidence ${confidenceScore.toLowerCase()}`,
      isoTime(validFrom) && `valid from ${isoTime(validFrom)}`,
      isoTime(validTo) && `valid until ${isoTime(validTo)}`,
      ...(attributes ?? []).map(
        ({ entity }) => `${entity.type.toLowerCase().replaceAll('_', ' ')} ${entity.value}`,
      ),
      tags?.length && `tagged ${tags.join(', ')}`,
    ].filter(Boolean);
    return `- ${observable.value}${facts.length > 0 ? `: ${facts.join('; ')}` : ''}`.replace(/\s+/g, ' ');
  });
  return lines.length > 0
    ? [`A submission of ${counted(lines.length, 'indicator')}.`, '', ...lines].join('\n')
    : undefined;
}

function indicatorsIn(body: string): z.infer<typeof content>['indicators'] {
  if (!body.startsWith('{')) return [];
  try {
    return content.parse(JSON.parse(body)).indicators;
  } catch {
    return [];
  }
}
