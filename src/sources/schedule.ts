import type { Logger } from 'pino';
import { MINUTE } from '../clock/duration.js';
import { dueSources } from '../store/sources/sources.js';
import type { PollParts } from './filling.js';

/** The duty of the process that syncs. Each poll runs beside the others, so a slow source delays none. */
export function createPoller(parts: PollParts & { logger: Logger }): {
  run(signal?: AbortSignal): Promise<void>;
  idle(): Promise<void>;
} {
  const { store, clock, logger } = parts;
  const running = new Map<string, Promise<void>>();

  async function poll(source: string, signal: AbortSignal | undefined): Promise<void> {
    // Loaded when needed, so that a bridge without sources pays nothing for them.
    const [{ pollSource }, { Displaced }] = await Promise.all([import('./poll.js'), import('./filling.js')]);
    try {
      const { outcome, error, added, changed, withdrawn, held } = await pollSource(parts, source, {
        isAttended: false,
        signal,
      });
      if (outcome === 'failed') logger.warn({ source, reason: error }, 'A source could not be polled');
      else if (outcome === 'shrinkage-held')
        logger.warn({ source }, 'A source has shrunk sharply, which waits for approval');
      else if (added + changed + withdrawn + held > 0)
        logger.info({ source, added, changed, withdrawn, held }, 'Polled a source');
    } catch (error) {
      if (error instanceof Displaced || signal?.aborted) return;
      logger.error({ err: error, source }, 'A poll could not be recorded, and will be tried again');
      // It is still due, and its server must not be asked every second.
      await clock.sleep(MINUTE, signal).catch(() => undefined);
    }
  }

  return {
    async run(signal): Promise<void> {
      for (const name of await dueSources(store.read, clock.now()))
        if (!running.has(name))
          running.set(
            name,
            poll(name, signal).finally(() => running.delete(name)),
          );
    },
    async idle(): Promise<void> {
      await Promise.all(running.values());
    },
  };
}
