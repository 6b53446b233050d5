import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { MINUTE, SECOND } from '../../clock/duration.js';
import { isDiskFull } from '../../sqlite/disk-full.js';

export interface Duty {
  /** Does what is due, and may say when more will be (epoch ms). */
  run(signal?: AbortSignal): Promise<unknown>;
  /** The longest rest between runs. Other processes leave work in the database, and cannot wake this one. */
  every: number;
}

export interface Loop {
  wake(): void;
  /** Skips the next run, unless too many in a row have been skipped. */
  postpone(): void;
  ended: Promise<void>;
}

const SHORTEST_REST_MS = 10;
const MOST_RUNS_SKIPPED = 20;

/** Runs a duty again and again until the signal aborts. A failure is logged, and waited out. */
export function repeat(
  name: string,
  duty: Duty,
  { clock, logger, signal }: { clock: Clock; logger: Logger; signal: AbortSignal },
): Loop {
  let waking = new AbortController();
  const wake = (): void => waking.abort(null);
  // Every duty listens to it.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', wake);

  let [isPostponed, skipped] = [false, 0];
  function postpone(): void {
    isPostponed = true;
  }

  async function loop(): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      waking = new AbortController();
      try {
        skipped = isPostponed && skipped < MOST_RUNS_SKIPPED ? skipped + 1 : 0;
        isPostponed = false;
        const next = skipped > 0 ? undefined : await duty.run(signal);
        failures = 0;
        await clock.sleep(SHORTEST_REST_MS);
        const rest = Math.min(typeof next === 'number' ? next - clock.now() : duty.every, duty.every);
        await clock.sleep(rest, waking.signal).catch(() => undefined);
      } catch (error) {
        if (signal.aborted) return;
        const cause = isDiskFull(error) ? ': the disk is full' : '';
        logger.error({ err: error, duty: name }, `Background work failed, and will be tried again${cause}`);
        await clock.sleep(Math.min(SECOND * 2 ** failures++, MINUTE), signal).catch(() => undefined);
      }
    }
  }
  return { wake, postpone, ended: loop() };
}
