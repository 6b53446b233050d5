import { bridgeId } from '../../stix/identifier.js';
import { formatTimestamp, timestampMillis } from '../../stix/timestamp.js';

type Content = Readonly<Record<string, unknown>>;

/** What OpenCTI takes a missing confidence for. */
export const FULL_CONFIDENCE = 100;

/** Declares `x_opencti_score`, which a strict parser would otherwise refuse as a custom property. */
const SCORE_EXTENSION = {
  [bridgeId('extension-definition', 'x_opencti_score')]: { extension_type: 'toplevel-property-extension' },
};

/** The highest confidence that a consumer may hold for an id. Null while none of its versions has stated one. */
export type PeakConfidence = number | null;

/** The peak once a version with this content is issued. `before` is left out for an id's first version. */
export function peakConfidence({ confidence }: Content, before?: PeakConfidence): PeakConfidence {
  const stated = typeof confidence === 'number' ? confidence : null;
  if (before === undefined || before === stated) return stated;
  return Math.max(before ?? FULL_CONFIDENCE, stated ?? FULL_CONFIDENCE);
}

/**
 * What an indicator says in its revocation, so that consumers act on it. Elastic goes by `valid_until`, not by
 * `revoked`. OpenCTI ignores an update that repeats a score, unless that is 0, and one of lower confidence.
 */
export function revokedIndicator(remains: Content, peak: PeakConfidence, now: number): Content {
  const until = Math.min(
    remains.valid_until ? timestampMillis(String(remains.valid_until)) : now,
    now - 1000,
  );
  const from = Math.min(timestampMillis(String(remains.valid_from)), until - 1000);
  return {
    ...remains,
    ...(peak !== null && { confidence: peak }),
    valid_from: formatTimestamp(from),
    valid_until: formatTimestamp(until),
    x_opencti_score: 0,
    extensions: Object.assign({}, remains.extensions, SCORE_EXTENSION),
  };
}
