import { csvLine } from './csv.js';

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
    line: (record) => csvLine(COLUMNS.map((column) => record[column])),
  },
  list: { header: '', line: ({ value }) => `${value}\n` },
} satisfies Record<string, ValueFormat>;
