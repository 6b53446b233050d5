import type { Clearance } from '../../access/clearance.js';
import type { Rules } from '../../ledger/weights.js';
import { type StixObject, stringsOf } from '../../stix/object.js';
import { isTimestamp } from '../../stix/timestamp.js';
import type { TlpLevel } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import type { StoredVersion } from '../../store/ledger/lookup.js';
import type { IndexedMention } from '../../store/ledger/values.js';
import type { Db } from '../../store/store.js';
import { guardedBecause, isSuppressible, REASONS, stateOf } from '../../values/standing.js';
import type { Suppression } from '../../values/suppressions.js';
import { suppressedBecause } from '../../values/suppressions.js';

/** One question about one value. */
export interface Inquiry {
  readonly db: Db;
  readonly clearance: Clearance;
  readonly collections: readonly Collection[];
  readonly rules: Rules;
  readonly now: number;
  readonly key: string;
  readonly block: Suppression | undefined;
  /** What the value index has, within the clearance, weighed. */
  readonly mentions: readonly IndexedMention[];
  /** For a face that cannot wait as long as a search of the audit log may take. */
  readonly isLate?: (() => boolean) | undefined;
}

export interface Outcome {
  /** An `expired` indicator is still served, with a `valid_until` that has passed. So is an `inactive` or `guarded` one. */
  readonly state: 'served' | 'guarded' | 'expired' | 'inactive' | 'revoked' | 'withheld' | 'pending';
  readonly reason: string;
}

/** What the service holds of a value in one enclave. */
export interface Provenance {
  readonly reports: readonly { id: string; title: string; tlp: TlpLevel; lastSeen: string | null }[];
  readonly moreReports: boolean;
  /** Whether the enclave holds it outside any report. */
  readonly standalone: boolean;
  readonly scores: readonly {
    source: string;
    severityLevel: number | null;
    score: string | null;
    used: boolean;
  }[];
}

/** What became of a value in one collection. */
export interface Trace extends Outcome, Partial<Provenance> {
  readonly collection: Collection;
  readonly origin: 'service' | 'push' | 'source' | 'view';
  readonly pushedBy?: string | undefined;
  readonly tlp: TlpLevel | null;
  /** Its object's newest version, if it has ever had an object. */
  readonly version: StoredVersion | undefined;
}

export interface ObjectSummary {
  readonly id: string;
  readonly version: string;
  readonly addedAt: string;
  readonly confidence: number | null;
  readonly validFrom: string | null;
  readonly validUntil: string | null;
  readonly labels: readonly string[];
}

export function summaryOf({ id, version, dateAdded, json }: StoredVersion): ObjectSummary {
  const { confidence, valid_from, valid_until, labels }: StixObject = JSON.parse(json);
  return {
    id,
    version,
    addedAt: new Date(dateAdded / 1000).toISOString(),
    confidence: typeof confidence === 'number' ? confidence : null,
    validFrom: isTimestamp(valid_from) ? String(valid_from) : null,
    validUntil: isTimestamp(valid_until) ? String(valid_until) : null,
    labels: stringsOf(labels),
  };
}

/** The outcome for an object that is in the ledger, by what it says of the value. */
export function outcomeOn(version: StoredVersion, { block, mentions, now, rules }: Inquiry): Outcome {
  const mention = mentions.find(({ dateAdded }) => dateAdded === version.dateAdded);
  if (version.withheld) {
    const other =
      'It names another value that is suppressed, or its collection serves pushes only as the service republishes them.';
    return { state: 'withheld', reason: block ? suppressedBecause(block) : other };
  }
  const { isSource, removedAt } = rules.contributors.get(version.owner ?? '') ?? {};
  const dropped = removedAt ? 'Its source was removed.' : 'Its source has revoked it, or no longer lists it.';
  if (version.revoked) return { state: 'revoked', reason: isSource ? dropped : 'Its author revoked it.' };
  if (block && isSuppressible(mention?.role ?? 'indicated'))
    return {
      state: 'withheld',
      reason: `${suppressedBecause(block)} A running server takes this object out within seconds.`,
    };
  const state = mention && version.type === 'indicator' ? stateOf(mention, now) : 'active';
  if (state === 'active') return { state: 'served', reason: 'It is being served.' };
  if (state === 'guarded')
    return {
      state,
      reason: `${guardedBecause(mention?.guard)} Its collection serves it, and views with guards do not.`,
    };
  if (state === 'expired') {
    const hasEnd = JSON.parse(version.json).valid_until !== undefined;
    const reason = hasEnd
      ? 'its valid_until has passed, so consumers drop it'
      : "it has outlived its type's lifetime, so views have ended it";
    return { state, reason: `It is served, but ${reason}.` };
  }
  return { state: 'inactive', reason: REASONS[state] };
}
