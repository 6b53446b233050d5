import type { DraftValue } from '../mapping/drafts/parts.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { StixObject } from '../stix/object.js';
import { tlpOfRank, tlpRank } from '../stix/tlp.js';
import type { Collection } from '../store/collections.js';
import { isWithinCeiling } from '../store/ledger/gate.js';
import type { Db } from '../store/store.js';
import { Queue } from './outbox/queue.js';
import type { Pusher } from './requests.js';

/** One transaction's work on one collection, on behalf of one account. */
export interface Scope {
  readonly tx: Db;
  readonly collection: Collection;
  readonly pusher: Pusher;
  readonly mappings: Mappings;
  readonly now: number;
  readonly queue: Queue;
}

export type Setting = Omit<Scope, 'queue'> & { readonly quietMs: number | undefined };

/** Runs `work`, then writes what it queued. */
export async function inScope<T>(setting: Setting, work: (scope: Scope) => Promise<T>): Promise<T> {
  const queue = new Queue(setting);
  const result = await work({ ...setting, queue });
  await queue.flush();
  return result;
}

/** The highest rank of others' objects that the account may read; -1 for none. */
export function reachOf({ read, maxTlp }: Pusher): number {
  return read ? maxTlp : -1;
}

export function isInReach(version: { gate: number }, reach: number, { settings }: Collection): boolean {
  return reach >= 0 && isWithinCeiling(version, tlpOfRank(reach), settings.defaultTlp);
}

export function defaultRank({ settings }: Collection): number {
  return tlpRank(settings.defaultTlp);
}

/** What an object now is, for one account. */
export interface Change {
  readonly id: string;
  readonly owner: string;
  /** Undefined when it has left the collection. */
  readonly object: StixObject | undefined;
  /** Whether it has only now entered the ledger. */
  readonly isNew?: boolean;
  readonly tlpRank: number | null;
  readonly values: readonly DraftValue[];
  /** The keys of those values that the enclave is known to hold. */
  readonly published?: ReadonlySet<string>;
}
