import iconv from 'iconv-lite';
import { chardet } from 'jschardet';

/** What editors, spreadsheets and PowerShell save in. Among all encodings, a short file is often taken for another. */
const ENCODINGS = ['utf-8', 'utf-16', 'utf-16-le', 'utf-16-be', 'cp1252'];

/** The text of a file that a person saved, without its byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  const { encoding } = chardet.detect(bytes, { includeEncodings: ENCODINGS, maxBytes: bytes.length + 1 });
  return iconv.decode(bytes, encoding ?? 'utf-8');
}
