import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { transferListOf } from '../../memory/buffers.js';
import { CommandError } from '../exit.js';
import type { Settings } from '../settings/table.js';
import type { Engine } from './engine.js';

export interface WorkerData {
  settings: Settings;
  terminal: boolean;
}

export type EngineCalls = Omit<Engine, 'link'> & { opened(): Promise<Engine['link']> };

export interface EngineThread extends Engine {
  /** Resolves if the thread dies. */
  readonly crashed: Promise<Error>;
}

/** The engine on a thread of its own, because SQLite, parsing and validation all block the one that they run on. */
export async function openEngineThread(settings: Settings): Promise<EngineThread> {
  // By default V8 lets a heap grow to four times what is live, and the garbage of one large POST meets the next.
  setFlagsFromString('--heap-growing-percent=30');
  const workerData: WorkerData = { settings, terminal: process.stderr.isTTY };
  const worker = new Worker(new URL('./worker.js', import.meta.url), { workerData });
  const calls = createBirpc<EngineCalls>(
    {},
    {
      post: (message) => worker.postMessage(message, transferListOf(message.a?.[0]?.body)),
      on: (hear) => worker.on('message', hear),
      timeout: -1,
    },
  );
  const crashed = new Promise<Error>((resolve) => worker.on('error', resolve));
  void crashed.then((error) => calls.$close(error));

  try {
    return {
      link: await calls.opened().catch(revive),
      crashed,
      post: (request) => calls.post(request).catch(revive),
      remove: (request) => calls.remove(request).catch(revive),
      saveAudit: (batch) => calls.saveAudit(batch).catch(revive),
      start: () => calls.start().catch(revive),
      async close(): Promise<void> {
        try {
          if (!calls.$closed) await calls.close().catch(revive);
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

function revive(failure: Error | { message: string; exitCode: number }): never {
  throw failure instanceof Error ? failure : Object.assign(new CommandError(failure.message), failure);
}
