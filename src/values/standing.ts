import type { StixObject } from '../stix/object.js';
import { isBenign, periodOf } from '../stix/validity.js';
import type { Suppression } from './suppressions.js';
import { suppressedBecause } from './suppressions.js';

/** How an object names a value, the weightiest first. The words are stored in the value index. */
export const ROLES = [
  /** An indicator says to block it, whatever else holds. */
  'indicated',
  /** A benign indicator names it. */
  'benign',
  /** A pattern tests it only together with other conditions. */
  'combined',
  'observed',
  /** It is the name of a malware family, an actor, a vulnerability or the like. */
  'entity',
  /** Blocking the indicator does not block it: a negated term, or the file name beside a hash. */
  'context',
  /** No value: the `name` or `value` property of any other object, which TAXII can filter on. */
  'title',
  /** No value: the id of an object that a report or grouping lists. */
  'member',
] as const;
export type Role = (typeof ROLES)[number];

export function namesAValue(role: Role): boolean {
  return role !== 'title' && role !== 'member';
}

/** Whether an object that names a suppressed value in this way is withheld. */
export function isSuppressible(role: Role): boolean {
  return namesAValue(role) && role !== 'context';
}

/** Epoch milliseconds, infinite where there is no bound. */
export interface Period {
  readonly from: number;
  readonly until: number;
}

/** What the newest version of one object says of a value. */
export interface Mention extends Period {
  readonly role: Role;
  readonly revoked: boolean;
  readonly confidence: number | null;
  /** Why it is guarded, if it is. */
  readonly guard?: string | undefined;
  /** Those that gave it. A view's copy has none of its own. */
  readonly organisations?: readonly string[];
  /** Sentences on how its confidence and validity came to differ from what it states. */
  readonly remarks?: readonly string[];
}

/** The strongest first. Only an `active` value is to be blocked. */
const STATES = ['active', 'not-yet-valid', 'guarded', 'expired', 'benign', 'mentioned', 'revoked'] as const;
export type MentionState = (typeof STATES)[number];
export type State = MentionState | 'suppressed' | 'unknown';

export interface Standing<Each extends Mention = Mention> {
  readonly state: State;
  /** The highest that an indicator in that state gives. */
  readonly confidence: number | null;
  /** The union of its indicators' validity, so that none can shorten another's. */
  readonly validity: Period | undefined;
  /** How many organisations say to block it now. */
  readonly contributors: number;
  /** The mentions that give it its state, the most confident first. */
  readonly grounds: readonly Each[];
  readonly reasons: readonly string[];
}

export const REASONS: Record<MentionState, string> = {
  active: 'An indicator names it, and is valid now.',
  'not-yet-valid': 'An indicator names it, and is not valid yet.',
  guarded: 'An indicator names it, and a guard keeps it out of views.',
  expired: 'An indicator names it, and has expired.',
  benign: 'An indicator calls it benign, which takes nothing from any other.',
  mentioned: 'An object names it without saying that it should be blocked alone.',
  revoked: 'An object that named it is revoked.',
};

/** May this value be blocked, and until when? Look-up, `explain` and export all ask here. */
export function standingOf<Each extends Mention>(
  mentions: readonly Each[],
  suppression: Pick<Suppression, 'origin'> | undefined,
  now: number,
): Standing<Each> {
  const states = mentions.map((mention) => stateOf(mention, now));
  const present = STATES.filter((state) => states.includes(state));
  const grounds = mentions
    .filter((_, at) => states[at] === present[0])
    .sort(
      (a, b) =>
        (b.confidence ?? -1) - (a.confidence ?? -1) || (b.until > a.until ? 1 : b.until < a.until ? -1 : 0),
    );
  const contributors = new Set(
    present[0] === 'active' && !suppression ? grounds.flatMap((each) => each.organisations ?? []) : [],
  ).size;
  const none = { confidence: null, validity: undefined, contributors, grounds };
  if (suppression) return { ...none, state: 'suppressed', reasons: [suppressedBecause(suppression)] };
  const [state] = present;
  if (!state) return { ...none, state: 'unknown', reasons: ['No object names it.'] };

  const [best] = grounds;
  const reasons = [
    ...present.map((each) =>
      each === 'guarded' ? guardedBecause(mentions[states.indexOf(each)]?.guard) : REASONS[each],
    ),
    ...new Set(
      grounds.flatMap((each) =>
        each === best || each.until > (best?.until ?? 0) ? (each.remarks ?? []) : [],
      ),
    ),
  ];
  const indicators = mentions.filter(
    ({ role, revoked, guard }) => role === 'indicated' && !revoked && (state === 'guarded' || !guard),
  );
  const stretch = stretchOf(indicators, now);
  if (!stretch) return { ...none, state, reasons };
  const validity = { from: stretch.start.from, until: stretch.end.until };
  return { ...none, state, confidence: best?.confidence ?? null, validity, reasons };
}

export function guardedBecause(reason: string | undefined): string {
  return `It is guarded, because ${reason}.`;
}

export function stateOf({ role, revoked, from, until, guard }: Mention, now: number): MentionState {
  if (revoked) return 'revoked';
  if (role !== 'indicated') return role === 'benign' ? 'benign' : 'mentioned';
  if (until <= now) return 'expired';
  if (guard) return 'guarded';
  return from > now ? 'not-yet-valid' : 'active';
}

/** The same for a whole object, whatever its pattern. Any other type is active until it is revoked. */
export function stateOfObject(object: StixObject, now: number): MentionState {
  if (object.type === 'indicator') return stateOf(mentionOf(object), now);
  return object.revoked === true ? 'revoked' : 'active';
}

/** What an indicator says of each value that its pattern gives alone. */
export function mentionOf(indicator: StixObject): Mention {
  return {
    role: isBenign(indicator) ? 'benign' : 'indicated',
    revoked: indicator.revoked === true,
    confidence: typeof indicator.confidence === 'number' ? indicator.confidence : null,
    ...periodOf(indicator),
  };
}

/**
 * Of the unbroken stretches of time that these periods cover, the first that is not over, or else the last: the
 * periods that begin and end it. Of several that end together, the one given first counts.
 */
export function stretchOf<Each extends Period>(
  periods: readonly Each[],
  now: number,
): { start: Each; end: Each; isLast: boolean } | undefined {
  const [first, ...rest] = periods.toSorted((a, b) => (a.from > b.from ? 1 : a.from < b.from ? -1 : 0));
  if (!first) return undefined;
  let [start, end] = [first, first];
  for (const period of rest) {
    if (period.from > end.until) {
      if (end.until > now) return { start, end, isLast: false };
      start = period;
    }
    if (period.until > end.until || (period.until === end.until && period === periods[0])) end = period;
  }
  return { start, end, isLast: true };
}
