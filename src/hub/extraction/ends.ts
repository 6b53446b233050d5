import { hasFileExtension } from '../../values/lookalikes.js';
import { DEFANGED_DOT } from '../../values/prose.js';
import { classifyWord } from './classify.js';
import { readsAsSentence } from './files.js';

// Where a value ends, and the sentence, markup or row around it goes on.

/** Chinese, Japanese, Korean and Thai put no space around a value. */
export const UNSPACED = String.raw`\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af`;
const SCRIPT_CHANGE = new RegExp(`(?<=[a-z0-9])[${UNSPACED}]`, 'i');

/** Where markup, a quote or the next field of a row ends a URL. `before` is what stands just before it. */
export function endOfLink(match: string, before: string): string {
  const link = match.slice(0, match.search(/\\|\]\(|\||[,;'+(](?=https?:\/\/)|\)\[|$/i));
  const host = link.indexOf('//') + 2;
  const path = host + link.slice(host).search(/[/?#]|$/);
  const query = path + link.slice(path).search(/[?#]|$/);
  const ends = [link.length];
  const endAt = (from: number, to: number, mark: RegExp): void => {
    const at = link.slice(from, to).search(mark);
    if (at >= 0) ends.push(from + at);
  };
  endAt(host, path, /[,;')(]|(?<=.)\[/);
  endAt(path, link.length, before.endsWith("'") ? /'/ : /'[),;.+]/);
  // A comma in a path is the path's own while a slash or a file's extension follows it.
  // So is one in a last pair of like things, as in "/map/12,34".
  const isPair = /\/(?:\d+,\d+|[a-z],[a-z])\W{0,3}$/i.test(link.slice(Math.max(path, query - 40), query));
  if (!isPair) endAt(path, query, /,(?![^,/]{0,200}(?:\/|\.[a-z]{3,4}$))|(?<!\/)\[(?![^\]]{0,64}\][/.]\w)/i);
  // Chinese and Japanese go on without a space, though a file's name may be in either.
  if (!hasFileExtension(link)) endAt(host, link.length, SCRIPT_CHANGE);
  if (/[,;]$/.test(before)) endAt(path, link.length, before.endsWith(',') ? /,/ : /;/);
  for (const { 1: field = '', index } of link.slice(path).matchAll(/[,;](?=([^,;]{4,300}))/g)) {
    const type = classifyWord(field, false)?.type;
    if (!type || type === 'SOFTWARE') continue;
    ends.push(path + index);
    break;
  }
  // What opened around the link closes after it.
  return trimEnd(link.slice(0, Math.min(...ends)), /[+_~]*$/.exec(before)?.[0]);
}

/** "C:\a\b.exe and then x\" ends where the path's folders stop and a sentence goes on. */
export function cutAtSentence(path: string): string {
  let offset = 0;
  for (const segment of path.split('\\')) {
    const space = segment.indexOf(' ');
    if (
      space > 0 &&
      (readsAsSentence(`_${segment}`) || /\.\w{2,4} |\. | HK| %| (?:and|or|to) /.test(segment))
    )
      return path.slice(0, offset + space);
    offset += segment.length + 1;
  }
  return path.replace(/'.{0,3}$|\+{1,2}$/, '');
}

const OPENERS: Readonly<Record<string, string>> = { ')': '(', ']': '[', '}': '{' };
const PUNCTUATION = `.,;:!?'*’。，${DEFANGED_DOT}`;

/** Drops the sentence's punctuation and these `marks`, but keeps a bracket that the value itself opened. */
export function trimEnd(text: string, marks = ''): string {
  let unopened: Map<string, number> | undefined;
  let end = text.length;
  for (; end > 0; end--) {
    const last = text.charAt(end - 1);
    const opener = OPENERS[last];
    if (opener) {
      unopened ??= new Map();
      const excess = unopened.get(last) ?? text.split(last).length - text.split(opener).length;
      if (excess <= 0) break;
      unopened.set(last, excess - 1);
    } else if (!PUNCTUATION.includes(last) && !marks.includes(last)) break;
  }
  return text.slice(0, end);
}
