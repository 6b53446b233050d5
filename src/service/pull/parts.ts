import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { DAY, HOUR, MINUTE } from '../../clock/duration.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import type { Store } from '../../store/store.js';
import type { Service } from '../client/service.js';
import type { CollectionsConfiguration } from './enclaves/configuration.js';

export interface PullSettings {
  readonly syncInterval: number;
  /** The least time between the two readings that confirm a removal, where that is less than a cycle. */
  readonly confirmAfter?: number;
  /** How late an entry may reach the indicator search, where that is known. */
  readonly searchOverlap?: number;
  readonly reconcileInterval: number;
  readonly backfill: number;
  /** The share of each quota that is left for the company's other tools, from 0 to 1. */
  readonly quotaReserve: number;
  /** How long a report waits for its values before it is published without them. */
  readonly extractionWait: number;
  /** From this many objects up, removals that take most of a collection wait for approval. 0 never holds. */
  readonly massRevocation: number;
  /** Whether to spend a call on each report's detail, where the list leaves its URL out. */
  readonly reportUrls: boolean;
  readonly neverPublish: readonly string[];
  readonly collections: CollectionsConfiguration;
}

export const DEFAULT_PULL_SETTINGS: PullSettings = {
  syncInterval: MINUTE,
  reconcileInterval: 6 * HOUR,
  backfill: 90 * DAY,
  quotaReserve: 0.2,
  extractionWait: 15 * MINUTE,
  massRevocation: 100,
  reportUrls: false,
  neverPublish: [],
  collections: {},
};

export interface PullParts {
  readonly store: Store;
  readonly service: Service;
  readonly mappings: Mappings;
  readonly settings: PullSettings;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** The least time between the two readings that confirm a removal. */
export function spacingOf({ syncInterval, confirmAfter = syncInterval }: PullSettings): number {
  return Math.min(syncInterval, confirmAfter);
}
