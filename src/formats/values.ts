import { stringify } from 'csv-stringify/sync';

/** Scripts read these by position: add new ones at the end. */
const COLUMNS = [
  'value',
  'type',
  'status',
  'confidence',
  'tlp',
  'valid_from',
  'valid_until',
  'labels',
  'name',
  'id',
  'modified',
] as const;

export type ValueRecord = Readonly<Record<(typeof COLUMNS)[number], unknown>> & { readonly value: string };

/** A file with a line for each value. A value is always one line. */
export interface ValueFormat {
  readonly header: string;
  line(record: ValueRecord): string;
}

export const VALUE_FORMATS = {
  csv: {
    header: `${COLUMNS.join(',')}\n`,
    line: (record) => stringify([COLUMNS.map((column) => cellOf(record[column]))], { escape_formulas: true }),
  },
  list: { header: '', line: ({ value }) => `${value}\n` },
} satisfies Record<string, ValueFormat>;

/**
 * One line, so that `cut` and a firewall's own reader cannot take the rest of a name for a value. Where the list
 * separator is `;` a spreadsheet starts a cell there too, so a formula after one is escaped as well.
 */
function cellOf(content: unknown): string {
  return String(content ?? '')
    .replace(/[\p{Cc}\u2028\u2029]+/gu, ' ')
    .trim()
    .replace(/;(?=[ "]{0,8}[=+@-])/g, ";'");
}
