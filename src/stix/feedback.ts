// STIX has no word for a false positive, so each platform has its own.

import type { StixObject } from './object.js';
import { isJsonObject, stringsOf } from './object.js';
import { isTimestamp, timestampMillis } from './timestamp.js';
import { isBenign } from './validity.js';

export type Verdict = 'seen' | 'agreed' | 'false-positive';

const OPINIONS: Partial<Record<string, Verdict>> = {
  'strongly-disagree': 'false-positive',
  disagree: 'false-positive',
  agree: 'agreed',
  'strongly-agree': 'agreed',
};

export interface Feedback {
  readonly verdict: Verdict;
  /** The ids that it is about. A benign indicator is about its own values. */
  readonly targets: readonly string[];
  /** OpenCTI's name for the target, which it may never send. */
  readonly targetName: string | undefined;
  readonly count: number;
  /** Epoch ms. */
  readonly at: number;
  readonly comment: string;
}

export function feedbackIn(object: StixObject): Feedback | undefined {
  const { type, id, count } = object;
  let verdict: Verdict | undefined;
  if (type === 'sighting') verdict = isNegative(object) ? 'false-positive' : 'seen';
  else if (type === 'opinion') verdict = OPINIONS[String(object.opinion)];
  else if (type === 'indicator' && isBenign(object)) verdict = 'false-positive';
  if (!verdict || object.revoked === true || (type === 'sighting' && verdict === 'seen' && count === 0))
    return undefined;
  // MISP gives a sighting's time as `created`.
  const time = [object.last_seen, object.first_seen, object.created].find(isTimestamp);
  return {
    verdict,
    targets:
      type === 'indicator'
        ? [id]
        : stringsOf(type === 'sighting' ? [object.sighting_of_ref] : object.object_refs),
    targetName: stringsOf(extensionsOf(object).map((each) => each.sighting_of_value))[0],
    count: type === 'sighting' && typeof count === 'number' ? Math.max(count, 1) : 1,
    at: timestampMillis(String(time)),
    comment: stringsOf([object.explanation, object.description])[0] ?? '',
  };
}

/** OpenCTI's false positive is a sighting too. Read as a true one, it would prolong the block. */
export function isNegative(sighting: StixObject): boolean {
  const flags = [sighting.x_opencti_negative, ...extensionsOf(sighting).map((each) => each.negative)];
  return flags.some((flag) => String(flag).toLowerCase() === 'true');
}

function extensionsOf({ extensions }: StixObject): Record<string, unknown>[] {
  return isJsonObject(extensions) ? Object.values(extensions).filter(isJsonObject) : [];
}
