import { parentPort, workerData } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { systemClock } from '../../clock/clock.js';
import { free, transferListOf } from '../../memory/buffers.js';
import { describeFailure } from '../failure.js';
import { createLogger } from '../logger.js';
import { type Engine, openEngine } from './engine.js';
import type { EngineCalls, WorkerData } from './thread.js';

const { settings, terminal }: WorkerData = workerData;
const opening = openEngine(settings, systemClock, createLogger(settings['log-level'], terminal));
opening.catch(() => undefined);

/** An error would lose its code on the way to the other thread, so it crosses as plain data. */
async function call<Result>(work: (engine: Engine) => Promise<Result>): Promise<Result> {
  try {
    return await work(await opening);
  } catch (error) {
    const { code, stack } = error as NodeJS.ErrnoException;
    throw { ...describeFailure(error), code, stack };
  }
}

createBirpc<object, EngineCalls>(
  {
    opened: () => call(async (engine) => engine.link),
    post: (request) =>
      call((engine) => {
        const result = engine.post(request);
        free(request.body);
        return result;
      }),
    remove: (request) => call((engine) => engine.remove(request)),
    saveAudit: (batch) => call((engine) => engine.saveAudit(batch)),
    start: () => call((engine) => engine.start()),
    close: () => call((engine) => engine.close()),
  },
  {
    post: (message) => parentPort?.postMessage(message, transferListOf(message.r?.body)),
    on: (hear) => parentPort?.on('message', hear),
  },
);
