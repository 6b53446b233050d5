/** How much text is read before other work gets the thread. */
export const STEP = 16_384;

export interface Piece {
  readonly text: string;
  readonly start: number;
  readonly isWholeLine: boolean;
  /** Whether a blank line comes before it. */
  readonly isAfterGap: boolean;
}

/** The text's lines, but for the blank ones. A long one comes in parts, cut where a value is least likely to be. */
export function* piecesOf(text: string): Generator<Piece> {
  let [from, blanks] = [0, 0];
  // It looks for the breaks, since a pattern that matches the line itself runs out of stack on one of megabytes.
  for (const { index: to, 0: breaks } of text.matchAll(/[\r\n\f\u2028\u2029]{1,1024}|$/g)) {
    let start = from;
    while (to - start > STEP) {
      const half = start + STEP / 2;
      const tail = text.slice(half, start + STEP);
      const gap = ['. ', ' ', '\t', '"', ',', ';', '|', '<', '，', '。']
        .map((mark) => tail.lastIndexOf(mark))
        .find((at) => at >= 0);
      const end = half + (gap ?? tail.length - 1) + 1;
      yield { text: text.slice(start, end), start, isWholeLine: false, isAfterGap: false };
      start = end;
    }
    const last = text.slice(start, to);
    if (last.trim() !== '') {
      yield { text: last, start, isWholeLine: start === from, isAfterGap: blanks > 1 };
      blanks = 0;
    }
    blanks += breaks === '\r\n' ? 1 : breaks.length;
    from = to + breaks.length;
  }
}
