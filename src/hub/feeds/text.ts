import { decodeText } from '../../formats/text.js';
import { badRequest } from '../errors.js';

const BINARY_FORMATS: readonly (readonly [magic: string, advice: string])[] = [
  ['504b0304', 'a workbook or a ZIP archive. Save the sheet as CSV, or unpack the archive'],
  ['d0cf11e0', 'an Excel workbook. Save the sheet as CSV'],
  ['1f8b', 'compressed with gzip. Unpack it first'],
  ['25504446', 'a PDF. Give CSV or JSON'],
];

/** A file's text with plain line ends, from any encoding that editors and spreadsheets save in. */
export function textOf(bytes: Buffer): string {
  const start = bytes.toString('hex', 0, 4);
  const binary = BINARY_FORMATS.find(([magic]) => start.startsWith(magic));
  if (binary) throw badRequest(`The file is ${binary[1]}.`);
  const text = decodeText(bytes);
  if (text.includes('\0')) throw badRequest('The file is not text. Give CSV or JSON, saved as UTF-8.');
  // Files that were joined keep a byte order mark in the middle, and old exports end with Ctrl-Z.
  const plain = text
    .replaceAll('\ufeff', '')
    .replaceAll('\x1a', '')
    .replace(/(?<!\r)\r+\n?/g, '\n');
  // Text copied from a ticket or a chat brings its code fence along.
  return plain.replace(/^```\w{0,10}$/gm, '');
}
