import { counted, isoTime } from '../formats/words.js';
import type { Verdict } from '../stix/feedback.js';
import type { TlpLevel } from '../stix/tlp.js';
import type { Contributors } from '../store/accounts/contributors.js';
import { organisationOf } from '../store/accounts/contributors.js';
import { groupBy, slices } from '../store/batch.js';
import { inTurn } from '../store/ledger/turns.js';
import { tallyFeedback } from '../store/review/feedback.js';
import type { Db } from '../store/store.js';

interface Total {
  readonly count: number;
  readonly organisations: number;
  readonly lastAt: string | null;
}

/** What partners have said of a value. It never says who, since a sighting shows who was attacked. */
export type FeedbackTotals = Record<'seen' | 'agreed' | 'falsePositive', Total>;

/** By key, for the values that have any. */
export async function feedbackTotals(
  db: Db,
  contributors: Contributors,
  keys: readonly string[],
  ceiling: TlpLevel,
): Promise<Map<string, FeedbackTotals>> {
  const totals = new Map<string, FeedbackTotals>();
  for (const some of slices(keys)) {
    for (const [key, tallies] of groupBy(
      await inTurn(() => tallyFeedback(db, some, ceiling)),
      (tally) => tally.key,
    )) {
      const totalOf = (verdict: Verdict): Total => {
        const alike = tallies.filter((tally) => tally.verdict === verdict);
        return {
          count: alike.reduce((sum, { count }) => sum + count, 0),
          organisations: new Set(alike.map(({ account }) => organisationOf(contributors, account))).size,
          lastAt: isoTime(Math.max(...alike.map(({ at }) => at))),
        };
      };
      totals.set(key, {
        seen: totalOf('seen'),
        agreed: totalOf('agreed'),
        falsePositive: totalOf('false-positive'),
      });
    }
  }
  return totals;
}

export function describeFeedback({ seen, agreed, falsePositive }: FeedbackTotals): string {
  const by = ({ organisations }: Total): string => counted(organisations, 'organisation');
  return [
    seen.count > 0 && `Seen ${counted(seen.count, 'time')} by ${by(seen)}.`,
    agreed.count > 0 && `Agreed with by ${by(agreed)}.`,
    falsePositive.count > 0 && `Called a false positive by ${by(falsePositive)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
