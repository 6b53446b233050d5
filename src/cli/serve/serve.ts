import { once } from 'node:events';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import { type AuditBatch, saveAudit } from '../../access/audit.js';
import { systemClock as clock } from '../../clock/clock.js';
import type { Settings } from '../../config/table.js';
import { storeLocation } from '../../config/table.js';
import { openEngineThread } from '../../server/engine/thread.js';
import { addFirstAccount, awaitSample, needsFirstAccount } from '../../server/first-start.js';
import { createLogger } from '../../server/logger.js';
import { startServer } from '../../server/server.js';
import { openStore } from '../../store/open.js';
import { print } from '../command.js';
import { greetingLines, greetingOf } from './greeting.js';

/** Runs the bridge until it is told to stop, then answers the requests under way and closes what it opened. */
export async function serve(command: Command, settings: Settings): Promise<void> {
  const logger = createLogger(settings['log-level']);
  const stopping = stopSignal(logger);
  const stopped = once(stopping, 'abort');
  const opened: { close(): Promise<void> }[] = [];
  try {
    const engine = await openEngineThread(settings);
    opened.push(engine);
    const store = await openStore(storeLocation(settings), { answersPolls: true });
    opened.push(store);
    const { link } = engine;
    // A commit to SQLite blocks its thread until the disk is free, which after a large POST takes a while.
    let saveInEngine = store.dialect === 'sqlite';
    void engine.crashed.then(() => {
      saveInEngine = false;
    });
    const save = (batch: AuditBatch): Promise<void> =>
      saveInEngine ? engine.saveAudit(batch) : saveAudit(store, batch);
    const server = await startServer({
      settings,
      store,
      intake: engine,
      saveAudit: save,
      link,
      clock,
      logger,
    });
    opened.push(server);
    await engine.start();

    const first = await needsFirstAccount(store.read);
    const sample =
      first && link.builtIn && settings.sample ? await awaitSample(store.read, clock, stopping) : undefined;
    const account = first ? await addFirstAccount(store, clock) : undefined;
    const greeting = greetingOf({
      url: server.url,
      publicUrl: settings['public-url'],
      upstream: link.builtIn ? undefined : link.url,
      account: account && { name: account.name, secret: account.secret },
      token: account?.token,
      collection: sample?.id,
    });
    print(command, greeting, greetingLines(greeting));

    const end = await Promise.race([stopped, engine.crashed]);
    if (end instanceof Error) throw end;
  } finally {
    for (const part of opened.reverse()) await part.close();
  }
}

function stopSignal(logger: Logger): AbortSignal {
  const stopping = new AbortController();
  // Heard every time: npm passes on a Ctrl-C that the terminal has already sent to this process.
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.on(signal, () => {
      if (!stopping.signal.aborted) logger.info({ signal }, 'Stopping');
      stopping.abort();
    });
  }
  return stopping.signal;
}
