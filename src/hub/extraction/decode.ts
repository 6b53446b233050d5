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
  // Most lines are ASCII with no backslash, tag or entity.
  if (!/[^\t -%'-;=-[\]-~]|cve/i.test(line)) return line;
  let text = line.includes('\\') ? unescaped(line).replace(BRACKETED_HIVE, '$1') : line;
  if (text.includes('<'))
    // "<b>IP</b><b>1.2.3.4</b>" is two words, and "evil<b>.</b>com" is one.
    text = text.replace(INLINE_TAG, (tag, at: number, whole: string) =>
      tag.startsWith('</') && /^<[^/]/.test(whole.slice(at + tag.length, at + tag.length + 2)) ? '\t' : '',
    );
  if (text.includes('&')) text = decodeHTMLStrict(text);
  if (/[^\t -~]/.test(text))
    text = text
      .replace(TYPESET, (character) => character.normalize('NFKC'))
      .replace(/[\u2010\u2011]/g, '-')
      .replace(/[\u00a0\u2007\u202f]/g, ' ');
  return /cve/i.test(text) ? text.replace(CVE, 'CVE-$1-') : text;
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

/** Both start at the break, which is rare, and look around it. */
const BREAK_IN_HASH =
  /\n[ \t]{0,80}([\da-f]{1,56})(?![\w.[-])(?<=(?<![\w/.=-])([\da-f]{8,63}) ?\r?\n[ \t]{0,80}\1)/gi;
const BREAK_AT_DOT = /(?:\[\.\] ?\r?\n|\r?\n\[\.\]|\[\r?\n\.\]|\[\.\r?\n\])(?=[a-z\d])/g;

/** Joins the values that a narrow column broke. Left apart, the start of a SHA-256 can pass for a SHA-1. */
export function joinWrapped(text: string): string {
  const isWhole = (digits: string): boolean => digits.length === 32 || digits.length === 40;
  let [joined, done] = ['', 0];
  for (const { 0: match, 1: end = '', 2: start = '', index } of text.matchAll(BREAK_IN_HASH)) {
    const from = text.lastIndexOf(start, index - start.length);
    const isOne =
      start.length + end.length === 64
        ? start.length !== 32 || /sha-?256\W*$/i.test(text.slice(Math.max(0, from - 12), from))
        : isWhole(start + end) && !isWhole(start) && !isWhole(end) && end.length >= 4;
    if (!isOne || from < done || !/[a-f]/i.test(start)) continue;
    joined += text.slice(done, from) + start + end;
    done = index + match.length;
  }
  return (joined + text.slice(done)).replace(BREAK_AT_DOT, (match, at: number, whole: string) =>
    /[a-z\d]/.test(whole.charAt(at - 1)) ? '[.]' : match,
  );
}
