import { addAbortListener, setMaxListeners } from 'node:events';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { type Endpoint, transfer, wrap } from 'comlink';
import type { Settings } from '../../config/table.js';
import { UserError } from '../../errors/user-error.js';
import { transferListOf } from '../../http/buffers.js';
import type { PostResult, RemoveResult } from '../../intake/requests.js';
import { collectGarbageEarly } from '../heap.js';
import type { Engine } from './engine.js';

export interface WorkerData {
  settings: Settings;
  terminal: boolean;
  port: MessagePort;
}

export type EngineCalls = Omit<Engine, 'link'> & { opened(): Promise<Engine['link']> };

export interface EngineThread extends Engine {
  /** Resolves if the thread dies. */
  readonly crashed: Promise<Error>;
}

/** The engine on a thread of its own, because SQLite, parsing and validation all block the one that they run on. */
export async function openEngineThread(settings: Settings): Promise<EngineThread> {
  collectGarbageEarly();
  const { port1: ours, port2: port } = new MessageChannel();
  const workerData: WorkerData = { settings, terminal: process.stderr.isTTY, port };
  const worker = new Worker(new URL('./worker.js', import.meta.url), { workerData, transferList: [port] });
  const calls = wrap<EngineCalls>(ours as unknown as Endpoint);
  const crashed = new Promise<Error>((resolve) => worker.on('error', resolve));
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  void crashed.then((error) => life.abort(error));

  /** A thread that has died answers nothing, so its calls fail with the cause. */
  function answer<Result>(call: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const listening = addAbortListener(life.signal, () => reject(life.signal.reason));
      call
        .then(resolve, (failure) => reject(Object.assign(new UserError(failure.message), failure)))
        .finally(listening[Symbol.dispose]);
    });
  }

  try {
    return {
      link: await answer(calls.opened()),
      crashed,
      post: (request) => answer<PostResult>(calls.post(transfer(request, transferListOf(request.body)))),
      remove: (request) => answer<RemoveResult>(calls.remove(request)),
      report: (call) => answer(calls.report(call)),
      saveAudit: (batch) => answer(calls.saveAudit(batch)),
      start: () => answer(calls.start()),
      async close(): Promise<void> {
        try {
          if (!life.signal.aborted) await answer(calls.close());
        } finally {
          await worker.terminate();
        }
      },
    };
  } catch (error) {
    await worker.terminate();
    throw error;
  }
}
