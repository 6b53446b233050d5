import { randomUUID } from 'node:crypto';

/** Where a number starts and ends in a body. */
export type Span = readonly [start: number, end: number];

export const SHORTEST_ROUNDED = '1e309'.length;

/** Whether parsing would change the number for a reader with big integers, or turn it into `null`. */
export function isRounded(written: string): boolean {
  if (/^-?[1-9]\d*$/.test(written)) return String(Number(written)) !== written;
  return /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(written) && !Number.isFinite(Number(written));
}

/**
 * Carries numbers that JavaScript would round, such as a 64-bit id in a custom property, through parsing as
 * objects that no sender can have written. A parser in JavaScript, such as lossless-json, takes gigabytes for
 * a body near the limit.
 */
export class NumberGuard {
  readonly #mark = randomUUID().slice(-12);
  readonly #marked = new RegExp(`\\{"${this.#mark}":"([^"]+)"\\}`, 'g');

  /** The body's text, with these numbers disguised. */
  disguise(body: string, spans: readonly Span[]): string {
    let text = '';
    let from = 0;
    for (const [start, end] of spans) {
      text += `${body.slice(from, start)}{"${this.#mark}":"${body.slice(start, end)}"}`;
      from = end;
    }
    return text + body.slice(from);
  }

  /** The JSON of something parsed from that text, with its numbers as written. Undefined if it has none of them. */
  restore(value: unknown): string | undefined {
    const json = JSON.stringify(value);
    return json.includes(this.#mark) ? json.replace(this.#marked, '$1') : undefined;
  }
}
