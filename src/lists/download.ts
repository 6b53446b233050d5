import type { Response } from 'express';
import type { Transfer } from '../access/budget.js';
import { Budget, STALL_MS } from '../access/budget.js';
import { callerKey } from '../access/rate-limit.js';
import { deferral } from '../access/refusal.js';
import { lengthOf } from '../taxii/respond.js';

const MIB = 2 ** 20;
const LIMITS = { each: 96 * MIB, total: 384 * MIB };
const STEP_BYTES = 256 * 1024;
const STEPS_IN_A_TURN = 2;

/** All the replies that send the same bytes. They hold that memory once between them. */
class Download implements Transfer {
  movedAt: number | undefined;
  readonly responses = new Set<Response>();
  readonly granted: Promise<boolean>;
  isGranted = false;

  constructor(
    readonly caller: string,
    readonly chunks: readonly Buffer[],
    readonly bytes: number,
    budget: Budget,
  ) {
    this.granted = budget.claim(this, bytes);
    void this.granted.then((isGranted) => Object.assign(this, { isGranted }));
  }

  cut(): void {
    for (const response of this.responses) response.destroy();
  }
}

/** Sends shared bytes as fast as each client takes them. `begin` writes the head, once there is room. */
export function createDownloads(): (
  response: Response,
  chunks: readonly Buffer[],
  begin: (length: number) => void,
) => Promise<void> {
  const budget = new Budget(LIMITS);
  const downloads = new Set<Download>();
  const waiting: (() => void)[] = [];

  /** Hundreds of sockets that were all written in one turn of the event loop would hold up every poll. */
  function turn(): Promise<void> {
    return new Promise((resolve) => waiting.push(resolve) === 1 && setImmediate(release));
  }
  function release(): void {
    for (const resolve of waiting.splice(0, STEPS_IN_A_TURN)) resolve();
    if (waiting.length > 0) setImmediate(release);
  }

  return async (response, chunks, begin) => {
    const length = lengthOf(chunks);
    const caller = callerKey(response);
    const busy = (): Error =>
      deferral(
        response,
        503,
        STALL_MS,
        "This account's other downloads take all of its room. Finish them, or close their connections.",
      );
    // Nobody waits in another account's queue.
    const joined = [...downloads].find(
      (each) => each.chunks === chunks && (each.isGranted || each.caller === caller),
    );
    // One that waits holds its bytes too.
    const queued = [...downloads].reduce(
      (sum, each) => sum + (each.caller === caller && !each.isGranted ? each.bytes : 0),
      0,
    );
    if (!joined && queued > LIMITS.each) throw busy();
    const download = joined ?? new Download(caller, chunks, length, budget);
    downloads.add(download);
    download.responses.add(response);
    let wake = (): void => undefined;
    response.once('close', () => wake());
    try {
      const isGranted = await new Promise<boolean>((resolve) => {
        wake = () => resolve(false);
        void download.granted.then(resolve);
      });
      if (response.destroyed) return;
      if (!isGranted) throw busy();
      begin(length);
      for (let at = 0; at < chunks.length && !response.destroyed; ) {
        await turn();
        download.movedAt = performance.now();
        await new Promise<void>((resolve) => {
          wake = resolve;
          if (response.destroyed) return resolve();
          response.cork();
          for (let bytes = 0; bytes < STEP_BYTES && at < chunks.length; at++) {
            bytes += chunks[at]?.length ?? 0;
            response.write(
              chunks[at],
              bytes >= STEP_BYTES || at === chunks.length - 1 ? () => resolve() : undefined,
            );
          }
          response.uncork();
        });
      }
      response.end();
    } finally {
      download.responses.delete(response);
      if (download.responses.size === 0) {
        downloads.delete(download);
        budget.release(download);
      }
    }
  };
}
