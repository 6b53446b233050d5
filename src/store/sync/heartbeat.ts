import { z } from 'zod';
import { SECOND } from '../../clock/duration.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

const HEARTBEAT = 'sync.heartbeat';

export const HEARTBEAT_INTERVAL = 15 * SECOND;

/** When a serving process last showed that it syncs and delivers; undefined if none ever has. */
export function readHeartbeat(db: Db): Promise<number | undefined> {
  return readState(db, HEARTBEAT, z.number());
}

export function writeHeartbeat(tx: Db, now: number): Promise<void> {
  return writeState(tx, HEARTBEAT, now);
}
