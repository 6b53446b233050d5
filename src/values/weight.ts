// What one contributor's indicator counts for. No formula: each step is a rule that a person can be told.

import type { Period } from './standing.js';

/** What one contributor said. Times are epoch milliseconds. */
export interface Given {
  readonly confidence: number | null;
  /** Its `max-confidence`. */
  readonly most: number | null;
  readonly until: number;
  /** When it last sent the indicator. */
  readonly receivedAt: number;
}

export interface Circumstances {
  /** Its owner first, then other accounts that sent it under the same id. */
  readonly given: readonly Given[];
  /** For a contributor that gave none. */
  readonly defaultConfidence: number | undefined;
  /** When this version arrived. */
  readonly arrivedAt: number;
  /** The last sighting of its value. */
  readonly seenAt: number | undefined;
  /** The end of its type's lifetime, counted from a time. Undefined where validity stays as it is stated. */
  readonly endFrom: ((time: number) => number) | undefined;
}

export interface Weight {
  readonly confidence: number | null;
  readonly until: number;
  readonly remarks: readonly string[];
}

export function weightOf({ from, until: stated }: Period, circumstances: Circumstances): Weight {
  const { given, defaultConfidence, arrivedAt, seenAt, endFrom } = circumstances;
  let confidence: number | null = null;
  let remarks: string[] = [];
  for (const { confidence: own, most } of given) {
    const wanted = own ?? defaultConfidence;
    if (wanted === undefined || Math.min(wanted, most ?? wanted) <= (confidence ?? -1)) continue;
    confidence = Math.min(wanted, most ?? wanted);
    remarks = own === null ? ["It came with no confidence, and has the collection's default-severity."] : [];
    if (confidence < wanted)
      remarks.push(`Its confidence is cut to its contributor's max-confidence, ${confidence}.`);
  }
  if (!endFrom) return { confidence, until: stated, remarks };

  let until = Number.NEGATIVE_INFINITY;
  for (const each of given)
    until = Math.max(
      until,
      Number.isFinite(each.until) ? each.until : endFrom(Math.max(each.receivedAt, from)),
    );
  // An author who sends an end that has passed is taking the indicator back, and knew of earlier sightings.
  const isTakenBack = stated <= arrivedAt && (seenAt ?? 0) < stated;
  const renewed = seenAt === undefined || isTakenBack ? until : endFrom(seenAt);
  if (renewed > until) remarks.push('A sighting renewed it.');
  else if (!Number.isFinite(stated))
    remarks.push("It came with no end, and has its type's lifetime from when it was last received.");
  return { confidence, until: Math.max(until, renewed), remarks };
}
