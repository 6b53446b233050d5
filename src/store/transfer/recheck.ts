import { z } from 'zod';
import type { Subject } from '../publications/dirty.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

// What a restore leaves for the engine to look at again.

const RECHECK = 'restore.recheck';
const SUBJECTS = 'restore.subjects';

const recheck = z.object({ since: z.number(), stage: z.enum(['objects', 'relationships']) });
export type Recheck = z.infer<typeof recheck>;

export function readRecheck(db: Db): Promise<Recheck | undefined> {
  return readState(db, RECHECK, recheck);
}

export function writeRecheck(tx: Db, value: Recheck): Promise<void> {
  return writeState(tx, RECHECK, value);
}

export async function readRecheckSubjects(db: Db): Promise<Subject[]> {
  return (
    (await readState(db, SUBJECTS, z.array(z.object({ collection: z.number(), subject: z.string() })))) ?? []
  );
}

export function writeRecheckSubjects(tx: Db, subjects: readonly Subject[]): Promise<void> {
  return writeState(tx, SUBJECTS, subjects);
}

export async function endRecheck(tx: Db): Promise<void> {
  await tx.deleteFrom('state').where('name', 'in', [RECHECK, SUBJECTS]).execute();
}

/** Whether any report or value waits to be read, scored or confirmed as gone. */
export async function hasUnsettledFacts(db: Db): Promise<boolean> {
  const probes = [
    db.selectFrom('pulled_reports').select('collection').where('stage', 'is not', null).limit(1),
    db.selectFrom('pulled_reports').select('collection').where('missing_since', 'is not', null).limit(1),
    db.selectFrom('pulled_values').select('collection').where('due_at', 'is not', null).limit(1),
    db.selectFrom('pulled_values').select('collection').where('missing_since', 'is not', null).limit(1),
  ];
  for (const probe of probes) if (await probe.executeTakeFirst()) return true;
  return false;
}
