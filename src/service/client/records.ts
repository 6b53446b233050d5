// What the service holds, in one spelling whichever API version sent it. Times are epoch milliseconds on the
// service's clock. Text holds no NUL. Indicator types stay in the service's own spelling (IP, IP4, URL, DOMAIN, ...).

/** A record that could not be read. It still exists upstream, so its absence from `items` is no deletion. */
export interface Malformed {
  /** Its id or value, where that much could be read. */
  readonly id?: string;
  readonly updated?: number;
  readonly reason: string;
}

export interface Listing<T> {
  readonly items: readonly T[];
  readonly malformed: readonly Malformed[];
}

export interface Page<T> extends Listing<T> {
  /** The service's word where it gave one, otherwise whether the page is full. */
  readonly hasNext: boolean;
  /** Matches over all pages, where the service says. */
  readonly total?: number;
}

export interface CursorPage<T> extends Listing<T> {
  /** Absent on the last page. Probably an offset and not a snapshot. */
  readonly nextCursor?: string;
  readonly total?: number;
}

export interface Enclave {
  /** Not always an RFC 4122 UUID. */
  readonly id: string;
  readonly name: string;
  /** OPEN, INTERNAL, CLOSED_CONCRETE, COMMUNITY, RESEARCH, OTHER, or something newer. */
  readonly type: string;
  readonly read: boolean;
  readonly create: boolean;
  readonly update: boolean;
}

export interface Quota {
  readonly maxRequests: number;
  readonly usedRequests: number;
  readonly timeWindow: number;
  readonly nextResetTime: number;
}

/** A report as searches give it, without its body. */
export interface ReportHeader {
  readonly id: string;
  readonly title: string;
  readonly created: number;
  readonly updated: number;
  readonly enclaveIds: readonly string[];
}

export interface Report extends ReportHeader {
  readonly body: string;
  readonly timeBegan?: number;
  readonly externalTrackingId?: string;
  /** The report list may leave this out where the detail has it. */
  readonly externalUrl?: string;
}

export interface Submission extends ReportHeader {
  /** Undefined when the service did not say, which is not the same as no tags. */
  readonly tags?: readonly string[];
}

export interface Tag {
  readonly name: string;
  readonly enclaveId?: string;
}

export interface TypedValue {
  readonly type: string;
  readonly value: string;
}

export interface ReportValue extends TypedValue {
  /** Known only from the 1.3 call. */
  readonly whitelisted?: boolean;
}

export interface Metadata extends TypedValue {
  readonly firstSeen?: number;
  readonly lastSeen?: number;
  readonly enclaveIds: readonly string[];
  readonly tags: readonly Tag[];
  /** Set only for a value that was submitted directly, outside any report. */
  readonly source?: string;
}

/** One intelligence source's verdict on a value. */
export interface Summary {
  readonly value: string;
  /** The report that it comes from, which need not be in any listing. */
  readonly reportId?: string;
  readonly enclaveId?: string;
  readonly source?: { readonly key: string; readonly name: string };
  readonly score?: { readonly name: string; readonly value: string };
  /** 0 benign to 3 high. Absent when the source gave none, or gave -1 for unknown. */
  readonly severityLevel?: number;
  readonly attributes: readonly {
    readonly name: string;
    readonly value: unknown;
    readonly logicalType?: string;
  }[];
}

export interface SearchedIndicator extends TypedValue {
  readonly enclaveId: string;
  /** UNKNOWN, BENIGN, LOW, MEDIUM or HIGH. */
  readonly priorityScore?: string;
  /** Typed THREAT_ACTOR, MALWARE, CARO_MALWARE, CVE or MITRE_TACTIC. */
  readonly attributes: readonly TypedValue[];
  readonly userTags: readonly string[];
  readonly submissionTags: readonly string[];
  readonly scoreContexts: readonly {
    readonly enclaveId?: string;
    readonly sourceName?: string;
    readonly normalizedScore?: number;
  }[];
  readonly created?: number;
  readonly updated?: number;
  readonly processedAt?: number;
  /** Absent where the service sends 0 for "not set"; so is `validUntil`. */
  readonly validFrom?: number;
  readonly validUntil?: number;
  readonly safelisted: boolean;
}

export interface SearchedObservable extends TypedValue {
  readonly lastSeen?: number;
  readonly enclaveIds: readonly string[];
}

export interface SafelistLibrary {
  readonly id: string;
  readonly name: string;
  readonly updatedAt?: number;
}

export interface ReportText {
  readonly title: string;
  readonly body: string;
}

export interface ReportContent extends ReportText {
  readonly enclaveId: string;
  readonly externalTrackingId?: string;
  readonly externalUrl?: string;
  /** The service puts the present time where this is left out. */
  readonly timeBegan?: number;
}
