import { CsvError, parse } from 'csv-parse/sync';
import { badRequest } from '../errors.js';
import { classify } from '../extraction/classify.js';
import { type ChosenColumns, matchColumns, plainHeader } from './columns.js';
import { isScore } from './scores.js';
import type { Row, Table } from './table.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** Titles, licences and comments above the header take at most this many lines. */
const LONGEST_PREAMBLE = 200;
const COMMENT = /^\s*(?:#|\/\/|;\s)/;

interface Layout {
  readonly delimiter: string;
  readonly headers: readonly string[];
  /** How many lines come before the first record. */
  readonly skip: number;
}

/** Delimited text, with or without a header, or a plain list of values. */
export function readCsv(text: string, chosen: ChosenColumns): Table {
  const lines = text.split('\n');
  const { delimiter, headers, skip } = layoutOf(lines.slice(0, LONGEST_PREAMBLE), chosen);
  const heading = headers.map(plainHeader).join();
  const rows = recordsOf(lines, skip, delimiter)
    // Exports that were joined repeat their header.
    .filter(({ cells }) => cells.some(Boolean) && !repeats(cells, headers, heading))
    .map((row) =>
      row.cells.slice(headers.length).some(Boolean)
        ? {
            ...row,
            fault: `it has more cells than the ${headers.length} columns; is a pair of quotes missing?`,
          }
        : row,
    );
  return { headers, rows };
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

function cellsOf(line: string, delimiter: string): string[] | undefined {
  if (!line.includes('"')) return line.split(delimiter).map((cell) => cell.trim());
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
function recordsOf(lines: readonly string[], skip: number, delimiter: string): Row[] {
  const rows: Row[] = [];
  for (let start = skip; start < lines.length; start++) {
    const line = lines[start] ?? '';
    if (COMMENT.test(line) && !line.startsWith(delimiter)) continue;
    const place = `line ${start + 1}`;
    const cells = cellsOf(line, delimiter);
    const more = cells ? 0 : linesToClosingQuote(lines.slice(start + 1, start + LONGEST_RECORD), delimiter);
    const whole = more > 0 ? cellsOf(lines.slice(start, start + more + 1).join('\n'), delimiter) : cells;
    rows.push(whole ? { place, cells: whole } : { place, cells: [line], fault: 'a quote is never closed' });
    if (whole) start += more;
  }
  return rows;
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

/** The line that names the most known columns, among those above the first record. */
function layoutOf(lines: readonly string[], chosen: ChosenColumns): Layout {
  let best: (Layout & { known: number }) | undefined;
  let above: Layout | undefined;
  for (const [index, line] of lines.entries()) {
    const readings = DELIMITERS.map((delimiter) => ({
      delimiter,
      headers: cellsOf(line.replace(COMMENT, ''), delimiter) ?? [],
      skip: index + 1,
    })).sort((a, b) => b.headers.length - a.headers.length);
    const record = COMMENT.test(line) ? undefined : readings.find(({ headers }) => headers.some(isValue));
    for (const reading of readings) {
      const columns = matchColumns(reading.headers, chosen);
      const known = columns.value.length > 0 ? Object.values(columns).flat().length : 0;
      const isHeader = known > 0 && !columns.value.some((at) => isValue(reading.headers[at] ?? ''));
      if (isHeader && (!record || known > 1) && known > (best?.known ?? 0)) best = { ...reading, known };
    }
    if (record && best?.skip !== index + 1) {
      const next = lines.slice(index + 1).find((each) => each.trim() !== '') ?? '';
      // A title may hold a file name or an address. A record is followed by more of its kind, or by nothing.
      const isTitle =
        !best && next !== '' && !COMMENT.test(next) && !cellsOf(next, record.delimiter)?.some(isValue);
      if (isTitle && holdsHeader(lines.slice(index + 1), chosen)) continue;
      const fits = above?.delimiter === record.delimiter && above.headers.length === record.headers.length;
      if (best) return best.headers.length > 1 ? best : { ...best, delimiter: '\0' };
      return fits && above && above.headers.length > 1 ? above : bareLayout(lines, index, record, chosen);
    }
    if (line.trim() !== '' && !COMMENT.test(line)) above = readings[0];
  }
  if (best) return best;
  throw badRequest('The file holds no indicators, and no header such as "value,severity".');
}

function holdsHeader(lines: readonly string[], chosen: ChosenColumns): boolean {
  return lines.some((line) =>
    DELIMITERS.some((delimiter) => matchColumns(cellsOf(line, delimiter) ?? [], chosen).value.length > 0),
  );
}

const isValue = (cell: string): boolean => classify(cell) !== undefined;

/** With no header, a column goes by its number, or by what it plainly holds unless the operator gave its number. */
function bareLayout(
  lines: readonly string[],
  skip: number,
  { delimiter, headers: first }: Layout,
  chosen: ChosenColumns,
): Layout {
  const header = (at: number, holds?: string): string => {
    const number = String(at + 1);
    return holds && !Object.values(chosen).includes(number) ? holds : number;
  };
  const records = lines.slice(skip).filter((line) => line.trim() !== '' && !COMMENT.test(line));
  const sample = records.map((line) => cellsOf(line, delimiter) ?? []);
  // A list of URLs has commas in some of its lines.
  if (sample.some((cells) => cells.length === 1) && isValue(records[0] ?? '')) {
    return { delimiter: '\0', headers: [header(0, 'value')], skip };
  }
  const value = first.findIndex(isValue);
  const scores = first.flatMap((cell, at) =>
    at > value && cell !== '' && sample.every((cells) => isScore(cells[at] ?? '')) ? [at] : [],
  );
  const score = scores.length === 1 ? scores[0] : undefined;
  const headers = first.map((_, at) =>
    header(at, at === value ? 'value' : at === score ? 'score' : undefined),
  );
  return { delimiter, headers, skip };
}
