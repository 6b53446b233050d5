import { workerData } from 'node:worker_threads';
import { type Endpoint, expose, transfer } from 'comlink';
import { systemClock } from '../../clock/clock.js';
import { free, transferListOf } from '../../http/buffers.js';
import { describeFailure } from '../failure.js';
import { createLogger } from '../logger.js';
import { type Engine, openEngine } from './engine.js';
import type { EngineCalls, WorkerData } from './thread.js';

const { settings, terminal, port }: WorkerData = workerData;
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

const calls: EngineCalls = {
  opened: () => call(async (engine) => engine.link),
  post: (request) =>
    call(async (engine) => {
      const posting = engine.post(request);
      free(request.body);
      const result = await posting;
      return result.kind === 'accepted' ? transfer(result, transferListOf(result.body)) : result;
    }),
  remove: (request) => call((engine) => engine.remove(request)),
  report: (feedback) => call((engine) => engine.report(feedback)),
  saveAudit: (batch) => call((engine) => engine.saveAudit(batch)),
  start: () => call((engine) => engine.start()),
  close: () => call((engine) => engine.close()),
};
expose(calls, port as unknown as Endpoint);
