import type { ChosenColumns } from '../formats/feeds/columns.js';
import { clip, counted } from '../formats/words.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { SourceClient } from './client.js';
import type { Filling } from './filling.js';
import type { SourceSettings } from './source.js';

/** How a source reads, for a person to check. */
export interface Preview {
  /** In sentences: what was settled, and what was set aside. */
  readonly notes: readonly string[];
  /** How many of each type it holds, as far as it was read. */
  readonly counts: Readonly<Record<string, number>>;
  /** The first few. */
  readonly values: readonly { readonly type: string; readonly value: string }[];
  readonly columns?: ChosenColumns;
  readonly rejected: number;
}

export interface Surroundings {
  readonly settings: SourceSettings;
  readonly client: SourceClient;
  readonly mappings: Mappings;
  readonly now: number;
}

/** What a poll found, once all of it is stored. */
export interface Polled {
  /** Where the next resumes. */
  readonly position: unknown;
  /** Whether the source was seen to list all that is still served, which renews a snapshot. */
  readonly isConfirmed: boolean;
  /** Undefined when nothing was read, so that the last ones stand. */
  readonly notes?: readonly string[];
}

/** One way to read a source. Each throws `SourceError` at a bad reply, and ends nothing on the strength of it. */
export interface Kind {
  /** Makes every guess, once, with a person there to see it. `settled` is stored, and given to each poll. */
  settle(surroundings: Surroundings): Promise<{ settled: unknown; preview: Preview }>;
  poll(surroundings: Surroundings, settled: unknown, filling: Filling): Promise<Polled>;
  /** Ends all that it has stored. */
  end(filling: Filling): Promise<void>;
}

const PREVIEWED = 20;

export function previewOf(
  values: Iterable<{ type: string; value: string }>,
): Pick<Preview, 'counts' | 'values'> {
  const counts = new Map<string, number>();
  const first: { type: string; value: string }[] = [];
  for (const { type, value } of values) {
    counts.set(type, (counts.get(type) ?? 0) + 1);
    if (first.length < PREVIEWED) first.push({ type, value });
  }
  return { counts: Object.fromEntries(counts), values: first };
}

/** Counts what a poll sets aside, and keeps the first few reasons. */
export class Rejections {
  count = 0;
  readonly #first: string[] = [];

  add(place: string, reason: string): void {
    if (++this.count <= 5) this.#first.push(`${clip(place, 120)}: ${clip(reason, 300)}`);
  }

  /** Nothing when there are none. */
  describe(noun: string): string[] {
    return this.count === 0 ? [] : [`${counted(this.count, noun)} set aside: ${this.#first.join('; ')}`];
  }
}
