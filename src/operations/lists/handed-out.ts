// A resolver wants a later serial, and Zeek and MISP keep whatever is merely absent. So the database records what such
// a list has held, in parts, and every replica tells the same story.

import { randomUUID } from 'node:crypto';
import { DAY } from '../../clock/duration.js';
import { UserError } from '../../errors/user-error.js';
import type { Run } from '../../ledger/roster/active.js';
import { bySize } from '../../store/ledger/allowance.js';
import { nextTurn } from '../../store/ledger/turns.js';
import {
  countHandedLists,
  findHandedList,
  findHandedParts,
  readPartColumns,
  saveHandedList,
  saveHandedParts,
} from '../../store/lists/handed.js';
import type { PartRow } from '../../store/schema/lists.js';
import type { Context } from '../operation.js';

/** For how long a consumer may be away, and still be told what has gone. */
export const REMEMBERED_FOR = 60 * DAY;
const MOST_FOR_AN_ACCOUNT = 100;
const ITEMS_AT_ONCE = 4000;

/** A part as it is now. */
export interface CurrentPart {
  /** Differs whenever its head or its items do. */
  readonly digest: string;
  readonly size: number;
  /** Asked only if it has changed. */
  read(): { head: PartHead; items: ReadonlyMap<string, readonly string[]> };
}

export interface PartHead {
  readonly tags?: readonly string[];
  readonly formerTags?: readonly string[];
  readonly [field: string]: unknown;
}

/** A stored format. Its time is that of its last change, in seconds. */
export type HandedItem = readonly [
  name: string,
  time: number,
  tags?: readonly string[],
  formerTags?: readonly string[],
];

/** Brings the record of a list up to date, and resolves to its revision. */
export async function handOut(
  { store, clock }: Pick<Context, 'store' | 'clock'>,
  { list, account }: { list: string; account: string },
  parts: ReadonlyMap<string, CurrentPart>,
): Promise<string> {
  const now = clock.now();
  let known = await findHandedList(store.read, list);
  if (!known && (await countHandedLists(store.read, account)) >= MOST_FOR_AN_ACCOUNT)
    throw new UserError(
      `This account has begun ${MOST_FOR_AN_ACCOUNT} zones, Zeek files and feeds, which is the limit. Each limit and min-confidence makes another.`,
      'forbidden',
    );
  const digests = new Map(
    (await readPartColumns(store.read, list, ['digest'])).map(({ part, digest }) => [part, digest]),
  );
  const digestOf = (name: string): string => parts.get(name)?.digest ?? '';
  const changed = [...new Set([...parts.keys(), ...digests.keys()])].filter(
    (name) => digests.get(name) !== digestOf(name),
  );
  if (known && changed.length === 0 && now - known.used_at < DAY) return known.revision;

  const batches = [
    ...bySize(
      changed.map((name) => ({ name, size: 20 + (parts.get(name)?.size ?? ITEMS_AT_ONCE / 4) })),
      ITEMS_AT_ONCE,
    ),
  ];
  for (const batch of batches.length > 0 ? batches : [[]]) {
    await nextTurn();
    known = await store.write(async (tx) => {
      const names = batch.map(({ name }) => name);
      const stored = await findHandedParts(tx, list, names);
      // Another replica may have done it meanwhile.
      const rows = names.flatMap((part) =>
        stored.get(part)?.digest === digestOf(part)
          ? []
          : { list, part, ...merged(stored.get(part), parts.get(part), now) },
      );
      await saveHandedParts(tx, rows);
      const before = await findHandedList(tx, list);
      const revision = before && rows.length === 0 ? before.revision : randomUUID();
      const after = { list, account: before?.account ?? account, revision, used_at: now };
      await saveHandedList(tx, after);
      return after;
    });
  }
  return known?.revision ?? '';
}

function merged(
  before: PartRow | undefined,
  current: CurrentPart | undefined,
  now: number,
): Omit<PartRow, 'list' | 'part'> {
  const time = Math.max(Math.floor(now / 1000), (before?.changed_at ?? 0) + 1);
  const byName = (json = '[]'): Map<string, HandedItem> =>
    new Map((JSON.parse(json) as HandedItem[]).map((item) => [item[0], item]));
  const [held, gone] = [byName(before?.held), byName(before?.gone)];
  const oldHead: PartHead = JSON.parse(before?.head ?? '{}');
  const { head, items } = current?.read() ?? { head: oldHead, items: new Map<string, string[]>() };

  const kept = [...items].map(([name, tags]): HandedItem => {
    const old = held.get(name) ?? gone.get(name);
    const isSame = held.delete(name) && String(old?.[2] ?? '') === String(tags);
    gone.delete(name);
    if (old && isSame) return old;
    return tags.length > 0 ? [name, time, tags, formerOf(tags, old?.[2], old?.[3])] : [name, time];
  });
  const left = [...gone.values()].filter(([, at]) => at * 1000 > now - REMEMBERED_FOR);
  for (const [name, , ...tags] of held.values()) left.push([name, time, ...tags]);
  return {
    digest: current?.digest ?? '',
    changed_at: time,
    head: JSON.stringify({
      ...head,
      formerTags: formerOf(head.tags ?? [], oldHead.tags, oldHead.formerTags),
    }),
    held: JSON.stringify(kept),
    gone: JSON.stringify(left),
  };
}

function formerOf(
  tags: readonly string[],
  last: readonly string[] = [],
  earlier: readonly string[] = [],
): string[] {
  return [...new Set([...last, ...earlier])].filter((tag) => !tags.includes(tag)).slice(0, 100);
}

/** The rows of a roster that make up a part. Its digest comes from their numbers, with no text made. */
export class PartRows {
  readonly #runs: Run[] = [];
  readonly #rows: number[] = [];

  add(run: Run, row: number): void {
    this.#runs.push(run);
    this.#rows.push(row);
  }

  get size(): number {
    return this.#rows.length;
  }

  get digest(): string {
    let [low, high] = [0, 0];
    this.forEach(({ segment, confidence }, row) => {
      const traits = ((confidence ?? 101) * 8 + (segment.ranks[row] ?? 0)) * 2 + 1;
      const print = segment.keyPrints[row] ?? 0;
      low = (low + Math.imul(print | 0, traits)) | 0;
      high = (high + Math.imul((print / 2 ** 21) | 1, (segment.dates[row] ?? 0) | 0)) | 0;
    });
    return `${this.size} ${low} ${high}`;
  }

  forEach(visit: (run: Run, row: number) => void): void {
    for (let at = 0; at < this.#rows.length; at++) visit(this.#runs[at] as Run, this.#rows[at] ?? 0);
  }

  map<Result>(change: (run: Run, row: number) => Result): Result[] {
    return this.#runs.map((run, at) => change(run, this.#rows[at] ?? 0));
  }

  /** In so many parts, by as many of a key's bits, from the one given. */
  async split(count: number, fromBit: number): Promise<PartRows[]> {
    const parts = Array.from({ length: count }, () => new PartRows());
    for (let at = 0; at < this.#rows.length; at++) {
      const [run, row] = [this.#runs[at] as Run, this.#rows[at] ?? 0];
      parts[((run.segment.keyPrints[row] ?? 0) >>> fromBit) % count]?.add(run, row);
      if (at % 30_000 === 0) await nextTurn();
    }
    return parts;
  }
}
