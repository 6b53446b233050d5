import { CsvError, parse } from 'csv-parse/sync';
import { entryOfLine, kindOf } from './cells.js';
import { plainHeader } from './columns.js';
import type { Shape } from './layout.js';
import type { Row, Table } from './table.js';
import { FeedError, quote } from './table.js';

/** Titles, licences and comments above the header take at most this many lines. */
export const LONGEST_PREAMBLE = 200;
export const COMMENT = /^\s*(?:#(?:fields\t)?|\/\/|;(?:\s|$)|! )/;
const STATED_COUNT = /^# *(?:END (\d+) entries|Number of entries: (\d+))\s*$/im;

export type TextShape = Exclude<Shape, { syntax: 'json' }>;

/** Delimited text or a plain list, of a shape that is known. `needed` are the headers of its values. */
export function readText(text: string, shape: TextShape, needed: readonly string[]): Table {
  const lines = text.split('\n', shape.syntax === 'list' ? 2 * LONGEST_PREAMBLE : undefined);
  const [, ended, numbered] = STATED_COUNT.exec(`${text.slice(0, 2000)}\n${text.slice(-2000)}`) ?? [];
  const statedCount = (ended ?? numbered) === undefined ? undefined : Number(ended ?? numbered);
  const bare = shape.syntax === 'list' ? [shape.header] : shape.bare;
  const delimiter = shape.syntax === 'list' ? '\0' : shape.delimiter;
  const { headers, skip } = bare
    ? { headers: bare, skip: afterTitles(lines, shape.titles, delimiter) }
    : headerIn(lines, delimiter, needed);
  if (shape.syntax === 'list')
    return { headers, statedCount, rows: () => entriesOf(text, skip, shape.header) };
  const heading = headers.map(plainHeader).join();
  return {
    headers,
    statedCount,
    *rows(): Iterable<Row> {
      for (const row of recordsOf(lines, skip, delimiter)) {
        const { cells, number } = row;
        // Exports that were joined repeat their header.
        if (!cells.some(Boolean) || repeats(cells, headers, heading)) continue;
        if (cells.length > headers.length && cells.slice(headers.length).some(Boolean))
          yield {
            ...row,
            fault: `it has more cells than the ${headers.length} columns; is a pair of quotes missing?`,
          };
        else yield number === lines.length && cells.length < headers.length ? { ...row, isShort: true } : row;
      }
    },
  };
}

export const isRecord = (line: string): boolean => /[^\s,;|]/.test(line) && !COMMENT.test(line);

function afterTitles(lines: readonly string[], titles: number, delimiter: string): number {
  let skip = 0;
  for (let left = titles; left > 0 && skip < lines.length; skip++) {
    const line = lines[skip] ?? '';
    if (!isRecord(line)) continue;
    // A later copy may have lost its title, and must not lose a value for that.
    if (!isTitle(line, delimiter)) break;
    left--;
  }
  return skip;
}

/** Prose, or a word. A line that looks like a mistyped value is none, so it is rejected aloud. */
export function isTitle(line: string, delimiter: string): boolean {
  const cells = cellsOf(entryOfLine(line.slice(0, 1000)), delimiter) ?? [];
  return !cells.some((cell) => /^\S*[.:]\S+$|^[\da-f]{20,}$/i.test(cell) || cell.split(' ').every(kindOf));
}

function headerIn(
  lines: readonly string[],
  delimiter: string,
  needed: readonly string[],
): { headers: string[]; skip: number } {
  let best: { headers: string[]; skip: number; known: number } | undefined;
  const wanted = needed.map(plainHeader);
  for (const [index, line] of lines.slice(0, LONGEST_PREAMBLE).entries()) {
    const headers = cellsOf(line.replace(COMMENT, ''), delimiter) ?? [];
    const known = headers.filter((header) => wanted.includes(plainHeader(header))).length;
    if (known > (best?.known ?? 0)) best = { headers, skip: index + 1, known };
  }
  if (!best) throw new FeedError(`The file has lost its header, with the column ${quote(needed[0] ?? '')}.`);
  return best;
}

/** The text is not split, since a million lines would take more memory than it does. */
function* entriesOf(text: string, skip: number, header: string): Iterable<Row> {
  for (let [number, start] = [1, 0]; start < text.length; number++) {
    const end = text.indexOf('\n', start) + 1 || text.length + 1;
    const line = text.slice(start, end - 1);
    const entry = number > skip && isRecord(line) ? entryOfLine(line) : '';
    if (entry !== '' && entry !== header) yield { number, cells: [entry] };
    start = end;
  }
}

function repeats(cells: Row['cells'], headers: readonly string[], heading: string): boolean {
  return cells.at(-1) === headers.at(-1) && cells.map((cell) => plainHeader(cell ?? '')).join() === heading;
}

function split(text: string, delimiter: string): string[][] {
  const options = {
    delimiter,
    record_delimiter: '\n',
    relax_column_count: true,
    relax_quotes: true,
    ltrim: true,
  };
  return parse(text, options).map((cells) => cells.map((cell) => cell.trim()));
}

export function cellsOf(line: string, delimiter: string): string[] | undefined {
  if (!line.includes('"')) return line.split(delimiter).map((cell) => cell.trim());
  // Making a parser takes far longer than a line does, and most feeds that quote at all quote every cell.
  const pieces = line.split('"');
  const isBetween = (piece: string, at: number): boolean =>
    at % 2 === 1 || piece.replaceAll(' ', '') === (at === 0 || at === pieces.length - 1 ? '' : delimiter);
  if (pieces.length % 2 === 1 && pieces.every(isBetween))
    return pieces.filter((_, at) => at % 2 === 1).map((cell) => cell.trim());
  try {
    return split(line, delimiter)[0];
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return undefined;
  }
}

/** A quoted cell may run over this many lines. Beyond it, the quote is taken to be a mistake. */
const LONGEST_RECORD = 200;

/** Record by record, so that a stray quote spoils one row and not the rest of the file. */
function* recordsOf(lines: readonly string[], skip: number, delimiter: string): Iterable<Row> {
  for (let start = skip; start < lines.length; start++) {
    const line = lines[start] ?? '';
    if (COMMENT.test(line) && !line.startsWith(delimiter)) continue;
    const number = start + 1;
    const cells = cellsOf(line, delimiter);
    const more = cells ? 0 : linesToClosingQuote(lines.slice(start + 1, start + LONGEST_RECORD), delimiter);
    const whole = more > 0 ? cellsOf(lines.slice(start, start + more + 1).join('\n'), delimiter) : cells;
    yield whole ? { number, cells: whole } : { number, cells: [line], fault: 'a quote is never closed' };
    if (whole) start += more;
  }
}

/** How many further lines an open quote takes in; none when the next quote does not end a cell. */
function linesToClosingQuote(lines: readonly string[], delimiter: string): number {
  for (const [index, line] of lines.entries()) {
    const [, ...after] = line.replaceAll('""', '').split('"');
    if (after.length === 0) continue;
    const next = (after[0] ?? '').replace(/^ +/, '');
    if (!next.startsWith(delimiter) && (next !== '' || after.length > 1)) return 0;
    // An even number of quotes closes this cell and opens another.
    if (after.length % 2 === 1) return index + 1;
  }
  return 0;
}
