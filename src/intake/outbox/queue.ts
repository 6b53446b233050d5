import { randomUUID } from 'node:crypto';
import { SECOND } from '../../clock/duration.js';
import { MAX_VALUES } from '../../mapping/drafts/parts.js';
import { trackingIdOf } from '../../mapping/drafts/report.js';
import type { Collection } from '../../store/collections.js';
import {
  addItem,
  findItems,
  findTracked,
  type NewItem,
  type OutboxItem,
  openBatches,
  ownerName,
  reviseItems,
} from '../../store/outbox/outbox.js';
import type { Purpose, Wait } from '../../store/statuses/statuses.js';
import type { Db } from '../../store/store.js';
import { DEFAULT_QUIET_MS, type Pusher } from '../requests.js';

/** A stream that never pauses is sent this often. It is under the minute that the OASIS client waits. */
const LONGEST_GATHERING_MS = 45 * SECOND;

/** What a transaction may change in an item that it touches, beside its revision and when it is due. */
const CHANGEABLE = [
  'queued_at',
  'room',
  'tlp_rank',
  'subject',
  'reach',
  'erase',
  'edit',
  'republished',
] as const;

interface Setting {
  readonly tx: Db;
  readonly collection: Collection;
  readonly pusher: Pusher;
  readonly now: number;
  readonly quietMs: number | undefined;
}

/** One transaction's view of the outbox. Items are changed in memory, and each is written once. */
export class Queue {
  readonly #setting: Setting;
  readonly #items = new Map<number, OutboxItem>();
  readonly #asLoaded = new Map<OutboxItem, OutboxItem>();
  readonly #touched = new Set<OutboxItem>();
  readonly #urgent = new Set<OutboxItem>();
  readonly #batches = new Map<string, OutboxItem[]>();

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  async load(keys: Iterable<number>): Promise<void> {
    const missing = [...new Set(keys)].filter((key) => !this.#items.has(key));
    for (const item of (await findItems(this.#setting.tx, missing)).values()) this.#keep(item);
  }

  /** Those of these items that have been loaded. */
  get(keys: readonly number[] = []): OutboxItem[] {
    return keys.flatMap((key) => this.#items.get(key) ?? []);
  }

  async find(owner: string, uuid: string): Promise<OutboxItem | undefined> {
    const item = await findTracked(this.#setting.tx, this.#trackingId(owner, uuid));
    return item && this.#keep(item);
  }

  async add(kind: NewItem['kind'], owner: string, uuid: string): Promise<OutboxItem> {
    const { tx, collection, pusher, now } = this.#setting;
    const name = owner === pusher.id ? undefined : await ownerName(tx, owner);
    const item = await addItem(tx, {
      tracking_id: this.#trackingId(owner, uuid),
      collection: collection.key,
      owner,
      owner_name: name ?? pusher.name,
      kind,
      created_at: now,
    });
    return this.#keep(item);
  }

  /** Without UPDATE, the bridge gets one try at each upstream report. */
  canRewrite(item: OutboxItem): boolean {
    return item.sealed === 0 || this.#setting.collection.upstream.update;
  }

  /** Notes that what the item should say has changed. It is sent once no more has come for the quiet time. */
  touch(item: OutboxItem, purpose: Purpose = 'send'): Wait {
    if (!this.#touched.has(item)) {
      this.#touched.add(item);
      item.revision++;
      item.queued_at ??= this.#setting.now;
    }
    return { outbox: item.key, revision: item.revision, purpose };
  }

  /** Like `touch`, where nothing more is expected. */
  hurry(item: OutboxItem): Wait {
    this.#urgent.add(item);
    return this.touch(item);
  }

  /** Makes room for values of this weight in the account's open batch for the marking. */
  async gather(owner: string, rank: number | null, weight: number): Promise<Wait> {
    const { tx, collection } = this.#setting;
    let batches = this.#batches.get(owner);
    if (!batches) {
      batches = (await openBatches(tx, collection.key, owner)).map((item) => this.#keep(item));
      this.#batches.set(owner, batches);
    }
    let batch = batches.findLast((item) => item.room > 0 && item.tlp_rank === rank);
    if (!batch) {
      batch = Object.assign(await this.add('batch', owner, randomUUID()), {
        tlp_rank: rank,
        room: MAX_VALUES,
      });
      batches.push(batch);
    }
    batch.room = Math.max(batch.room - weight, 0);
    return batch.room === 0 ? this.hurry(batch) : this.touch(batch);
  }

  /** Items that change alike share a statement: one indicator can be a member of any number of reports. */
  async flush(): Promise<void> {
    const { tx, collection, now, quietMs = DEFAULT_QUIET_MS } = this.#setting;
    const keysByChange = new Map<string, number[]>();
    for (const item of this.#touched) {
      const latest = (item.queued_at ?? now) + Math.max(LONGEST_GATHERING_MS, quietMs);
      const wanted = this.#urgent.has(item) ? now : Math.min(now + quietMs, latest);
      const isBackingOff = item.attempts > 0 && item.due_at !== null;
      item.republished ||= Number(collection.settings.contributions === 'republish');
      const changed = CHANGEABLE.filter((name) => item[name] !== this.#asLoaded.get(item)?.[name]);
      const change = JSON.stringify({
        ...Object.fromEntries(changed.map((name) => [name, item[name]])),
        ...(!isBackingOff && { due_at: wanted }),
      });
      const keys = keysByChange.get(change) ?? [];
      keys.push(item.key);
      keysByChange.set(change, keys);
    }
    for (const [change, keys] of keysByChange) await reviseItems(tx, keys, JSON.parse(change));
  }

  #keep(item: OutboxItem): OutboxItem {
    const known = this.#items.get(item.key);
    if (known) return known;
    this.#items.set(item.key, item);
    this.#asLoaded.set(item, { ...item });
    return item;
  }

  #trackingId(owner: string, uuid: string): string {
    const { enclaveId, id } = this.#setting.collection;
    return trackingIdOf(enclaveId ?? id, owner, uuid);
  }
}
