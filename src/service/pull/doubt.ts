import type { Doubts } from '../../store/facts/facts.js';

/**
 * Weighs one reply against what was known. What a reply adds counts at once. What it leaves out is kept until
 * a second reply, at least `spacing` later, leaves it out too: one odd reply must revoke or unmark nothing.
 */
export class Doubter {
  readonly #doubts: Map<string, number>;
  readonly #now: number;
  readonly #spacing: number;

  constructor(doubts: Doubts | undefined, now: number, spacing: number) {
    this.#doubts = new Map(Object.entries(doubts ?? {}));
    this.#now = now;
    this.#spacing = spacing;
  }

  /** `fresh`, and those of `known` whose absence is not confirmed yet. */
  merge<T>(kind: string, known: readonly T[], fresh: readonly T[], nameOf: (item: T) => string): T[] {
    if (known.length === 0 && this.#doubts.size === 0) return [...fresh];
    const present = new Set(fresh.map(nameOf));
    const missed = known.filter((item) => !present.has(nameOf(item)));
    const kept = this.#weigh(kind, missed.map(nameOf));
    return [...fresh, ...missed.filter((item) => kept.has(nameOf(item)))];
  }

  /** Whether something that this reply says was also said by one long enough ago, and by all between. */
  confirms(kind: string, said: boolean): boolean {
    return this.#weigh(kind, said ? [''] : []).size === 0 && said;
  }

  /** When the first doubt, of one kind or any, can be settled. */
  dueAt(kind = ''): number | undefined {
    let first: number | undefined;
    for (const [name, since] of this.#doubts)
      if (name.startsWith(kind)) first = Math.min(first ?? since, since);
    return first === undefined ? undefined : first + this.#spacing;
  }

  get doubts(): Doubts | undefined {
    return this.#doubts.size > 0 ? Object.fromEntries(this.#doubts) : undefined;
  }

  /** Replaces the doubts of a kind, and returns the names that are still in doubt. */
  #weigh(kind: string, names: readonly string[]): Set<string> {
    const since = names.map((name) => Math.min(this.#doubts.get(`${kind}:${name}`) ?? this.#now, this.#now));
    for (const name of this.#doubts.keys()) if (name.startsWith(`${kind}:`)) this.#doubts.delete(name);
    const open = new Set<string>();
    names.forEach((name, at) => {
      const first = since[at] ?? this.#now;
      if (this.#now - first >= this.#spacing) return;
      this.#doubts.set(`${kind}:${name}`, first);
      open.add(name);
    });
    return open;
  }
}
