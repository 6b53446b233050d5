import { decodeText } from '../text.js';
import { FeedError } from './table.js';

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
  if (binary) throw new FeedError(`The file is ${binary[1]}.`);
  const text = decodeText(bytes);
  if (text.includes('\0')) throw new FeedError('The file is not text. Give CSV or JSON, saved as UTF-8.');
  // The links of a login page or an error page must not become indicators.
  if (/^\s*<(?:[!?]|[a-z][a-z\d]*[\s/>])/i.test(text.slice(0, 2000)))
    throw new FeedError('The file is a web page or XML, and no list of indicators.');
  // Files that were joined keep a byte order mark in the middle, and old exports end with Ctrl-Z.
  const plain = text
    .replaceAll('\ufeff', '')
    .replaceAll('\x1a', '')
    .replace(/(?<!\r)\r+\n?/g, '\n');
  // Text copied from a ticket or a chat brings its code fence along.
  return plain.replace(/^```\w{0,10}$/gm, '');
}
