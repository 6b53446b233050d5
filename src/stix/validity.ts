import { type StixObject, stringsOf } from './object.js';
import { isTimestamp, timestampMillis } from './timestamp.js';

export function isBenign(indicator: StixObject): boolean {
  return stringsOf(indicator.indicator_types).some((type) => type.toLowerCase() === 'benign');
}

/** An indicator's validity in epoch milliseconds, without end where it gives none. */
export function periodOf({ valid_from, valid_until }: StixObject): { from: number; until: number } {
  return {
    from: isTimestamp(valid_from) ? timestampMillis(String(valid_from)) : Number.NEGATIVE_INFINITY,
    until: isTimestamp(valid_until) ? timestampMillis(String(valid_until)) : Number.POSITIVE_INFINITY,
  };
}

/** The latest that a timestamp can say, to the day. */
export const LAST_INSTANT = Date.UTC(9999, 11, 31);
