import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { lockFile } from '../../sqlite/lock.js';
import type { StoreLocation } from '../open.js';
import { readState, writeState } from '../state.js';
import type { Db, Store } from '../store.js';

const HOLDER = 'sync.holder';

/** The right to pull and to deliver, which one process has at a time. It ends with the process. */
export interface SyncLock {
  /** Refuses to write once another process has taken the lock, even if this one has not noticed yet. */
  readonly store: Store;
  readonly lost: AbortSignal;
  release(): Promise<void>;
}

/** Undefined when another process holds the lock. */
export async function acquireSyncLock(store: Store, location: StoreLocation): Promise<SyncLock | undefined> {
  const loss = new AbortController();
  const lose = (): void => loss.abort(new Error('This process has lost the sync lock'));
  const release = location.databaseUrl
    ? await (await import('../drivers/postgres.js')).lockSession(location.databaseUrl, lose)
    : lockFile(join(location.dataDir, 'sync.lock'));
  if (!release) return undefined;

  const holder = randomUUID();
  try {
    await store.write((tx) => writeState(tx, HOLDER, holder));
  } catch (error) {
    await release();
    throw error;
  }

  function write<T>(work: (tx: Db) => Promise<T>): Promise<T> {
    return store.write(async (tx) => {
      if ((await readState(tx, HOLDER, z.string())) !== holder) lose();
      loss.signal.throwIfAborted();
      return work(tx);
    });
  }
  return { store: { ...store, write }, lost: loss.signal, release: async () => release() };
}
