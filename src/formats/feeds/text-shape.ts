import { blocksOfRange, entryOfLine, kindOf, LOOKALIKE } from './cells.js';
import type { ChosenColumns } from './columns.js';
import { matchColumns } from './columns.js';
import type { TextShape } from './csv.js';
import { COMMENT, cellsOf, isRecord, isTitle, LONGEST_PREAMBLE } from './csv.js';
import { isScore } from './scores.js';
import type { Row } from './table.js';
import { FeedError } from './table.js';

// Finds out how a text is laid out: its delimiter, its header, or that it is a plain list.

const DELIMITERS = [',', ';', '\t', '|'];

type IsValue = (cell: string) => boolean;

/** One way to split one line. */
interface Split {
  readonly delimiter: string;
  readonly cells: readonly string[];
}

export interface Found {
  readonly shape: TextShape;
  readonly headers: readonly string[];
}

/** The header is the line that names the most known columns, among those above the first record. */
export function findShape(text: string, chosen: ChosenColumns, isValue: IsValue): Found {
  const lines = text.split('\n', 10 * LONGEST_PREAMBLE);
  let best: (Split & { known: number; index: number }) | undefined;
  let above: Split | undefined;
  for (const [index, line] of lines.slice(0, LONGEST_PREAMBLE).entries()) {
    const splits = DELIMITERS.map((delimiter) => ({
      delimiter,
      cells: cellsOf(line.replace(COMMENT, ''), delimiter) ?? [],
    })).sort((a, b) => b.cells.length - a.cells.length);
    const isEntry = isRecord(line) && (entryOfLine(line) === '' || isValue(entryOfLine(line)));
    const record = isRecord(line)
      ? (splits.find(({ cells }) => cells.some(isValue)) ?? (isEntry ? splits[0] : undefined))
      : undefined;
    for (const split of splits) {
      const columns = matchColumns(split.cells, chosen);
      const known = columns.value.length > 0 ? Object.values(columns).flat().length : 0;
      const isHeader = known > 0 && !columns.value.some((at) => isValue(split.cells[at] ?? ''));
      if (isHeader && (!record || known > 1) && known > (best?.known ?? 0)) best = { ...split, known, index };
    }
    if (record && best?.index !== index) {
      const next = lines.slice(index + 1).find((each) => each.trim() !== '') ?? '';
      // A title may hold a file name or an address. A record is followed by more of its kind, or by nothing.
      const mayBeTitle =
        !best && next !== '' && !COMMENT.test(next) && !cellsOf(next, record.delimiter)?.some(isValue);
      if (mayBeTitle && holdsHeader(lines.slice(index + 1, LONGEST_PREAMBLE), chosen)) continue;
      // A banner may have one word on a line, such as "# Domains", above records with several cells.
      if (best && (best.cells.length > 1 || !COMMENT.test(lines[best.index] ?? '')))
        return withHeader(best, lines, index);
      const fits = above?.delimiter === record.delimiter && above.cells.length === record.cells.length;
      return fits && above && above.cells.length > 1
        ? withHeader(above, lines, index)
        : withoutHeader(lines, index, record, chosen, isValue);
    }
    // A header in a comment may be all that tells these values from files' hashes.
    if (isRecord(line) || splits[0]?.cells.some((cell) => LOOKALIKE.test(cell))) above = splits[0];
  }
  if (best) return withHeader(best, lines, best.index + 1);
  throw new FeedError('The file holds no indicators, and no header such as "value,severity".');
}

function holdsHeader(lines: readonly string[], chosen: ChosenColumns): boolean {
  return lines.some((line) =>
    DELIMITERS.some((delimiter) => matchColumns(cellsOf(line, delimiter) ?? [], chosen).value.length > 0),
  );
}

const titlesAbove = (lines: readonly string[], start: number, delimiter: string): number =>
  lines.slice(0, start).filter((line) => isRecord(line) && isTitle(line, delimiter)).length;

function withHeader({ delimiter, cells }: Split, lines: readonly string[], start: number): Found {
  const [header = ''] = cells;
  const shape: TextShape =
    cells.length > 1
      ? { syntax: 'delimited', delimiter, titles: 0 }
      : { syntax: 'list', header, titles: titlesAbove(lines, start, '\0') };
  return { shape, headers: cells };
}

/** With no header, a column goes by its number, or by what it plainly holds unless the operator gave its number. */
function withoutHeader(
  lines: readonly string[],
  start: number,
  { delimiter, cells: first }: Split,
  chosen: ChosenColumns,
  isValue: IsValue,
): Found {
  const header = (at: number, holds?: string): string => {
    const number = String(at + 1);
    return holds && !Object.values(chosen).some((choice) => choice.split('+').includes(number))
      ? holds
      : number;
  };
  const records = lines.slice(start, start + LONGEST_PREAMBLE).filter(isRecord);
  const sample = records.map((line) => cellsOf(line, delimiter) ?? []);
  const value = first.findIndex(isValue);
  const scores = first.flatMap((cell, at) =>
    at > value && cell !== '' && sample.every((cells) => isScore(cells[at] ?? '')) ? [at] : [],
  );
  const score = scores.length === 1 ? scores[0] : undefined;
  const entries = records.map(entryOfLine);
  const isAlike = (cells: readonly string[]): boolean =>
    cells
      .filter(Boolean)
      .every((cell) => kindOf(cell) !== undefined && kindOf(cell) === kindOf(cells[0] ?? ''));
  const isList =
    first.length === 1 ||
    // A list of URLs has commas in some of its lines.
    (sample.some((cells) => cells.length === 1) && isValue(entries[0] ?? '')) ||
    (score === undefined &&
      entries[0] !== records[0]?.trim() &&
      (entries[0] === '' || isValue(entries[0] ?? ''))) ||
    (sample.every(isAlike) && !isRange(sample, 0) && chosen.value === undefined);
  if (isList && (chosen.value ?? '1') === '1') {
    const only = header(0, 'value');
    return {
      shape: { syntax: 'list', header: only, titles: titlesAbove(lines, start, '\0') },
      headers: [only],
    };
  }
  const named = chosen.value === undefined ? value : -1;
  const bare = first.map((_, at) => header(at, at === named ? 'value' : at === score ? 'score' : undefined));
  return {
    shape: { syntax: 'delimited', delimiter, bare, titles: titlesAbove(lines, start, delimiter) },
    headers: bare,
  };
}

/** Whether this column and the next are the ends of one CIDR block in every row. */
export function isRange(sample: readonly Row['cells'][], at: number): boolean {
  const blocks = sample.map((cells) => blocksOfRange(cells[at] ?? '', cells[at + 1] ?? ''));
  return (
    blocks.every((each) => each.length === 1) && blocks.some(([block]) => /\/(?:[12]?\d)$/.test(block ?? ''))
  );
}
