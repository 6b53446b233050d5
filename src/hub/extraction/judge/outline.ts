import type { Candidate, Line } from '../find.js';

const MARKED_HEADING = /^\s{0,3}(?:#{1,6}|={1,6}) /;
const RULE = /^[\s|:+=~*_-]*$/;
const SEPARATORS = ['|', '\t', ',', ';'];

/** Follows a text line by line, and knows which heading and which column each value stands under. */
export class Outline {
  /** The line above, unless it is blank. */
  previous = '';
  #heading = '';
  #endsAtGap = false;
  #columns: { separator: string; names: string[] } | undefined;
  #cells: { line: Line; ends: number[] } | undefined;

  /** Call before judging a line. `isAfterGap` says that a blank line came first. */
  enter({ isBare }: Line, isAfterGap: boolean): void {
    if (!isAfterGap) return;
    this.previous = '';
    // The bridge appends a report's values after a blank line, and the text's last heading is not theirs.
    if (this.#endsAtGap && isBare) this.#heading = '';
  }

  leave({ text, candidates }: Line): void {
    if (RULE.test(text)) return;
    const hasValues = candidates.some(({ type }) => type !== 'MALWARE' && type !== 'CVE');
    this.previous = hasValues ? '' : text.slice(-200);
    this.#endsAtGap = true;
    if (hasValues || text.length > 1000) return;
    const separator = SEPARATORS.find((each) => text.includes(each));
    const names = separator ? text.split(separator) : [];
    const isRow = this.#columns?.separator === separator && this.#columns?.names.length === names.length;
    if (separator && !(isRow && /\d{2}/.test(text.replace(/sha-?\d+/gi, ''))) && names.every(isShort))
      this.#columns = { separator, names: names.map(plain) };
    else if (
      MARKED_HEADING.test(text) ||
      (isShort(text) && !/^\s*(?:[-*•] |\[?\d)/.test(text)) ||
      /:\s*$/.test(text)
    ) {
      this.#heading = plain(text.slice(-80));
      this.#endsAtGap = !MARKED_HEADING.test(text) && !/:\s*$/.test(text);
      if (MARKED_HEADING.test(text)) this.#columns = undefined;
    } else if (text.length > 120) this.#heading = '';
  }

  /** The name of its column, or else of its section, in lower case. */
  above(line: Line, { start }: Candidate): string {
    if (!this.#columns) return this.#heading;
    const { separator, names } = this.#columns;
    if (this.#cells?.line !== line)
      this.#cells = { line, ends: cellEnds(line.text, separator, names.length) };
    const { ends } = this.#cells;
    return ends.length === names.length ? (names[ends.findIndex((end) => end > start)] ?? '') : this.#heading;
  }
}

const isShort = (text: string): boolean => text.trim().split(/\s+/, 6).length <= 5 && !/[.!?]\s*$/.test(text);

const plain = (text: string): string =>
  text
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim()
    .toLowerCase();

/** It stops one past `most`, which is enough to tell that the line is no row of the table. */
function cellEnds(text: string, separator: string, most: number): number[] {
  const ends: number[] = [];
  let quote = text.indexOf('"');
  for (
    let at = text.indexOf(separator);
    at >= 0 && ends.length < most;
    at = text.indexOf(separator, at + 1)
  ) {
    while (quote >= 0 && quote < at) {
      const closing = text.indexOf('"', quote + 1);
      quote = closing < 0 ? -1 : text.indexOf('"', closing + 1);
      if (closing > at) at = text.indexOf(separator, closing);
    }
    if (at < 0) break;
    ends.push(at);
  }
  ends.push(text.length);
  return ends;
}
