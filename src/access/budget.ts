/** A transfer has stalled when it has not moved for this long. */
export const STALL_MS = 5000;
const REVIEW_EVERY_MS = 250;

/** One request, as a budget sees it. */
export interface Transfer {
  readonly caller: string;
  /** When it last moved, by `performance.now()`. Undefined while it waits for the server and not for its client. */
  readonly movedAt: number | undefined;
  /** Ends its connection. */
  cut(): void;
}

export interface Limits {
  /** Bytes for one caller, and for all. */
  readonly each: number;
  readonly total: number;
}

interface Wish {
  readonly bytes: number;
  answer(granted: boolean): void;
}

/**
 * Shares out memory. A request waits for its bytes while those that hold them are moving. If the caller's own have
 * all stalled it is refused, and if others' have, they are cut.
 */
export class Budget {
  readonly #held = new Map<Transfer, number>();
  readonly #heldBy = new Map<string, number>();
  /** Callers in the order of their turns, each with its requests in order of arrival. */
  readonly #waiting = new Map<string, Map<Transfer, Wish>>();
  #used = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(readonly limits: Limits) {}

  /** Resolves to false when it is refused, or released while it waits. */
  claim(transfer: Transfer, bytes: number): Promise<boolean> {
    return new Promise((answer) => {
      const wishes = this.#waiting.get(transfer.caller) ?? new Map<Transfer, Wish>();
      wishes.set(transfer, { bytes: Math.min(bytes, this.limits.each), answer });
      this.#waiting.set(transfer.caller, wishes);
      this.#review();
    });
  }

  /** Notes what a transfer turned out to hold. It counts for one share at most, so that no caller fills the total. */
  resize(transfer: Transfer, bytes: number): void {
    this.#book(transfer, Math.min(bytes, this.limits.each));
    this.#review();
  }

  release(transfer: Transfer): void {
    this.#answer(transfer, false);
    this.resize(transfer, 0);
  }

  #book(transfer: Transfer, bytes: number): void {
    const change = bytes - (this.#held.get(transfer) ?? 0);
    const own = (this.#heldBy.get(transfer.caller) ?? 0) + change;
    this.#used += change;
    if (bytes > 0) this.#held.set(transfer, bytes);
    else this.#held.delete(transfer);
    if (own > 0) this.#heldBy.set(transfer.caller, own);
    else this.#heldBy.delete(transfer.caller);
  }

  #answer(transfer: Transfer, granted: boolean): void {
    const wishes = this.#waiting.get(transfer.caller);
    const wish = wishes?.get(transfer);
    if (!wishes || !wish) return;
    wishes.delete(transfer);
    if (granted) this.#book(transfer, wish.bytes);
    if (granted || wishes.size === 0) this.#waiting.delete(transfer.caller);
    // Set anew after a grant, which sends the caller to the back.
    if (wishes.size > 0) this.#waiting.set(transfer.caller, wishes);
    wish.answer(granted);
  }

  /** Half of the total is kept for callers that hold nothing, so that a few busy ones cannot take it all. */
  #fits(caller: string, bytes: number): boolean {
    const { each, total } = this.limits;
    const own = this.#heldBy.get(caller);
    if (own === undefined) return this.#used + bytes <= total;
    return own + bytes <= each && this.#used + bytes <= total / 2;
  }

  #grant(): void {
    for (const [caller, wishes] of this.#waiting) {
      const [first] = wishes;
      if (first && this.#fits(caller, first[1].bytes)) this.#answer(first[0], true);
    }
  }

  #review(): void {
    this.#grant();
    if (this.#waiting.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#clearStalled();
      this.#review();
    }, REVIEW_EVERY_MS).unref();
  }

  #clearStalled(): void {
    const since = performance.now() - STALL_MS;
    const stalled: Transfer[] = [];
    const moving = new Set<string>();
    for (const transfer of this.#held.keys()) {
      if (transfer.movedAt !== undefined && transfer.movedAt < since) stalled.push(transfer);
      else moving.add(transfer.caller);
    }
    for (const [caller, wishes] of this.#waiting) {
      if (!this.#heldBy.has(caller) || moving.has(caller)) continue;
      for (const transfer of wishes.keys()) this.#answer(transfer, false);
    }
    for (const transfer of stalled) {
      if ([...this.#waiting.keys()].every((caller) => this.#heldBy.has(caller))) return;
      this.#book(transfer, 0);
      transfer.cut();
      this.#grant();
    }
  }
}
