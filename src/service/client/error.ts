import type { FailureReason } from './service.js';

export type FailureKind =
  /** Nothing happened, and the same call may work later. */
  | 'retryable'
  /** Nothing happened, and the same call will fail again. `not-found` is the exception while a report is new. */
  | 'permanent'
  /** A write that may or may not have taken effect. */
  | 'unknown-outcome';

const PERMANENT: ReadonlySet<FailureReason> = new Set([
  'not-found',
  'too-large',
  'unsupported',
  'forbidden',
  'refused',
]);

interface Details {
  readonly status?: number;
  readonly waitMs?: number;
  readonly mayHaveWritten?: boolean;
  readonly cause?: unknown;
}

/** The message holds the service's own reason and no secret, so it can be logged or shown in a status. */
export class UpstreamError extends Error {
  override readonly name = 'UpstreamError';
  readonly reason: FailureReason;
  readonly kind: FailureKind;
  /** The HTTP status, if there was a reply. */
  readonly status: number | undefined;
  /** How long the service asks to be left alone. Always set when `rate-limited`. */
  readonly waitMs: number | undefined;

  constructor(reason: FailureReason, message: string, details: Details = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.reason = reason;
    this.status = details.status;
    this.waitMs = details.waitMs;
    if (details.mayHaveWritten) this.kind = 'unknown-outcome';
    else this.kind = PERMANENT.has(reason) ? 'permanent' : 'retryable';
  }
}

/** Whether `error` is an upstream failure for one of these reasons. */
export function failedAs(error: unknown, ...reasons: readonly FailureReason[]): boolean {
  return error instanceof UpstreamError && reasons.includes(error.reason);
}
