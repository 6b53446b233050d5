import { readLoggedFilters } from '../../ledger/filters.js';
import type { TlpLevel } from '../../stix/tlp.js';
import type { PollPosition } from '../../store/audit/positions.js';
import type { Collection } from '../../store/collections.js';
import { readManifestPage } from '../../store/ledger/page.js';
import type { Db } from '../../store/store.js';

/** What a poller would get if it went on now, with the filters of its last poll. */
export type Lag =
  'none' | 'unknown' | { readonly oldestAt: number; readonly count: number; readonly more: boolean };

interface Poller {
  readonly poll: PollPosition;
  readonly collection: Collection;
  readonly ceiling: TlpLevel;
  readonly liveOnly: boolean;
}

/** Counts up to `limit` versions, and gives up at `deadline`, which is a time of `performance.now()`. */
export async function lagOf(
  { db, now }: { db: Db; now: number },
  { poll, collection, ceiling, liveOnly }: Poller,
  { limit, deadline }: { limit: number; deadline: number },
): Promise<Lag> {
  const isLate = (): boolean => performance.now() > deadline;
  const filters = readLoggedFilters(poll.filters);
  if (!filters || isLate()) return 'unknown';
  const query = {
    collection: collection.key,
    ceiling,
    defaultTlp: collection.settings.defaultTlp,
    versions: ['last'],
    liveAt: liveOnly ? now : undefined,
    ...filters,
  };
  const page = await readManifestPage(db, query, { after: poll.furthest, limit, abandoned: isLate });
  if (!page) return isLate() ? 'unknown' : 'none';
  return { oldestAt: Math.floor(page.first / 1000), count: page.count, more: page.more };
}
