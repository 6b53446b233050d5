import { z } from 'zod';
import type { Clock } from '../../clock/clock.js';
import { SECOND } from '../../clock/duration.js';
import type { Changes } from '../../hub/changes.js';
import type { Pull } from '../../service/pull/pull.js';
import { readState, writeState } from '../../store/state.js';
import type { Store } from '../../store/store.js';

/** The built-in hub's log of changes. Commands write to it from other processes. */
export interface ChangeLog {
  last(): number;
  after(position: number, upTo: number): Changes;
}

/** Its replies are never late and cost nothing, so the second reading that confirms a removal can follow at once. */
export const BUILT_IN_PACE = { confirmAfter: 50, searchOverlap: SECOND };

const POSITION = 'hub.changes';
/** A script submits a report and then tags it. Read in between, it would go out under the default marking. */
const QUIET_MS = 600;
const LONGEST_WAIT_MS = SECOND;

/** Tells pull where the built-in hub has changed. With `isPatient`, it first lets a burst of changes end. */
export function watchHub(
  { store, clock }: { store: Store; clock: Clock },
  log: ChangeLog,
  pull: Pick<Pull, 'hint' | 'hurry'>,
): (isPatient: boolean) => Promise<boolean> {
  let position: number | undefined;
  /** When the log was first seen to have reached each position. */
  let marks: { position: number; at: number }[] = [];

  function readyUpTo(from: number, last: number): number {
    const now = clock.now();
    if (last !== (marks.at(-1)?.position ?? from)) marks.push({ position: last, at: now });
    const age = (at: number): number => Math.abs(now - at);
    const isQuiet = age(marks.at(-1)?.at ?? now) >= QUIET_MS;
    if (!isQuiet && age(marks[0]?.at ?? now) < LONGEST_WAIT_MS) return from;
    const ready = marks.findLast(({ at }) => age(at) >= QUIET_MS)?.position ?? from;
    marks = marks.filter(({ at }) => age(at) < QUIET_MS);
    return ready;
  }

  return async (isPatient) => {
    const stored = position ?? (await readState(store.read, POSITION, z.number()));
    // The backfill finds what came before the first start.
    position = stored ?? log.last();
    const upTo = isPatient ? readyUpTo(position, log.last()) : log.last();
    if (upTo === stored) return false;
    const changes = log.after(position, upTo);
    if (changes.hasGap) pull.hurry('everything');
    pull.hint(changes, (tx) => writeState(tx, POSITION, changes.position));
    position = changes.position;
    if (position < upTo) marks.unshift({ position: upTo, at: clock.now() - LONGEST_WAIT_MS });
    return true;
  };
}
