import type { Clock } from '../../clock/clock.js';
import { formatDuration, SECOND } from '../../clock/duration.js';
import type { Db } from '../../store/store.js';
import { type BackfillProgress, readSyncStatus } from '../../store/sync/status.js';

const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\x1b[K';

export function describeBackfill({
  reportsRead,
  reportsExpected,
  done,
  remainingMs,
}: BackfillProgress): string {
  const left = remainingMs === null ? '' : `, about ${formatDuration(Math.max(remainingMs, SECOND))} left`;
  return `${Math.floor(done * 100)}%, ${reportsRead} of about ${reportsExpected} reports${left}`;
}

/** Draws a backfill's progress until the returned function is called: in place on a terminal, else now and then. */
export function showProgress(db: Db, clock: Clock, stream: NodeJS.WriteStream): () => Promise<void> {
  const stop = new AbortController();
  async function draw(): Promise<void> {
    for (;;) {
      await clock.sleep(stream.isTTY ? SECOND / 5 : 5 * SECOND, stop.signal);
      const { backfill } = await readSyncStatus(db, clock.now());
      if (!backfill) continue;
      const bar = '#'.repeat(Math.round(backfill.done * BAR_WIDTH)).padEnd(BAR_WIDTH, '-');
      const line = `[${bar}] ${describeBackfill(backfill)}`;
      stream.write(stream.isTTY ? CLEAR_LINE + line.slice(0, (stream.columns || 80) - 1) : `${line}\n`);
    }
  }
  // It ends by rejecting, and a bar that cannot be drawn must not fail the sync.
  const drawing = draw().catch(() => undefined);
  return async () => {
    stop.abort();
    await drawing;
    if (stream.isTTY) stream.write(CLEAR_LINE);
  };
}
