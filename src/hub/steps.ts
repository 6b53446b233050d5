import { setImmediate as nextTurn } from 'node:timers/promises';

// The hub answers every user on one thread, and the built-in hub shares it with the bridge's intake.
// Work that can be long is therefore done in steps, and others get the thread in between.

const STEP_MS = 10;
/** How many rows one transaction writes. */
const STEP_WEIGHT = 200;

/** Gives up the thread whenever a loop has held it for a step. */
export class Pace {
  #since = performance.now();

  async yieldIfDue(): Promise<void> {
    if (performance.now() - this.#since < STEP_MS) return;
    await nextTurn();
    this.#since = performance.now();
  }
}

export async function forEachInSteps<T>(items: Iterable<T>, each: (item: T) => void): Promise<void> {
  const pace = new Pace();
  for (const item of items) {
    await pace.yieldIfDue();
    each(item);
  }
}

export async function flatMapInSteps<T, R>(items: Iterable<T>, each: (item: T) => R[]): Promise<R[]> {
  const results: R[] = [];
  await forEachInSteps(items, (item) => {
    for (const result of each(item)) results.push(result);
  });
  return results;
}

/** What it costs to store an item, in rows. Long text counts too, since each of its trigrams is indexed. */
export const weightOfValue = ({ value }: { value: string }): number => 1 + Math.floor(value.length / 256);

/** Cuts items into batches that are each a step's worth of writing. */
export function* batchesOf<T>(items: readonly T[], weigh: (item: T) => number): Generator<T[]> {
  let batch: T[] = [];
  let weight = 0;
  for (const item of items) {
    batch.push(item);
    weight += weigh(item);
    if (weight < STEP_WEIGHT) continue;
    yield batch;
    [batch, weight] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** How many rows a query may examine in one step. A filter's cost for a row is not known until it has run. */
export class Stride {
  readonly #pace = new Pace();
  #rows = 64;

  async take<Result>(query: (rows: number) => Result): Promise<Result> {
    await this.#pace.yieldIfDue();
    const started = performance.now();
    const result = query(this.#rows);
    const isQuick = performance.now() - started < STEP_MS;
    this.#rows = isQuick ? Math.min(this.#rows * 4, 2048) : Math.max(this.#rows >> 1, 64);
    return result;
  }
}
