import { recognise } from '../../values/syntaxes.js';
import type { AnyVocabulary } from './cells.js';
import { BLANK, blocksOfRange, kindOf, valuesIn } from './cells.js';
import type { ChosenColumns, Field } from './columns.js';
import { DATE_FIELDS, FIELDS, listHeaders, matchColumns, plainHeader, typedColumns } from './columns.js';
import { readText } from './csv.js';
import type { DateOrder } from './dates.js';
import { inferDateOrder } from './dates.js';
import { hasFooter } from './feed.js';
import { looksLikeJson, readJson } from './json.js';
import type { Layout, Shape } from './layout.js';
import { inferScale } from './scores.js';
import type { Row, Table } from './table.js';
import { FeedError, quote } from './table.js';
import { findShape, isRange } from './text-shape.js';

// Every guess about a feed is made here, once. A doubt refuses the file, and names the option that settles it.

export interface FeedOptions {
  readonly column?: ChosenColumns | undefined;
  /** The highest possible score. */
  readonly scale?: number | undefined;
  readonly dateOrder?: DateOrder | undefined;
  readonly where?: Layout['where'];
  /** Refuses a file that has no column of scores. */
  readonly needsScores?: boolean;
}

const SAMPLE_ROWS = 200;
/** Such a column is about a value, as a link to its page is, though it may look like one. */
const ASIDE = /link|ref|source|src|report|detail|contact|abuse|imphash|ja3|name$|path|file|tags?$/;

export function settleLayout(text: string, vocabulary: AnyVocabulary, options: FeedOptions): Layout {
  const chosen = options.column ?? {};
  const isValue = (cell: string): boolean => valuesIn(vocabulary, cell, '') !== undefined;
  const { shape, table } = shapeOf(text, chosen, isValue);
  const { headers } = table;
  const sample: Row['cells'][] = [];
  let count = 0;
  for (const { cells, fault } of table.rows()) {
    count++;
    if (!fault && sample.push(cells) === SAMPLE_ROWS) break;
  }
  if (count === 0) throw new FeedError('The file holds no indicators.');

  const positions = matchColumns(headers, chosen);
  const lacking = [...Object.values(chosen), ...(options.where?.slice(0, 1) ?? [])].find(
    (choice) => matchColumns(headers, { value: choice }).value.length === 0,
  );
  if (lacking !== undefined)
    throw new FeedError(`The file has no column ${quote(lacking)}. ${listHeaders(headers)}`);
  const isOpen = chosen.value === undefined && shape.syntax !== 'list';
  const range = isOpen ? rangeIn(headers, sample) : undefined;
  if (isOpen) positions.value = range ?? valueColumns(shape, headers, positions, sample, isValue);

  if (options.needsScores && positions.score.length === 0)
    throw new FeedError(
      `No column is known to hold the scores. ${listHeaders(headers)} Name one with --column score=HEADER, or score every row with --severity.`,
    );

  const columns = Object.fromEntries(
    FIELDS.flatMap((field) =>
      positions[field].length > 0 ? [[field, positions[field].map((at) => headers[at] ?? '')]] : [],
    ),
  );
  const cellsOf = (fields: readonly Field[]): string[] => {
    const wanted = fields.flatMap((field) => positions[field]);
    const cells = new Set<string>();
    for (const row of wanted.length > 0 ? table.rows() : [])
      for (const at of row.fault ? [] : wanted) cells.add(row.cells[at] ?? '');
    return [...cells];
  };
  const scores = (): string[] => {
    const [at] = positions.score;
    return at === undefined
      ? []
      : Array.from(table.rows(), (row) => (row.fault ? '' : (row.cells[at] ?? '')));
  };
  const values = sample.flatMap((cells) => positions.value.map((at) => cells[at] ?? ''));
  return {
    shape,
    columns,
    isRange: range !== undefined,
    namesAreDomains: areDomains(vocabulary, values),
    where: options.where,
    scale: options.scale ?? inferScale(columns.score?.[0] ?? '', scores()),
    dateOrder: options.dateOrder ?? inferDateOrder(cellsOf(DATE_FIELDS)),
    hasFooter: hasFooter(text),
  };
}

function shapeOf(
  text: string,
  chosen: ChosenColumns,
  isValue: (cell: string) => boolean,
): { shape: Shape; table: Table } {
  if (looksLikeJson(text)) {
    const table = readJson(text, isValue);
    return { shape: { syntax: 'json', paths: table.paths }, table };
  }
  const { shape, headers } = findShape(text, chosen, isValue);
  return { shape, table: readText(text, shape, headers) };
}

function rangeIn(headers: readonly string[], sample: readonly Row['cells'][]): number[] | undefined {
  const isNamed = (at: number, words: RegExp): boolean => words.test(plainHeader(headers[at] ?? ''));
  const at = headers.findIndex(
    (_, index) =>
      isRange(sample, index) ||
      (isNamed(index, /start|first|from|begin/) &&
        isNamed(index + 1, /end|last|to/) &&
        sample.some((cells) => blocksOfRange(cells[index] ?? '', cells[index + 1] ?? '').length > 0)),
  );
  return at < 0 ? undefined : [at, at + 1];
}

/** A header is believed only as far as the cells beneath it bear it out. */
function valueColumns(
  shape: Shape,
  headers: readonly string[],
  positions: Record<Field, number[]>,
  sample: readonly Row['cells'][],
  isValue: (cell: string) => boolean,
): number[] {
  const filled = (at: number): string[] =>
    sample.map((cells) => cells[at] ?? '').filter((cell) => !BLANK.test(cell));
  const typed = typedColumns(headers);
  const holdsAny = (at: number): boolean => filled(at).some(isValue);
  const isTyped = positions.type.length > 0;
  const named = [positions.value, typed, positions.cve].find(
    (some) => some.some(holdsAny) || (isTyped && some.length > 0),
  );
  const columns = named ?? positions.value;
  if (columns.length === 0)
    throw new FeedError(
      `No column is known to hold the values. ${listHeaders(headers)} Name one with --column value=HEADER.`,
    );
  const isBare = shape.syntax === 'delimited' && shape.bare !== undefined;
  if (!isBare && !columns.every((at) => typed.includes(at))) return columns;
  const claimed = Object.values(positions).flat();
  const isMostly = (test: (cells: Row['cells']) => unknown): boolean =>
    sample.filter(test).length > sample.length / 2;
  const rival = headers.findIndex((header, at) =>
    columns.includes(at)
      ? // Beside an address, a host name is often just its reverse look-up.
        plainHeader(header) === 'hostname' &&
        sample.some(
          (cells) =>
            kindOf(cells[at] ?? '') &&
            columns.some((other) => other !== at && kindOf(cells[other] ?? '') === 'address'),
        )
      : !claimed.includes(at) &&
        !ASIDE.test(plainHeader(header)) &&
        isMostly((cells) => kindOf(cells[at] ?? '')),
  );
  if (rival < 0)
    return columns.filter((at) => holdsAny(at) || filled(at).length === 0 || !columns.some(holdsAny));
  const [ours, theirs] = [columns.find((at) => at !== rival) ?? 0, rival].map((at) =>
    quote(isBare ? String(at + 1) : (headers[at] ?? '')),
  );
  throw new FeedError(
    `The columns ${ours} and ${theirs} both hold values, and one may only describe the other. Name those to read with --column value=${isBare ? 'NUMBER' : 'HEADER'}, or several with value=A+B.`,
  );
}

function areDomains(vocabulary: AnyVocabulary, cells: readonly string[]): boolean {
  // Only a reader that knows file names is ever in doubt.
  if (vocabulary.read('update.zip', '')?.type === vocabulary.read('update.zip', 'domain')?.type) return false;
  const isPlainHost = (cell: string): boolean =>
    kindOf(cell) !== undefined && vocabulary.read(cell, '')?.type === vocabulary.read(cell, 'domain')?.type;
  const hosts = cells.filter((cell) => kindOf(cell) !== 'hash' && isPlainHost(cell));
  return hosts.length > cells.filter((cell) => recognise(cell).syntax === 'domain' && !kindOf(cell)).length;
}
