import { decodeHTMLStrict } from 'entities/decode';
import { REGISTRY_HIVE } from './files.js';

// The first stage, for one line: what a format did to the text is undone.

const INLINE_TAG = /<\/?(?:b|i|u|em|strong|span|font|mark|wbr)(?: [^<>]{0,300})?\/?>/gi;
const BRACKETED_HIVE = new RegExp(String.raw`[<[{%](${REGISTRY_HIVE})[>\]}%](?=\\)`, 'gi');
/** Ligatures from a PDF, and the full-width forms of what a value is made of. */
const TYPESET = /[\ufb00-\ufb06\uff0e\uff0f\uff10-\uff19\uff20-\uff3b\uff3d\uff41-\uff5a]/g;
const CVE = /\bCVE[\p{Pd}\u2212 _:]{0,2}(\d{4})[\p{Pd}\u2212 _](?=\d{4})/giu;
const ESCAPE = /\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))/g;
/** In a string, each of these would have twice the backslashes. */
const PLAIN_PATH = /(?:\b[A-Z]:|%|\bHK\w{1,24}|\s\.{1,2})\\(?!\\)|(?:^|[\s"'])\\\\[\w.@[\]-]{1,253}\\(?!\\)/i;

export function decodeLine(line: string): string {
  const plain = line.includes('\\') ? unescaped(line) : line;
  return (plain.includes('&') ? decodeHTMLStrict(plain) : plain)
    .replace(BRACKETED_HIVE, '$1')
    .replace(INLINE_TAG, (tag, at: number, text: string) => {
      // "<b>IP</b><b>1.2.3.4</b>" is two words, and "evil<b>.</b>com" is one.
      return tag.startsWith('</') && /^<[^/]/.test(text.slice(at + tag.length, at + tag.length + 2))
        ? '\t'
        : '';
    })
    .replace(TYPESET, (character) => character.normalize('NFKC'))
    .replace(/[\u2010\u2011]/g, '-')
    .replace(/[\u00a0\u2007\u202f]/g, ' ')
    .replace(CVE, 'CVE-$1-');
}

/** A line of JSON or source code. Every backslash in it must be an escape, since "\temp" may also be a folder. */
function unescaped(line: string): string {
  if (!/["']|\\r\\n|\\n\\n|\\nh[tx]{2}p/.test(line) || PLAIN_PATH.test(line)) return line;
  let isValid = true;
  const text = line.replace(ESCAPE, (_, long?: string, short?: string, character = '') => {
    if (long ?? short) return String.fromCharCode(Number.parseInt(long ?? short ?? '', 16));
    isValid &&= /["'/\\nrt]/.test(character);
    return /[nrt]/.test(character) ? '\t' : character;
  });
  return isValid ? text : line;
}

const WRAPPED_HASH = /(?<![\w/.=-])([\da-f]{8,63}) ?\r?\n[ \t]{0,80}([\da-f]{1,56})(?![\w.[-])/gi;
const WRAPPED_AT_DOT = /(?<=[a-z\d])(\[\.\] ?\r?\n|\r?\n\[\.\]|\[\r?\n\.\]|\[\.\r?\n\])(?=[a-z\d])/g;

/** Joins the values that a narrow column broke. Left apart, the start of a SHA-256 can pass for a SHA-1. */
export function joinWrapped(text: string): string {
  let joined = '';
  let done = 0;
  const hashes = new RegExp(WRAPPED_HASH);
  for (let match = hashes.exec(text); match; match = hashes.exec(text)) {
    const [whole, start = '', end = ''] = match;
    const length = start.length + end.length;
    const isWhole = (part: string): boolean => [32, 40].includes(part.length);
    const label = text.slice(Math.max(0, match.index - 12), match.index);
    const isOne =
      length === 64
        ? start.length !== 32 || /sha-?256\W*$/i.test(label)
        : isWhole(start + end) && !isWhole(start) && !isWhole(end);
    // The second half may be the first half of the next.
    if (!isOne || !/[a-f]/i.test(start)) hashes.lastIndex = match.index + start.length;
    else {
      joined += text.slice(done, match.index) + start + end;
      done = match.index + whole.length;
    }
  }
  return (joined + text.slice(done)).replace(WRAPPED_AT_DOT, '[.]');
}
