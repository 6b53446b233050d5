import { stringify } from 'csv-stringify/sync';

export function csvLine(cells: readonly unknown[]): string {
  return stringify([cells.map(cellOf)], { escape_formulas: true });
}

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
