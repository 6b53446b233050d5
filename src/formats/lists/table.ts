import { csvLine } from '../csv.js';
import type { ListFormat } from './format.js';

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

export const CSV: ListFormat = {
  mediaType: 'text/csv',
  detailed: true,
  head: () => `${COLUMNS.join(',')}\n`,
  spell: (value) => value,
  line: (_, record) => csvLine(COLUMNS.map((column) => record[column])),
};
