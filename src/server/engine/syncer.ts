import { setMaxListeners } from 'node:events';
import { SECOND } from '../../clock/duration.js';
import { storeLocation } from '../../config/table.js';
import { loadMappings } from '../../mapping/tables/load.js';
import { connectUpstream } from '../../service/client/client.js';
import { acquireSyncLock, type SyncLock } from '../../store/sync/lock.js';
import type { Link } from '../link.js';
import { keepSettings } from '../settings-to-apply.js';
import { createDuties, type DutyParts } from './duties.js';
import { type Loop, repeat } from './loop.js';

export interface Syncer {
  /** Says that a POST or DELETE was just stored. */
  afterIntake(): void;
  stop(): Promise<void>;
}

/** Does the duties whenever this process holds the sync lock, and otherwise waits to take it over. */
export function startSyncer(
  parts: Omit<DutyParts, 'upstream' | 'mappings'>,
  link: Link,
  held: SyncLock | undefined,
): Syncer {
  const { settings, store, clock, logger } = parts;
  const stopping = new AbortController();
  let loops = new Map<string, Loop>();

  function afterIntake(): void {
    loops.get('delivery')?.wake();
    // More POSTs may follow, and indexing would take a quarter of their thread and write lock.
    loops.get('index')?.postpone();
  }

  async function lead(lock: SyncLock): Promise<void> {
    const signal = AbortSignal.any([stopping.signal, lock.lost]);
    // Every duty listens, and Node prints a warning from the eleventh.
    setMaxListeners(0, signal);
    const upstream = connectUpstream({ ...link, clock, logger, signal });
    try {
      if (store.dialect === 'postgres') logger.info('This replica now syncs and delivers');
      // Another replica may have been given other settings since this one started.
      const inForce = await keepSettings(lock.store, settings, (message) => logger.warn(message));
      const mappings = loadMappings(inForce.mappings);
      const duties = Object.entries(
        createDuties({
          ...parts,
          settings: inForce,
          mappings,
          store: lock.store,
          upstream,
          changeLog: link.changeLog,
          wake: (name) => loops.get(name)?.wake(),
          afterIntake,
        }),
      );
      loops = new Map(duties.map(([name, duty]) => [name, repeat(name, duty, { clock, logger, signal })]));
      await Promise.all([...loops.values()].map(({ ended }) => ended));
      if (lock.lost.aborted) logger.warn('This replica has lost the sync lock, and goes on serving');
    } finally {
      await upstream.close();
      await lock.release();
    }
  }

  async function run(): Promise<void> {
    const lock = held ?? (await acquireSyncLock(store, storeLocation(settings)));
    held = undefined;
    if (lock) await lead(lock);
  }

  const { ended } = repeat('sync lock', { run, every: SECOND }, { clock, logger, signal: stopping.signal });
  return {
    afterIntake,
    stop(): Promise<void> {
      stopping.abort();
      return ended;
    },
  };
}
