import { setImmediate } from 'node:timers/promises';
import type { Lists } from '../intake/admit.js';
import type { Candidate } from '../intake/candidates.js';
import { candidateOf } from '../intake/candidates.js';
import { admitOrHold } from '../intake/hold.js';
import { loadLists, settleHeld } from '../intake/release.js';
import type { IntakeParts } from '../intake/requests.js';
import type { Scope } from '../intake/scope.js';
import { inScope } from '../intake/scope.js';
import type { Outcome } from '../intake/status.js';
import { revokedIndicator } from '../mapping/publish/revocation.js';
import type { StixObject } from '../stix/object.js';
import { revokedAsOf } from '../stix/revocation.js';
import { formatTimestamp, timestampMillis } from '../stix/timestamp.js';
import type { Collection } from '../store/collections.js';
import { findCollection } from '../store/collections.js';
import { findVersions, readInBatches } from '../store/ledger/lookup.js';
import { removeVersions } from '../store/ledger/remove.js';
import { letOthersWrite } from '../store/ledger/turns.js';
import { waitingBy } from '../store/review/held.js';
import type { SourceState, StoredSource } from '../store/sources/sources.js';
import { updateHeldSource } from '../store/sources/sources.js';
import type { Db } from '../store/store.js';
import { reviewObjects } from '../suppression/withhold.js';
import type { SourceSettings } from './source.js';
import { SourceError } from './source.js';

/** Fewer than this may go unremarked, or a short list would wait for approval every day. */
const LEAST_SHRINKAGE = 10;
/** A feed moves on while an operator decides. */
const APPROVAL_MARGIN = 0.9;
const LONG_WRITE_MS = 20;

/** Another poll, or a change to the source, has taken this one's place. */
export class Displaced extends Error {}

export interface Tally {
  added: number;
  changed: number;
  withdrawn: number;
  /** For review. */
  held: number;
}

export interface PollParts extends Omit<IntakeParts, 'logger'> {
  /** Called after each long transaction, as it is after a POST. */
  readonly afterIntake?: (() => void) | undefined;
}

/** One transaction of a poll. */
export interface Step {
  readonly scope: Scope;
  /** Puts objects through intake: markings, review, guards and suppression. */
  admit(candidates: readonly Candidate[], options?: { trusted: boolean }): Promise<Outcome[]>;
  /** Revokes objects, so that pollers hear of it. What cannot be revoked is deleted, and what waits for review is dropped. */
  end(ids: readonly string[]): Promise<void>;
}

/** One poll's hold on a source's collection. Each step commits whole, with the position, so a crash loses and doubles nothing. */
export class Filling {
  readonly tally: Tally = { added: 0, changed: 0, withdrawn: 0, held: 0 };
  readonly state: SourceState;
  /** Whether this poll has held a shrinkage. */
  isHolding = false;
  #lists: Lists | undefined;
  #tookLong = false;

  constructor(
    readonly parts: PollParts,
    readonly source: StoredSource,
    readonly collection: Collection,
    readonly settings: SourceSettings,
    readonly poll: {
      readonly holder: string;
      /** A person asked for it, so it leaves no check for later. */
      readonly isThorough: boolean;
      readonly signal: AbortSignal | undefined;
    },
  ) {
    this.state = { ...source.state };
  }

  get db(): Db {
    return this.parts.store.read;
  }

  /** Runs `work` on the source's collection, or on the one with this id. `state` is stored with it. */
  async write<Result>(work: (step: Step) => Promise<Result>, id = this.collection.id): Promise<Result> {
    const { store, mappings, clock, batchQuietMs: quietMs } = this.parts;
    await (this.#tookLong ? letOthersWrite() : setImmediate());
    const start = performance.now();
    this.poll.signal?.throwIfAborted();
    const before = { ...this.state };
    try {
      return await store.write(async (tx) => {
        const collection = await findCollection(tx, id);
        if (!collection) throw new SourceError(`The collection ${id} is gone.`);
        const lists = await loadLists(tx, mappings, this.#lists);
        this.#lists = lists;
        const pusher = { id: this.source.id, name: this.source.name, read: false, manage: false, maxTlp: 0 };
        const setting = { tx, collection, pusher, mappings, now: clock.now(), quietMs };
        const result = await inScope(setting, (scope) =>
          work({
            scope,
            admit: (candidates, options) => this.#admit(scope, lists, candidates, options?.trusted ?? false),
            end: (ids) => this.#end(scope, lists, ids),
          }),
        );
        if (!(await updateHeldSource(tx, this.poll.holder, { state: this.state }))) throw new Displaced();
        return result;
      });
    } catch (error) {
      Object.assign(this.state, before);
      throw error;
    } finally {
      this.#tookLong = performance.now() - start > LONG_WRITE_MS;
      if (this.#tookLong) this.parts.afterIntake?.();
    }
  }

  /** Whether `gone` objects may be ended, now that the source lists `listed`. If not, that waits for approval. */
  mayEnd(gone: number, listed: number, served: number): boolean {
    const { approved, held } = this.state;
    const isSharp =
      gone > 0 &&
      (listed === 0 || (gone >= LEAST_SHRINKAGE && listed < served * (1 - this.settings.maxShrink / 100)));
    this.isHolding = isSharp && !(approved !== null && listed >= approved * APPROVAL_MARGIN);
    this.state.held = this.isHolding ? { since: held?.since ?? this.parts.clock.now(), gone, listed } : null;
    return !this.isHolding;
  }

  async #admit(
    scope: Scope,
    lists: Lists,
    candidates: readonly Candidate[],
    trusted: boolean,
  ): Promise<Outcome[]> {
    const outcomes = await admitOrHold(scope, candidates, lists, trusted);
    if (scope.collection.id !== this.collection.id) return outcomes;
    for (const { candidate, fate, isStored, isKnown } of outcomes) {
      const { type, revoked } = candidate.object;
      if (trusted || (!fate.held && !isStored)) continue;
      this.state.changedAt = scope.now;
      if (type !== 'marking-definition')
        this.tally[fate.held ? 'held' : !isKnown ? 'added' : revoked ? 'withdrawn' : 'changed']++;
    }
    return outcomes;
  }

  async #end(scope: Scope, lists: Lists, ids: readonly string[]): Promise<void> {
    const { tx, collection, pusher, mappings, now } = scope;
    if (ids.length === 0) return;
    const waiting = (await waitingBy(tx, 'id', ids)).filter(({ account }) => account === pusher.id);
    await settleHeld(tx, waiting, () => undefined, now);
    const histories = [...(await findVersions(tx, collection.key, ids)).values()].filter(
      (versions) => versions.at(-1)?.owner === pusher.id && !versions.at(-1)?.revoked,
    );
    const unversioned = new Set<string>();
    for await (const versions of readInBatches(
      tx,
      histories.flatMap((all) => all.slice(-1)),
    )) {
      const revocations = versions.flatMap(({ id, json }) => {
        const object: StixObject = JSON.parse(json);
        if (object.modified !== undefined)
          return candidateOf(mappings, JSON.stringify(revocationOf(object, now)));
        unversioned.add(id);
        return [];
      });
      await this.#admit(scope, lists, revocations, false);
    }
    const doomed = histories.flat().flatMap(({ id, dateAdded }) => (unversioned.has(id) ? dateAdded : []));
    await removeVersions(tx, collection.key, doomed, now);
    await reviewObjects(scope, lists.suppressions, [...unversioned]);
    this.tally.withdrawn += unversioned.size;
  }
}

function revocationOf(object: StixObject, now: number): StixObject {
  const modified = formatTimestamp(Math.max(now, timestampMillis(String(object.modified)) + 1));
  return revokedAsOf(
    object.type === 'indicator' ? { ...object, ...revokedIndicator(object, null, now) } : object,
    modified,
  );
}
