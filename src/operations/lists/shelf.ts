import pLimit from 'p-limit';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import type { Roster } from '../../ledger/roster/roster.js';
import { LONGEST_REST, loadRoster } from '../../ledger/roster/roster.js';
import type { Collection } from '../../store/collections.js';
import { findCollection } from '../../store/collections.js';
import { findHandedList } from '../../store/lists/handed.js';
import type { Context } from '../operation.js';
import type { RenderedFeed } from './misp.js';
import { renderFeed } from './misp.js';
import type { Made, Order, RenderedList } from './render.js';
import { renderList } from './render.js';
import type { ListRequest } from './request.js';
import { nameOfList, requireFormat } from './request.js';

const MOST_BYTES = 192 * 2 ** 20;
const MOST_KEPT = 2000;
const BYTES_FOR_A_ROW = 80;

export interface Shelf {
  /** Each holds all that was committed before the call. `account` is who asks, and has been authorised. */
  list(collection: Collection, request: ListRequest, account: string): Promise<RenderedList>;
  feed(collection: Collection, request: ListRequest, account: string): Promise<RenderedFeed>;
}

/** Something that is kept in memory, and brought up to date for those who ask. */
class Slot<Value> {
  value: Value | undefined;
  bytes = 0;
  usedAt = 0;
  #running: Promise<unknown> = Promise.resolve();
  #queued: Promise<Value> | undefined;

  /** All who ask while one update runs share the next, which begins after they have asked. */
  update(work: (known: Value | undefined) => Promise<Value>): Promise<Value> {
    this.#queued ??= this.#running.then(async () => {
      this.#running = this.#queued?.catch(() => undefined) ?? this.#running;
      this.#queued = undefined;
      this.value = await work(this.value);
      return this.value;
    });
    return this.#queued;
  }
}

/** Keeps rosters and what was made from them, so that an unchanged list costs a few small queries. */
export function createShelf(parts: Pick<Context, 'store' | 'clock'>): Shelf {
  const { store, clock } = parts;
  /** The least recently used first. */
  const slots = new Map<string, Slot<unknown>>();
  /** One account's many different lists wait for each other, and not other accounts' for them. */
  const queues = new Map<string, ReturnType<typeof pLimit>>();

  function slotOf<Value>(name: string): Slot<Value> {
    const slot = slots.get(name) ?? new Slot();
    slots.delete(name);
    slots.set(name, Object.assign(slot, { usedAt: clock.now() }));
    return slot as Slot<Value>;
  }

  /** Lists go before rosters, which take ten times as long to make. */
  function tidy(inUse: readonly Slot<unknown>[]): void {
    let bytes = [...slots.values()].reduce((sum, slot) => sum + slot.bytes, 0);
    for (const isRoster of [false, true]) {
      for (const [name, slot] of slots) {
        const isFull = bytes > MOST_BYTES * (isRoster ? 2 : 1) || slots.size > MOST_KEPT;
        if (name.includes(' ') === isRoster || inUse.includes(slot)) continue;
        if (!isFull && clock.now() - slot.usedAt < LONGEST_REST) break;
        slots.delete(name);
        bytes -= slot.bytes;
      }
    }
  }

  async function current<Result extends Made>(
    { id }: Collection,
    request: ListRequest,
    account: string,
    render: (order: Order, earlier: Result | undefined) => Promise<Result>,
  ): Promise<Result> {
    const name = nameOfList({ id }, request);
    const rosters = slotOf<Roster>(id);
    const slot = slotOf<{ made: Result; serial: number; madeAt: number }>(name);
    const updateRoster = (): Promise<Roster> =>
      rosters.update(async (known) => {
        const collection = await findCollection(store.read, id);
        if (!collection) throw new UserError('There is no such collection.', 'not-found');
        const roster = await loadRoster(
          store.read,
          await keptMappings(store.read),
          collection,
          clock.now(),
          known,
        );
        if (roster !== known)
          rosters.bytes = BYTES_FOR_A_ROW * roster.segments.reduce((sum, { size }) => sum + size, 0);
        return roster;
      });
    async function isRight(
      { made, serial, madeAt }: NonNullable<typeof slot.value>,
      roster: Roster,
      now: number,
    ): Promise<boolean> {
      if (serial < roster.serial || clock.now() < madeAt || now >= made.changesAt) return false;
      return (
        made.revision === undefined || made.revision === (await findHandedList(store.read, name))?.revision
      );
    }

    const askedAt = clock.now();
    const roster = await updateRoster();
    if (slot.value && (await isRight(slot.value, roster, askedAt))) return slot.value.made;
    const queue = queues.get(account) ?? pLimit(1);
    queues.set(account, queue);
    return queue(async () => {
      // What was made while this request waited is as good.
      if (slot.value && (await isRight(slot.value, roster, askedAt))) return slot.value.made;
      const { made } = await slot.update(async (earlier) => {
        const [latest, madeAt] = [rosters.value ?? roster, clock.now()];
        if (earlier && (await isRight(earlier, latest, madeAt))) return earlier;
        const made = await render({ ...parts, roster: latest, request, account }, earlier?.made);
        slot.bytes = made.bytes;
        tidy([slot, rosters]);
        return { made, serial: latest.serial, madeAt };
      });
      return made;
    });
  }

  return {
    list(collection, request, account): Promise<RenderedList> {
      const format = requireFormat(request);
      return current(collection, request, account, (order, earlier) => renderList(order, format, earlier));
    },
    feed: (collection, request, account) => current(collection, request, account, renderFeed),
  };
}
