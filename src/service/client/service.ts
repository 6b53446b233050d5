import type {
  CursorPage,
  Enclave,
  Listing,
  Metadata,
  Page,
  Quota,
  Report,
  ReportContent,
  ReportHeader,
  ReportText,
  ReportValue,
  SafelistLibrary,
  SearchedIndicator,
  SearchedObservable,
  Submission,
  Summary,
  Tag,
  TypedValue,
} from './records.js';

export type * from './records.js';

/** The page sizes that the client asks for, each the largest that the service allows. */
export const PAGE_SIZE = {
  listReports: 25,
  searchReports: 100,
  searchSubmissions: 100,
  reportValues: 999,
  summaries: 100,
  listIndicators: 1000,
  searchIndicators: 999,
  searchObservables: 999,
  whitelist: 1000,
} as const;

/** The service's searches reach no further than this, and the page after it fails. */
export const SEARCH_CAP = 10_000;

/** Whether the service counts `from` and `to` as inside is unknown. It cuts too long a window silently, at `from`. */
export interface Window {
  /**
   * Left out, every readable enclave. Naming one that the bridge cannot read may fail the call as `forbidden`.
   * A 1.3 report listing that names more than 150 covers every readable enclave.
   */
  readonly enclaveIds?: readonly string[];
  readonly from: number;
  readonly to: number;
}

/** One HTTP request to the service's API. Retries and fallbacks are each a call; token requests are not. */
export interface Call {
  readonly operation: Operation;
  /** Method and path template, such as `GET /1.3/reports/{id}`. */
  readonly route: string;
  readonly outcome: 'ok' | FailureReason;
  readonly status?: number;
  /** Whether to assume that it used up daily quota: not exempt, not a 429 or bad token, and perhaps received. */
  readonly counted: boolean;
  readonly durationMs: number;
}

export type Operation = Exclude<keyof Service, 'url' | 'onCall' | 'clockOffset' | 'lacks'>;

export type FailureReason =
  /** No such report or library; also a report that is too new to be read, tagged or extracted. */
  | 'not-found'
  | 'too-large'
  /** The rate limit or the daily quota; see `waitMs`. */
  | 'rate-limited'
  /** This service does not offer the call. */
  | 'unsupported'
  | 'forbidden'
  /** The service found the request wrong; the message has its reason. */
  | 'refused'
  /** The bridge's key and secret, or the tokens that they give, are not accepted. */
  | 'login'
  /** No connection, a timeout, a cut reply or a 5xx. */
  | 'unavailable'
  /** A success whose body is not what the call returns. */
  | 'bad-reply'
  /** The bridge is shutting down. */
  | 'aborted';

/**
 * The sharing service, as far as the bridge uses it.
 *
 * A method is one request unless it says otherwise, and fails only with `UpstreamError`. The client itself renews
 * tokens, keeps to the per-minute budget, sleeps through short 429s and tries a read up to three times. It never
 * repeats a write that may have taken effect, and reads back one whose reply shows nothing, since a gateway may
 * have sent that. Pages count from 0. "Optional" marks a call that may fail as `unsupported`.
 */
export interface Service {
  /** The base URL, without a trailing slash. */
  readonly url: string;
  /** Hears of every call made through this object. Returns the function that stops listening. */
  onCall(listener: (call: Call) => void): () => void;
  /** The service's clock minus ours, from Date headers: good to about a second, 0 within that, undefined before any reply. */
  clockOffset(): number | undefined;
  /** Whether the operation would now fail as `unsupported` without a call. The client looks again every few hours. */
  lacks(operation: Operation): boolean;

  /** Outside the daily quota. */
  enclaves(): Promise<Listing<Enclave>>;
  /** Optional, and outside the daily quota. Empty where the service sets none. */
  quotas(): Promise<Listing<Quota>>;

  /**
   * The 25 most recently updated reports of a window of at most a day. There is no second page: move `to`.
   * Without bounds, the last day by the service's own clock.
   */
  listReports(window: Partial<Window>): Promise<Page<Report>>;
  /** Optional. Most recently updated first, over at most a year; nothing past the 10,000th match can be reached. */
  searchReports(window: Window, page: number): Promise<Page<ReportHeader>>;
  /** Optional. Reports with their tags, in no known order, over less than a year. */
  searchSubmissions(window: Window, cursor?: string): Promise<CursorPage<Submission>>;
  /** A report that moved to an enclave which the bridge cannot read is `forbidden` or `not-found`. */
  getReport(id: string): Promise<Report>;
  getReportByTrackingId(externalTrackingId: string): Promise<Report>;
  /** A tag that cannot be read fails the call, since it might be a marking. Through 1.2, or 1.3 where 1.2 is gone. */
  reportTags(id: string): Promise<readonly Tag[]>;
  /**
   * Every value of a report, whitelisted ones too, at a request per 999. `not-found` while extraction runs.
   * Through 1.3, which includes CVE and MALWARE, or else 2.0, which does not.
   */
  reportValues(id: string): Promise<Listing<ReportValue>>;

  /** A value may have any number of summaries. */
  summaries(values: readonly string[], page: number): Promise<Page<Summary>>;
  /**
   * Computed over `enclaveIds` together; left out, all. Values that the service does not know are left out.
   * Those with no type that API 1.3 knows take a second request.
   */
  metadata(
    values: readonly (TypedValue | string)[],
    enclaveIds?: readonly string[],
  ): Promise<Listing<Metadata>>;
  /** Private enclaves only, over at most 7 days, most recently updated first. */
  listIndicators(window: Window, page: number): Promise<Page<TypedValue>>;
  /** Optional. Over less than a year, the most recently processed first, safelisted ones included. */
  searchIndicators(window: Window, cursor?: string): Promise<CursorPage<SearchedIndicator>>;
  /** Optional. Over less than a year, the most recently seen first. */
  searchObservables(window: Window, cursor?: string): Promise<CursorPage<SearchedObservable>>;

  whitelist(page: number): Promise<Page<TypedValue>>;
  /** Idempotent. Returns what was added: a value that the service does not take for an indicator is left out. */
  addToWhitelist(values: readonly string[]): Promise<Listing<TypedValue>>;
  /** Optional, idempotent. Takes an entry as `whitelist` or `addToWhitelist` gave it. */
  removeFromWhitelist(entry: TypedValue): Promise<void>;
  /** Optional. */
  safelists(): Promise<Listing<SafelistLibrary>>;
  safelistEntries(libraryId: string): Promise<Listing<TypedValue>>;

  redact(text: ReportText): Promise<ReportText>;

  /** Creates or wholly replaces the report with this tracking id, so a repeat is harmless. Returns the report's id. */
  upsertReport(report: ReportContent & { readonly externalTrackingId: string }): Promise<string>;
  /** Outside the daily quota. Replaces the whole report: the service clears what is left out. */
  updateReport(id: string, report: ReportContent): Promise<void>;
  /** Optional. `not-found` means that the report is gone already. */
  deleteReport(id: string): Promise<void>;
  /** Idempotent. Through 1.2, or 1.3 where 1.2 is gone. The service may store the name in lower case. */
  addTag(reportId: string, enclaveId: string, name: string): Promise<void>;
  /** Optional, idempotent: removing a tag that the report lacks succeeds. */
  removeTag(reportId: string, enclaveId: string, name: string): Promise<void>;
}

export type Writes = Pick<
  Service,
  | 'upsertReport'
  | 'updateReport'
  | 'deleteReport'
  | 'addTag'
  | 'removeTag'
  | 'addToWhitelist'
  | 'removeFromWhitelist'
>;

export type Reads = Omit<Pick<Service, Operation>, keyof Writes>;
