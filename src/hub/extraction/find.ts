import { hasFileExtension } from '../../values/lookalikes.js';
import { DEFANGED_DOT, refangProse, restoreDots } from '../../values/prose.js';
import { address } from './addresses.js';
import { classify, classifyWord, PHONE, phoneNumber } from './classify.js';
import { decodeLine } from './decode.js';
import type { Entity } from './entity.js';
import { REGISTRY_ROOT, readsAsSentence, UNIX_ROOT, WINDOWS_ROOT } from './files.js';
import { splitUrl } from './names.js';
import { unwrap } from './wrapped-links.js';

// The third stage: all that has the form of a value. Whether it is one is for `judge.ts`.

/** Malware names in upper case, under their first word. */
export type MalwareNames = ReadonlyMap<string, readonly string[][]>;

export interface Candidate extends Entity {
  /** Its place in the line's `text`. */
  readonly start: number;
  readonly end: number;
  readonly isDefanged: boolean;
}

export interface Line {
  /** Decoded and refanged. */
  readonly text: string;
  readonly candidates: readonly Candidate[];
  /** Whether the line is one value and nothing else, as programs write them. */
  readonly isBare: boolean;
}

// Each pattern starts at a marker, and either cannot fail or fails within a bounded distance of it.
const URL_WITH_SCHEME = /(?<![a-z])[a-z]{2,10}:\/\/[^\s<>"`“”‘’«»…、。，；（）「」]{1,8192}/gi;
const LIVE_ORIGIN = /(?:https?|ftp):\/\/[^\s/?#<>"`]{1,260}/gi;
const QUOTED = /["“`]([^"“”`]{3,260})["”`]/g;
const SEGMENT = String.raw`(?:<[\w -]{1,32}>|[^\s\\/:*?"“”<>|,;\x60]{1,255})`;
const BACKSLASHED = new RegExp(
  String.raw`(?<![\w\\])(?:(${REGISTRY_ROOT})|${WINDOWS_ROOT})\\?(?:${SEGMENT}(?: ${SEGMENT}){0,3}\\{1,2}){0,64}${SEGMENT}?`,
  'gi',
);
const REST_OF_NAME = /^(?: [^\s\\/:*?"<>|,;`]{1,64}){0,4}? [^\s\\/:*?"<>|,;`.]{1,64}\.\w{2,5}(?![\w\\])/;
const SHARE_HOST = new RegExp(
  String.raw`(?<![\w\\])\\\\([\w.${DEFANGED_DOT}-]{4,253})(?:@ssl)?(?:@\d{1,5})?(?=\\)`,
  'gi',
);
const UNIX_PATH = new RegExp(
  String.raw`(?<![^\s("'=\x60|>])${UNIX_ROOT}[\w.+/${DEFANGED_DOT}-]{1,1024}`,
  'g',
);
const PHONE_IN_TEXT = new RegExp(String.raw`(?<![\w+./=-])(?:${PHONE})(?![\w+${DEFANGED_DOT}-]|[.:]\d)`, 'g');
/** Chinese, Japanese, Korean and Thai put no space around a value. */
const UNSPACED = String.raw`\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af`;
const GAP = String.raw`\s\p{Cc},;<>"\x60|*(){}\[\]“”‘’«»…—–→、。，；：（）「」【】`;
const WORD = new RegExp(`[^${GAP}${UNSPACED}]+|[${UNSPACED}]+(?:\\.[a-z\\d]{2,5}(?![\\w.]))?`, 'gu');
const OPENING = /^(?:['#•·@!?+~.\ue000-]|_(?=.{0,300}_\W?$)|:(?!:)){1,64}/;
const INSIDE_WORD = /[=:/\\'&]|\.{2,}|(?<=[.\ue000]\d{1,3})-(?=\d{1,3}[.\ue000])|$/g;

/** Decodes and refangs a line, and finds its candidates. `isWhole` is false for a part of a very long one. */
export function readLine(written: string, isWhole: boolean, malware: MalwareNames): Line {
  const exact = isWhole ? exactValue(written.trim()) : undefined;
  const decoded = exact ? written : decodeLine(written);
  const text = exact ? written : refangProse(decoded);
  const whole = exact ?? (isWhole ? wholeValue(text) : undefined);
  if (whole) {
    const place = { start: 0, end: text.length, isDefanged: text.includes(DEFANGED_DOT) || !!exact };
    return {
      text,
      candidates: [{ ...whole, ...place }, ...new Finder(text, decoded).shareHosts()],
      isBare: true,
    };
  }
  const candidates = new Finder(text, decoded).all(malware);
  const [first] = candidates;
  return { text, candidates, isBare: isWhole && !!first && first.end - first.start === text.trim().length };
}

/** Quotes say where a value ends, whatever it holds. Delivery writes them around one that would be misread. */
function exactValue(line: string): Entity | undefined {
  const [, name] = /^File name: "([^"]{1,1024})"$/.exec(line) ?? [];
  if (name) return { type: 'SOFTWARE', value: restoreDots(refangProse(name)) };
  const isQuoted =
    /^"(?:[a-z]{2,10}:\/\/|[\w.:-]{4,260}\/)\S*"$/i.test(line) && !/"[,;:|]"|\\|,h..ps?[:[]/.test(line);
  const entity = isQuoted ? classify(line.slice(1, -1)) : undefined;
  return entity?.type === 'URL' && unwrap(entity.value)[0] === entity.value ? entity : undefined;
}

/** What can be told only from a whole line: a name with spaces in it, or with an ending that no list has. */
function wholeValue(text: string): Entity | undefined {
  if (/[`|<>\t]|^\s*[+_~]{1,2}[^/]|[.,;:]\s*$/.test(text.slice(0, 1024)) && !/^\s*\+[\d ()-]+$/.test(text))
    return undefined;
  const entity = classify(text);
  return entity?.type === 'URL' && !entity.value.includes(' ') ? undefined : entity;
}

/** Reads a line for one kind of value after another. What one has taken is blanked, so that places stay as they are. */
class Finder {
  readonly #found: Candidate[] = [];
  #rest: string;

  constructor(
    private readonly text: string,
    private readonly beforeRefanging: string,
  ) {
    this.#rest = text;
  }

  all(malware: MalwareNames): Candidate[] {
    if (this.text.includes('://')) this.#links();
    this.#scan(QUOTED, ([match, inner = ''], at) => {
      const entity = inner.includes(' ') ? classify(inner) : undefined;
      const isName = entity?.type === 'SOFTWARE' || entity?.type === 'REGISTRY_KEY';
      return isName ? this.#take(entity, at, match.length) : 0;
    });
    if (this.text.includes('\\')) {
      this.shareHosts();
      this.#scan(BACKSLASHED, (match, at) => this.#path(match, at));
    }
    this.#scan(UNIX_PATH, ([path], at) => {
      const value = restoreDots(trimEnd(path));
      return this.#take(value.endsWith('/') ? undefined : { type: 'SOFTWARE', value }, at, value.length);
    });
    this.#scan(PHONE_IN_TEXT, ([number], at) =>
      address(number.slice(1)) ? 0 : this.#take(phoneNumber(number), at, number.length),
    );
    this.#words(malware);
    return this.#found.sort((a, b) => a.start - b.start);
  }

  /** The servers of UNC and WebDAV paths. */
  shareHosts(): Candidate[] {
    for (const { 1: host = '', index } of this.text.matchAll(SHARE_HOST)) {
      const entity = classifyWord(host, false);
      if (entity?.type !== 'SOFTWARE') this.#take(entity, index + 2, host.length);
    }
    return this.#found;
  }

  /** `read` returns how much of the match it has used. The search goes on from there. */
  #scan(pattern: RegExp, read: (match: RegExpExecArray, at: number) => number): void {
    let [kept, done] = ['', 0];
    pattern.lastIndex = 0;
    for (let match = pattern.exec(this.#rest); match; match = pattern.exec(this.#rest)) {
      const used = read(match, match.index);
      if (used === 0) continue;
      kept += this.#rest.slice(done, match.index) + '\t'.repeat(used);
      done = pattern.lastIndex = match.index + used;
    }
    this.#rest = kept + this.#rest.slice(done);
  }

  #take(entity: Entity | undefined, start: number, length: number, hasMarks = false): number {
    const end = start + length;
    const isDefanged = hasMarks || this.text.slice(start, end).includes(DEFANGED_DOT);
    if (entity) this.#found.push({ type: entity.type, value: entity.value, start, end, isDefanged });
    return length;
  }

  #links(): void {
    const live = new Set(this.beforeRefanging.match(LIVE_ORIGIN)?.map((origin) => hostOfLink(origin)));
    this.#scan(URL_WITH_SCHEME, ([match], at) => {
      const link = endOfLink(match, this.text.slice(Math.max(0, at - 2), at));
      const host = hostOfLink(link);
      // A placeholder took the start of the host, and the rest is read as a word.
      if (/^[[{$%*.]/.test(host) || host === '') return match.indexOf('//') + 2;
      for (const each of unwrap(restoreDots(link)))
        this.#take(classifyWord(each, false), at, link.length, /^(?:ht|f)tp/i.test(link) && !live.has(host));
      return link.length;
    });
  }

  #path({ 0: match, 1: registryRoot }: RegExpExecArray, at: number): number {
    let path = trimEnd(cutAtSentence(match));
    if (path === match && !registryRoot && !/\.\w{1,8}$|\\$/.test(path)) {
      const [more = ''] = REST_OF_NAME.exec(this.#rest.slice(at + path.length, at + path.length + 340)) ?? [];
      if (hasFileExtension(more) && !readsAsSentence(`_${more}`) && !/ (?:and|or|to|-\w*) /.test(more))
        path += more;
    }
    const value = restoreDots(path).replace(/(?<=.)\\\\/g, '\\');
    const isValue = /[^\\]\\[^\\]/.test(value) && !/\\(?:<[^\\]*>|\[[^\\]*\])$/.test(value);
    const isFolder =
      !registryRoot && (value.endsWith('\\') || (value.startsWith('\\') && !/\.\w+$/.test(value)));
    const entity = { type: registryRoot ? 'REGISTRY_KEY' : 'SOFTWARE', value } as const;
    return this.#take(isValue && !isFolder ? entity : undefined, at, Math.max(path.length, 1));
  }

  #words(malware: MalwareNames): void {
    const words = [...this.#rest.matchAll(WORD)];
    for (const [index, { 0: written, index: at }] of words.entries()) {
      if (written.length >= 4 && (written.length >= 26 || /[.:\ue000]|^.?CVE/i.test(written)))
        this.#word(written, at, 0);
      for (const name of (malware.size > 0 && malware.get(nameForm(written))) || []) {
        if (name.every((part, offset) => nameForm(words[index + offset]?.[0] ?? '') === part))
          this.#take({ type: 'MALWARE', value: name.join(' ') }, at, written.length);
      }
    }
  }

  #word(written: string, from: number, depth: number): void {
    const opening = OPENING.exec(written)?.[0].length ?? 0;
    const rest = written.slice(opening);
    const word = /^[\da-f:]{4,40}::$/i.test(rest)
      ? rest
      : trimEnd(rest, written.startsWith('_') ? '+~_' : '+~');
    const at = from + opening;
    if (word.length < 4 || this.#wholeWord(word, at) || depth > 1) return;
    // "src=203.0.113.9", "md5:...", "a.example/b.example" and ranges hold values.
    const label = depth === 0 ? /^[\w.-]{1,32}=|^[a-z][\w-]{0,31}:(?!:)/i.exec(word)?.[0] : undefined;
    if (label) this.#word(word.slice(label.length), at + label.length, 1);
    let start = 0;
    for (const { 0: gap, index } of label ? [] : word.matchAll(INSIDE_WORD)) {
      if (index - start < word.length) this.#word(word.slice(start, index), at + start, 2);
      start = index + gap.length;
    }
  }

  #wholeWord(word: string, at: number): boolean {
    // tcpdump and netstat write a port after a fifth dot.
    const [, value = word] = /^((?:\d{1,3}[.\ue000]){3}\d{1,3})[.\ue000]\d{2,5}$/.exec(word) ?? [];
    const isJoined = /^[^/?]*[=']/.test(word) && !/^[\w.']+@/.test(word);
    const entity = isJoined ? undefined : classifyWord(value, false);
    if (!entity || (entity.type === 'SOFTWARE' && /[/\\]/.test(word))) return false;
    return this.#take(entity, at, value.length) > 0;
  }
}

const hostOfLink = (link: string): string =>
  (splitUrl(restoreDots(link))?.host ?? /\/\/([[{$%*]?)/.exec(link)?.[1] ?? '')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+$/u, '');

const nameForm = (word: string): string => word.toUpperCase().replace(/^['#-]|'S$|[.:!?']{1,3}$/g, '');

/** Where markup, a quote or the next field of a row ends a URL. `before` is what stands just before it. */
function endOfLink(match: string, before: string): string {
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
  endAt(path, query, /,(?![^,/]{0,200}(?:\/|\.[a-z]{3,4}$))|(?<!\/)\[(?![^\]]{0,64}\][/.]\w)/i);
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
function cutAtSentence(path: string): string {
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
function trimEnd(text: string, marks = ''): string {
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
