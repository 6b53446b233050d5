import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import { SECOND } from '../clock/duration.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { FeedbackCall } from '../review/feedback.js';
import type { Db, Store } from '../store/store.js';

/** How long pushed values wait for more, unless the operator says otherwise. */
export const DEFAULT_QUIET_MS = 2 * SECOND;

/** The account behind a POST or DELETE, with its rights in that collection. */
export interface Pusher {
  readonly id: string;
  readonly name: string;
  readonly read: boolean;
  readonly manage: boolean;
  /** The highest TLP rank that the account may see. */
  readonly maxTlp: number;
  /** All that it has a grant on, as far as its feedback reaches. Default: this collection. */
  readonly collections?: readonly string[];
  /** Skips review. An account's own setting counts too. */
  readonly trusted?: boolean;
}

export interface PostRequest {
  readonly collectionId: string;
  readonly pusher: Pusher;
  readonly body: Uint8Array;
}

export interface StatusCounts {
  readonly total: number;
  readonly success: number;
  readonly failure: number;
  readonly pending: number;
}

export type PostResult =
  | {
      readonly kind: 'accepted';
      readonly statusId: string;
      /** The status resource, in UTF-8. */
      readonly body: Uint8Array;
      readonly counts: StatusCounts;
    }
  | { readonly kind: 'refused'; readonly status: 400 | 404 | 413 | 422; readonly reason: string };

export interface RemoveRequest {
  readonly collectionId: string;
  readonly pusher: Pusher;
  readonly objectId: string;
  /** The terms of `match[version]`: `all`, `first`, `last` or valid timestamps. */
  readonly versions: readonly string[];
}

export type RemoveResult =
  | { readonly kind: 'removed'; readonly versions: number }
  | { readonly kind: 'refused'; readonly status: 403 | 404; readonly reason: string };

/** Arguments and results are plain data, so that they can cross to the engine's thread. */
export interface Intake {
  /** Has finished with the body by the time it returns its promise. */
  post(request: PostRequest): Promise<PostResult>;
  remove(request: RemoveRequest): Promise<RemoveResult>;
  /** Takes feedback that comes as a call, and not as STIX. */
  report(call: FeedbackCall): Promise<void>;
}

export interface IntakeParts {
  readonly store: Store;
  readonly mappings: Mappings;
  readonly clock: Clock;
  readonly logger: Logger;
  /** How long a batch, or a report with members missing, waits for more. */
  readonly batchQuietMs?: number;
  /** Runs in the transaction that stores a request. */
  onAccepted?(tx: Db, accepted: { statusId: string; counts: StatusCounts }): Promise<void>;
}
