// One indicator for all that share a pattern and a marking. Each can add to it, and none can take from another.

import { isBenign, periodOf } from '../stix/validity.js';
import { mentionOf, standingOf, stretchOf } from '../values/standing.js';
import type { Member } from './view.js';

export interface Merged {
  readonly member: Member;
  /** When another validity or confidence has to take the place of the one that it states. */
  readonly dueAt: number | undefined;
}

const confidenceOf = ({ object }: Member): number => Number(object.confidence ?? -1);

/**
 * The text is the bridge's own before a partner's. Among partners' it is that of the source that has been in the view
 * longest, so that a writer elsewhere cannot outbid it. The confidence is their standing's, but in an `inherited` view.
 */
export function mergeIndicators(
  all: readonly [Member, ...Member[]],
  now: number,
  inherited: boolean,
): Merged {
  if (all.length === 1) return { member: all[0], dueAt: undefined };
  // Subjects keep `benign` apart, but not `Benign`.
  const malicious = all.filter(({ object }) => !isBenign(object));
  const members = malicious.length > 0 ? malicious : [...all];
  const seniority = new Map<number, number>();
  for (const { source, since } of members)
    seniority.set(source, Math.min(since, seniority.get(source) ?? since));
  const sinceOf = ({ pushed, source }: Member): number => (pushed ? (seniority.get(source) ?? 0) : 0);
  const [first = all[0]] = members.sort(
    (a, b) =>
      Number(a.pushed) - Number(b.pushed) ||
      sinceOf(a) - sinceOf(b) ||
      confidenceOf(b) - confidenceOf(a) ||
      a.source - b.source ||
      (a.object.id < b.object.id ? -1 : 1),
  );

  const periods = members.map(({ object }) => ({ object, ...mentionOf(object), role: 'indicated' as const }));
  const { confidence, grounds } = standingOf(periods, undefined, now);
  const keepsOwn = inherited && !first.pushed && grounds.some(({ object }) => object === first.object);
  const stretch = stretchOf(periods, now);
  const [start, end] = [stretch?.start.object ?? first.object, stretch?.end.object ?? first.object];
  const hasBegun = periodOf(first.object).from <= now && periodOf(start).from <= now;
  const object = {
    ...first.object,
    ...(!keepsOwn && { confidence: confidence ?? undefined }),
    valid_from: (hasBegun ? first.object : start).valid_from,
    valid_until: end.valid_until,
  };
  const last = stretch?.isLast ? stretch.end.until : Number.POSITIVE_INFINITY;
  const dueAt = periods
    .flatMap(({ from, until }) => [from, until])
    .reduce((next, at) => (at > now && at < next ? at : next), last);
  return { member: { ...first, object }, dueAt: dueAt < last ? dueAt : undefined };
}
