import type { Vocabulary } from './cells.js';
import { BLANK, kindOf, valuesIn } from './cells.js';
import type { Field } from './columns.js';
import { DATE_FIELDS, FIELDS, listHeaders, plainHeader } from './columns.js';
import { readText } from './csv.js';
import { timeOf } from './dates.js';
import { looksLikeJson, readJson } from './json.js';
import type { Layout } from './layout.js';
import { severityOf } from './scores.js';
import type { Row } from './table.js';
import { FeedError, quote } from './table.js';

/** What a row says of its values. Times are epoch milliseconds. */
export interface Remarks {
  /** An index into `SEVERITY_WORDS`. */
  readonly severity?: number | undefined;
  readonly score?: { readonly name: string; readonly value: string } | undefined;
  readonly description?: string | undefined;
  readonly malware: readonly string[];
  readonly actors: readonly string[];
  readonly cves: readonly string[];
  readonly firstSeen?: number | undefined;
  readonly lastSeen?: number | undefined;
  readonly validFrom?: number | undefined;
  readonly validUntil?: number | undefined;
}

/** One row. A rejected one keeps the values that could be read, since the feed may still stand by them. */
export interface FeedRow<Value> {
  readonly number: number;
  /** None for a row that the feed itself, or `where`, leaves out. */
  readonly values: readonly Value[];
  readonly remarks: Remarks;
  readonly rejection?: string;
  readonly isShort?: boolean | undefined;
}

export interface Feed<Value> {
  readonly rows: Iterable<FeedRow<Value>>;
  readonly statedCount: number | undefined;
  /** Where a person finds a row: "line 7" or "entry 7". */
  placeOf(row: FeedRow<Value>): string;
}

const NO_REMARKS: Remarks = { malware: [], actors: [], cves: [] };
const NO = /^(?:0|false|no|n)$/i;
/** Without these, rows would be read as something that they are not. */
const VITAL: readonly Field[] = ['value', 'score', 'to-ids'];

export const hasFooter = (text: string): boolean => /^# *END\b/m.test(text.slice(-300));

/** Reads a feed by a layout, and guesses nothing. A bad row is rejected alone. Throws `FeedError` where the layout no longer fits. */
export function readFeed<Value extends { readonly type: string }>(
  text: string,
  vocabulary: Vocabulary<Value>,
  layout: Layout,
): Feed<Value> {
  const { shape, columns, where } = layout;
  if (looksLikeJson(text) !== (shape.syntax === 'json'))
    throw new FeedError(
      shape.syntax === 'json' ? 'The file is not JSON.' : 'The file is JSON, and no list or CSV.',
    );
  const table =
    shape.syntax === 'json'
      ? readJson(text, (cell) => valuesIn(vocabulary, cell, '') !== undefined, shape.paths)
      : readText(text, shape, Object.values(columns).flat());
  const { headers } = table;
  const find = (header: string): number =>
    headers.includes(header)
      ? headers.indexOf(header)
      : headers.map(plainHeader).indexOf(plainHeader(header));
  const positions = Object.fromEntries(
    FIELDS.map((field) => [field, (columns[field] ?? []).map(find)]),
  ) as Record<Field, number[]>;
  // JSON has no header, so a member that no record happens to have is not known to be gone.
  const vital =
    shape.syntax === 'json' ? (positions.value.some((at) => at >= 0) ? [] : ['value' as const]) : VITAL;
  const gone = [...vital.flatMap((field) => columns[field] ?? []), ...(where?.slice(0, 1) ?? [])].find(
    (header) => find(header) < 0,
  );
  if (gone !== undefined)
    throw new FeedError(
      `The file has lost its column ${quote(gone)}. ${headers.length > 0 ? listHeaders(headers) : 'It has no records.'}`,
    );

  const cellOf = ({ cells }: Row, field: Field): string => cells[positions[field][0] ?? -1] ?? '';
  const whereAt = where ? find(where[0]) : -1;
  const isLeftOut = (row: Row): boolean =>
    (positions['to-ids'].length > 0 && NO.test(cellOf(row, 'to-ids'))) ||
    (where !== undefined && row.cells[whereAt]?.toLowerCase() !== where[1].toLowerCase());
  const isPlain = Object.keys(columns).every((field) => field === 'value' || field === 'type');
  const isTyped = positions.type.length > 0;
  const typeNames = positions.value.map((at) => (headers[at] === 'value' ? '' : (headers[at] ?? '')));

  function read(row: Row): FeedRow<Value> {
    const { number, cells, fault, isShort } = row;
    const values: Value[] = [];
    let rejection = fault;
    if (!fault && isLeftOut(row)) return { number, values, remarks: NO_REMARKS, isShort };
    const texts = positions.value.map((at) => cells[at] ?? '');
    for (const [index, cell] of (fault ? [] : layout.isRange ? [texts.join('-')] : texts).entries()) {
      if (BLANK.test(cell)) continue;
      const stated = isTyped ? cellOf(row, 'type') : '';
      const isDomain = layout.namesAreDomains && !stated && /[a-z]$/i.test(cell) && kindOf(cell) === 'domain';
      const found = valuesIn(vocabulary, cell, isDomain ? 'domain' : stated || (typeNames[index] ?? ''));
      if (found) for (const value of found) values.push(value);
      else rejection ??= `${quote(cell)} is not an indicator`;
    }
    if (values.length === 0) rejection ??= 'it has no value';
    if (rejection !== undefined) return { number, values, remarks: NO_REMARKS, rejection, isShort };
    try {
      return {
        number,
        values,
        remarks: isPlain ? NO_REMARKS : remarksOf((field) => cellOf(row, field), layout),
        isShort,
      };
    } catch (error) {
      if (!(error instanceof FeedError)) throw error;
      return { number, values, remarks: NO_REMARKS, rejection: error.message, isShort };
    }
  }

  return {
    rows: (function* (): Iterable<FeedRow<Value>> {
      for (const row of table.rows()) yield read(row);
    })(),
    statedCount: table.statedCount,
    placeOf: ({ number }) => `${shape.syntax === 'json' ? 'entry' : 'line'} ${number}`,
  };
}

function remarksOf(cellOf: (field: Field) => string, { columns, scale, dateOrder }: Layout): Remarks {
  const name = columns.score?.[0]?.replace(/\.value$/, '') ?? '';
  const written = cellOf('score');
  const stated = severityOf(written, scale);
  // No confidence that a value is malicious is not a finding that it is benign.
  const isUnscored = stated === 0 && /\d/.test(written) && plainHeader(name).includes('confidence');
  const [firstSeen, lastSeen, validFrom, validUntil] = DATE_FIELDS.map((field) =>
    timeOf(cellOf(field), dateOrder),
  );
  return {
    severity: isUnscored ? undefined : stated,
    score: stated === undefined ? undefined : { name, value: written },
    description: cellOf('description').slice(0, 10_000) || undefined,
    malware: namesIn(cellOf('malware')),
    actors: namesIn(cellOf('actor')),
    cves: namesIn(cellOf('cve')),
    ...{ firstSeen, lastSeen, validFrom, validUntil },
  };
}

function namesIn(cell: string): string[] {
  const names = cell.split(/[,;|]/, 50).map((name) => name.trim().slice(0, 500));
  return names.filter((name) => !BLANK.test(name));
}
