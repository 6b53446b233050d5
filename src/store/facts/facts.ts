// What the service said, before any mapping. Types are in the service's spelling, and times on its clock.

export interface HeldValue {
  readonly type: string;
  /** As the service spells it: its lookups match exactly. */
  readonly value: string;
  readonly key: string;
}

/** Things that one reply left out, each with the time at which it was first missed. */
export type Doubts = Readonly<Record<string, number>>;

/** What a report is served with where the collection redacts. */
export interface Redaction {
  readonly title: string;
  readonly body: string;
  /** The keys of the values, and the tags and references, that redaction touched. */
  readonly hidden: readonly string[];
}

export interface ReportFacts {
  readonly title: string;
  readonly body: string;
  readonly created: number;
  /** When its body last changed: the last sighting of its values. */
  readonly seen: number;
  readonly timeBegan?: number;
  readonly trackingId?: string;
  readonly url?: string;
  readonly tags: readonly string[];
  /** Those of the tags that the service files under other enclaves alone. They may mark it, and are not shown. */
  readonly foreignTags?: readonly string[];
  readonly values: readonly HeldValue[];
  readonly redaction?: Redaction;
  /** Set when the bridge wrote the report for a partner. */
  readonly own?: {
    /** An echo is not published. The others are published as the bridge's own. */
    readonly kind: 'echo' | 'edited' | 'republished';
    readonly stixId?: string;
    readonly tlpRank: number;
  };
}

/** All that one source says of a value. */
export interface Assessment {
  readonly source: string;
  readonly name: string;
  readonly enclaveId?: string;
  /** The report that the source's summary names. */
  readonly reportId?: string;
  readonly severityLevel?: number;
  readonly score?: string;
  readonly attributes: readonly { readonly type: string; readonly value: string }[];
}

/** A value's entry in the 2.0 indicator search. */
export interface SearchEntry {
  readonly priorityScore?: string;
  readonly scores: readonly Assessment[];
  readonly attributes: Assessment['attributes'];
  readonly userTags: readonly string[];
  readonly submissionTags: readonly string[];
  readonly firstSeen: number;
  readonly lastSeen: number;
  readonly validFrom?: number;
  readonly validUntil?: number;
  readonly safelisted: boolean;
}

/** A value within one enclave. */
export interface ValueFacts {
  readonly type: string;
  readonly value: string;
  /** Absent until the sources have been asked. */
  readonly verdicts?: readonly Assessment[];
  readonly tags?: readonly string[];
  /** Whether a report of this enclave ever held it. */
  readonly reported?: boolean;
  /** Set when the enclave holds it outside any report. */
  readonly standalone?: {
    readonly firstSeen: number;
    readonly lastSeen: number;
    /** The tags of an entry that the search no longer shows. They mark the value until it is known to be gone. */
    readonly tags?: readonly string[];
  };
  /** When metadata first denied a value that the indicator search had shown. */
  readonly unclaimedAt?: number;
  readonly everStandalone?: boolean;
  /** For a standalone value: what redaction touched, as in `Redaction`. Absent until it has been asked. */
  readonly hidden?: readonly string[];
  readonly entry?: SearchEntry;
  /** The enclaves that held it when its entry's attributes were read. Any of them may have given those. */
  readonly attributeEnclaves?: readonly string[];
  readonly doubts?: Doubts;
}

/** Whose share of the quota pays for a piece of work. */
export type WorkLane = 'fresh' | 'audit' | 'backfill';

/** What is still to be read of a report, as bits. */
export const NEEDS = { detail: 1, values: 2, tags: 4, redaction: 8 } as const;

/** The name of one published thing through all its generations, such as `indicator:192.0.2.1`. */
export function subjectOf(stixType: string, name: string): string {
  return `${stixType}:${name}`;
}

export function splitSubject(subject: string): { stixType: string; name: string } {
  const colon = subject.indexOf(':');
  return { stixType: subject.slice(0, colon), name: subject.slice(colon + 1) };
}
