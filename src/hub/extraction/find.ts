import { hasFileExtension } from '../../values/lookalikes.js';
import { DEFANGED_DOT, refangProse, restoreDots } from '../../values/prose.js';
import { address } from './addresses.js';
import { classify, classifyWord, PHONE, phoneNumber } from './classify.js';
import { decodeLine } from './decode.js';
import { cutAtSentence, endOfLink, trimEnd, UNSPACED } from './ends.js';
import type { Entity } from './entity.js';
import { REGISTRY_ROOT, readsAsSentence, UNIX_ROOT, WINDOWS_ROOT } from './files.js';
import { splitUrl } from './names.js';
import { unwrap } from './wrapped-links.js';

// The third stage: all that has the form of a value. Whether it is one is for `judge/`.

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
const IN_URL = String.raw`(?:[^\s<>"\x60“”‘’«»…、。，；（）「」:]|:(?!//)){0,8192}`;
/** What follows its end is searched again, so it takes in only a few more URLs. */
const URL_WITH_SCHEME = new RegExp(`(?<![a-z])[a-z]{2,10}(?:://${IN_URL}){1,6}`, 'gi');
const LIVE_ORIGIN = /(?:https?|ftp):\/\/[^\s/?#<>"`]{1,260}/gi;
const QUOTED = /["“`]([^"“”`]{3,260})["”`]/g;
/** After its label, or in a cell that holds no English word in lower case. */
const NAME_IN_FIELD =
  /(?<=[Ff]ile ?name: )[^|\t]{3,260}$|(?<=\| ?)(?![^|]{0,260}(?<![\w.])[a-z]+ )[^|\t ][^|\t]{2,259}?(?= ?(?:\||$))/g;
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
const GAP = String.raw`\s\p{Cc},;<>"\x60|*(){}\[\]“”‘’«»…—–→、。，；：（）「」【】`;
const WORD = new RegExp(`[^${GAP}${UNSPACED}]+|[${UNSPACED}]+(?:\\.[a-z\\d]{2,5}(?![\\w.]))?`, 'gu');
/** The same for most lines, and several times faster. */
const ASCII_WORD = /[^\t ,;<>"`|*(){}[\]]+/g;
const MORE_THAN_WORDS =
  /name: |\|[^|]{0,260} [^|]{1,64}\.[a-z]|[/\\]|["“`][^"“”` ]{0,260} |\+\d[\d ().-]{8}|\(\d{3}\)|-\d{3}-/;
const PLAIN_WORD = /^[a-zA-Z\d][\w.\ue000-]*[a-zA-Z\d]$/;
const OPENING = /^(?:['#•·@!?+~.\ue000-]|_(?=.{0,300}_\W?$)|:(?!:)){1,64}/;
const INSIDE_WORD = /[=:/\\'&]|\.{2,}|(?<=[.\ue000]\d{1,3})-(?=\d{1,3}[.\ue000])|$/g;

/** Decodes and refangs a line, and finds its candidates. `isWhole` is false for a part of a very long one. */
export function readLine(written: string, isWhole: boolean, malware: MalwareNames): Line {
  const exact = isWhole && written.includes('"') ? exactValue(written.trim()) : undefined;
  if (exact) return bare(written, exact, true);
  const decoded = decodeLine(written);
  const text = refangProse(decoded);
  const candidates = new Finder(text, decoded).all(malware);
  const [first] = candidates;
  const isBare = isWhole && !!first && first.end - first.start === text.trim().length;
  const whole = isWhole && !isBare ? wholeValue(text, candidates) : undefined;
  return whole ? bare(text, whole, text.includes(DEFANGED_DOT)) : { text, candidates, isBare };
}

function bare(text: string, { type, value }: Entity, isDefanged: boolean): Line {
  return { text, candidates: [{ type, value, start: 0, end: text.length, isDefanged }], isBare: true };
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

/** What can be told only from a whole line: a name with spaces or odd marks in it, or with an ending that no list has. */
function wholeValue(text: string, candidates: readonly Candidate[]): Entity | undefined {
  const other = candidates.find(({ type }) => !['SOFTWARE', 'REGISTRY_KEY', 'MALWARE'].includes(type));
  if (other && other.type !== 'EMAIL_ADDRESS' && !(other.type === 'URL' && other.start === 0))
    return undefined;
  if (
    !/[.:\\/\ue000]/.test(text) ||
    /[`|<>\t]|^\s*[+_~]{1,2}[^/]/.test(text) ||
    /[.,;:]/.test(text.trimEnd().slice(-1))
  )
    return undefined;
  const entity = classify(text);
  if (other && entity?.type !== other.type) return undefined;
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
    if (MORE_THAN_WORDS.test(this.text)) this.#phrases();
    this.#words(malware);
    return this.#found.length > 1 ? this.#found.sort((a, b) => a.start - b.start) : this.#found;
  }

  /** The values that may hold what separates words. */
  #phrases(): void {
    if (this.text.includes('://')) this.#links();
    if (/["“`]/.test(this.text))
      this.#scan(QUOTED, ([match, inner = ''], at) => {
        const entity = inner.includes(' ') ? classify(inner) : undefined;
        const isName = entity?.type === 'SOFTWARE' || entity?.type === 'REGISTRY_KEY';
        return isName ? this.#take(entity, at, match.length) : 0;
      });
    if (/\||name: /.test(this.text))
      this.#scan(NAME_IN_FIELD, ([name], at) => {
        const entity = name.includes(' ') && hasFileExtension(name) ? classify(name) : undefined;
        return entity?.type === 'SOFTWARE' ? this.#take(entity, at, name.length) : 0;
      });
    if (this.text.includes('\\')) {
      this.#shareHosts();
      this.#scan(BACKSLASHED, (match, at) => this.#path(match, at));
    }
    if (this.text.includes('/'))
      this.#scan(UNIX_PATH, ([path], at) => {
        // The shell's way to open a connection.
        const [, host] = /^\/dev\/(?:tcp|udp)\/([^/]+)/.exec(path) ?? [];
        if (host) return 9 + this.#take(classifyWord(host, false), at + 9, host.length);
        const value = restoreDots(trimEnd(path));
        return this.#take(value.endsWith('/') ? undefined : { type: 'SOFTWARE', value }, at, value.length);
      });
    if (/[+(]\d|-\d{3}-/.test(this.text))
      this.#scan(PHONE_IN_TEXT, ([number], at) =>
        address(number.slice(1)) ? 0 : this.#take(phoneNumber(number), at, number.length),
      );
  }

  /** The servers of UNC and WebDAV paths. */
  #shareHosts(): void {
    for (const { 1: host = '', index } of this.text.matchAll(SHARE_HOST)) {
      const entity = classifyWord(host, false);
      if (entity?.type !== 'SOFTWARE') this.#take(entity, index + 2, host.length);
    }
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
    if (done > 0) this.#rest = kept + this.#rest.slice(done);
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
    const words: RegExpExecArray[] = [];
    const pattern = /[^\t -~\ue000]/.test(this.#rest) ? WORD : ASCII_WORD;
    for (let match = pattern.exec(this.#rest); match; match = pattern.exec(this.#rest)) {
      const [word] = match;
      if (mayHoldValue(word)) this.#word(word, match.index, 0);
      if (malware.size > 0) words.push(match);
    }
    for (const [index, { 0: word, index: at }] of words.entries()) {
      for (const name of malware.get(nameForm(word)) ?? []) {
        if (name.every((part, offset) => nameForm(words[index + offset]?.[0] ?? '') === part))
          this.#take({ type: 'MALWARE', value: name.join(' ') }, at, word.length);
      }
    }
  }

  #word(written: string, from: number, depth: number): void {
    // Most have nothing to trim or split.
    const plain = PLAIN_WORD.test(written) ? classifyWord(written, false) : undefined;
    if (plain && this.#take(plain, from, written.length)) return;
    const opening = OPENING.exec(written)?.[0].length ?? 0;
    const rest = written.slice(opening);
    const word = /^[\da-f:]{4,40}::$/i.test(rest)
      ? rest
      : trimEnd(rest, written.startsWith('_') ? '+~_' : '+~');
    const at = from + opening;
    if (!mayHoldValue(word) || this.#wholeWord(word, at) || depth > 1) return;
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
    // A name whose start was cut off, as by a placeholder, is no URL for the sake of a last slash.
    if (
      entity?.type === 'URL' &&
      value.indexOf('/') === value.length - 1 &&
      /[.\ue000]/.test(this.text.charAt(at - 1))
    )
      return false;
    if (!entity || (entity.type === 'SOFTWARE' && /[/\\]/.test(word))) return false;
    return this.#take(entity, at, value.length) > 0;
  }
}

/** A hash or a wallet is long, and any other value has a mark inside it. */
const mayHoldValue = (word: string): boolean =>
  word.length >= 26 || (word.length >= 4 && /[.:\ue000].|CVE-/.test(word));

const hostOfLink = (link: string): string =>
  (splitUrl(restoreDots(link))?.host ?? /\/\/([[{$%*]?)/.exec(link)?.[1] ?? '')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+$/u, '');

const nameForm = (word: string): string => word.toUpperCase().replace(/^['#-]|'S$|[.:!?']{1,3}$/g, '');
