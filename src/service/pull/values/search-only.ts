import type { Assessment } from '../../../store/facts/facts.js';
import type { PulledValue } from '../../../store/facts/values.js';
import type { Metadata } from '../../client/records.js';
import { spacingOf } from '../parts.js';
import { type Sync, serviceNow } from '../sync.js';

interface Evidence {
  readonly enclaveId: string;
  /** Undefined when the service was not asked, or could not say. */
  readonly metadata: readonly Metadata[] | undefined;
  readonly verdicts: readonly Assessment[];
  /** Those of the verdicts' reports that a listing has shown. */
  readonly listedReports: ReadonlySet<string>;
  /** Whether the enclave has no report at all. */
  readonly reportless: boolean;
  /** Whether a walk that may yet find one is under way. */
  readonly listing: boolean;
}

interface Standing {
  /** Whether all now says that the indicator search alone has it. */
  readonly searchOnly: boolean;
  readonly unclaimedAt?: number;
  readonly askAgainAt?: number;
}

/**
 * Whether the enclave holds a value of the indicator search outside its reports. One that came from a report may be
 * published only through it, and looks the same while its report is late, and after its report was deleted unread.
 */
export function judgeSearchOnly(
  sync: Sync,
  value: PulledValue,
  { enclaveId, metadata, verdicts, listedReports, reportless, listing }: Evidence,
): Standing {
  const { entry, reported, standalone } = value.facts;
  if (!entry) return { searchOnly: false };
  const now = sync.clock.now();
  // A source in this enclave lists it, and not by way of a report that the bridge would publish it through.
  const isSourceEntry = verdicts.some(
    ({ enclaveId: home, reportId }) => home === enclaveId && reportId && !listedReports.has(reportId),
  );
  if (isSourceEntry) {
    const mayYetBeListed = listing && !reportless && !standalone;
    return mayYetBeListed
      ? {
          searchOnly: false,
          askAgainAt: now + Math.min(sync.settings.syncInterval, 10 * spacingOf(sync.settings)),
        }
      : { searchOnly: true };
  }
  if (reported || !(reportless || metadata?.length === 0)) return { searchOnly: false };
  if (standalone) return { searchOnly: true };
  if (reportless && metadata?.length !== 0) {
    const isSource = entry.scores.some((score) => score.enclaveId === enclaveId);
    const { extractionWait, syncInterval } = sync.settings;
    const age = Math.max(serviceNow(sync) - entry.firstSeen, 0);
    const wait = listing ? Math.max(extractionWait, syncInterval) : extractionWait - age;
    return isSource || wait <= 0 ? { searchOnly: true } : { searchOnly: false, askAgainAt: now + wait };
  }
  // The entry is older than the metadata, so it counts only when a later search still shows it.
  const unclaimedAt = Math.min(value.facts.unclaimedAt ?? now, now);
  return { searchOnly: (value.searchedAt ?? 0) > unclaimedAt, unclaimedAt };
}
