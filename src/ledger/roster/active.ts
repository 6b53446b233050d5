import type { TlpLevel } from '../../stix/tlp.js';
import { barredBits } from '../../store/ledger/gate.js';
import { nextTurn } from '../../store/ledger/turns.js';
import { stateOf } from '../../values/standing.js';
import type { Roster } from './roster.js';
import type { Segment } from './segment.js';

const ROWS_IN_A_TURN = 4000;

/** Rows of one segment that have one confidence. */
export interface Run {
  readonly segment: Segment;
  readonly confidence: number | null;
  readonly rows: readonly number[];
}

/**
 * Hands over the rows that say to block a value now, within a ceiling: the most confident first, and then the newest.
 * Resolves to the time at which the clock alone changes that.
 */
export async function eachActiveRun(
  { segments, collection }: Roster,
  { ceiling, minConfidence, now }: { ceiling: TlpLevel; minConfidence: number; now: number },
  take: (run: Run) => void,
): Promise<number> {
  const barred = barredBits(ceiling, collection.settings.defaultTlp);
  const newestFirst = segments.toReversed();
  let changesAt = Number.POSITIVE_INFINITY;
  let work = 0;
  for (let level = 100; level >= (minConfidence || -1); level--) {
    const confidence = level < 0 ? null : level;
    for (const segment of newestFirst) {
      const band = segment.bands.get(level);
      if (!band) continue;
      const rows: number[] = [];
      for (let row = band.start; row < band.end; row++) {
        const gate = segment.gates[row] ?? 0;
        if (gate === 0 || gate & barred) continue;
        const from = segment.from[row] ?? 0;
        const until = segment.until[row] ?? 0;
        const state = stateOf({ role: 'indicated', revoked: false, confidence, from, until }, now);
        if (state === 'active') rows.push(row);
        if (state !== 'expired') changesAt = Math.min(changesAt, state === 'active' ? until : from);
      }
      if (rows.length > 0) take({ segment, confidence, rows });
      work += band.end - band.start;
      if (work < ROWS_IN_A_TURN) continue;
      work = 0;
      await nextTurn();
    }
  }
  return changesAt;
}
