import { DEFANGED_DOT, refangProse, restoreDots } from '../../values/prose.js';
import { isInternal } from './addresses.js';
import { classify, classifyWord, PHONE, phoneNumber } from './classify.js';
import type { Entity } from './entity.js';
import { REGISTRY_ROOT, readsAsSentence, UNIX_ROOT, WINDOWS_ROOT } from './files.js';

/** Malware names in upper case, under their first word. */
export type MalwareNames = ReadonlyMap<string, readonly string[][]>;

// Each pattern starts at a marker, and either cannot fail or fails within a bounded distance of it.
const URL_WITH_SCHEME = /(?<![a-z])[a-z]{2,10}:\/\/[^\s<>"`“”、。，；（）「」]+/gi;
const QUOTED = /["“`]([^"“”`]{3,260})["”`]/g;
const SEGMENT = String.raw`[^\s\\/:*?"<>|,;]{1,255}`;
const BACKSLASHED = new RegExp(
  String.raw`(?<![\w\\])(?:(${REGISTRY_ROOT})|${WINDOWS_ROOT})(?:${SEGMENT}(?: ${SEGMENT}){0,3}\\{1,2}){0,64}(?:${SEGMENT})?`,
  'gi',
);
const UNIX_PATH = new RegExp(String.raw`(?<![^\s("'=])${UNIX_ROOT}[\w.+/-]{1,1024}`, 'g');
const PHONE_IN_TEXT = new RegExp(String.raw`(?<![\w+./-])(?:${PHONE})(?![\w-]|\.\d)`, 'g');
const BETWEEN_WORDS = /[\s\p{Cc},;<>"`|*(){}[\]“”‘’«»…—–、。，；：（）「」]+/u;
/** Chinese, Japanese, Korean and Thai put no space around a value. */
const UNSPACED = String.raw`[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]`;
const SCRIPT_CHANGE = new RegExp(String.raw`(?<=\w)(?=${UNSPACED})|(?<=${UNSPACED})(?=\w)`, 'g');
const WILDCARD = new RegExp(String.raw`\*[.${DEFANGED_DOT}](?=[\w-]{1,63}[.${DEFANGED_DOT}]\w)`, 'g');
const VERSION_WORD = /^(?:v|ver|versions?|build|release|rev|revision|firmware|patch|section|\w*version)$/i;

/** The values in a stretch of running text. */
export function readProse(written: string, malware: MalwareNames): Entity[] {
  const found: Entity[] = [];
  const take = (entity: Entity | undefined): string => {
    if (entity) found.push(entity);
    return ' ';
  };
  const rest = refangProse(written)
    .replace(URL_WITH_SCHEME, (match) => {
      // A Markdown link, or URLs in a row of a table.
      const [first = '', ...others] = match.split(/\]\(|[,;|'](?=https?:\/\/)/);
      const [, url = first, after = ''] = /^([^/]*\/\/[^/?#,;|]*)[,;|](.*)$/.exec(first) ?? [];
      for (const each of [url, ...others]) take(classifyWord(trimEnd(each), false));
      return ` ${after}`;
    })
    .replace(QUOTED, (match, inner: string) => {
      const entity = inner.includes(' ') ? classify(inner) : undefined;
      return entity?.type === 'SOFTWARE' || entity?.type === 'REGISTRY_KEY' ? take(entity) : match;
    })
    .replace(BACKSLASHED, (match, registryRoot) => {
      const [path, after] = cutAtSentence(match);
      const value = trimEnd(restoreDots(path));
      if (/\\[^\\]/.test(value)) take({ type: registryRoot ? 'REGISTRY_KEY' : 'SOFTWARE', value });
      return ` ${after}`;
    })
    .replace(UNIX_PATH, (path) =>
      take(path.endsWith('/') ? undefined : { type: 'SOFTWARE', value: trimEnd(path) }),
    )
    .replace(PHONE_IN_TEXT, (number) => take(phoneNumber(number)))
    .replace(WILDCARD, ' ')
    .replace(SCRIPT_CHANGE, ' ');

  const words = rest.split(BETWEEN_WORDS).map(trimWord);
  for (const [index, word] of words.entries()) {
    for (const entity of readWord(word, words[index - 1] ?? '')) if (!isInternal(entity)) found.push(entity);
    for (const name of malware.get(nameForm(word)) ?? []) {
      const matches = name.every((part, offset) => nameForm(words[index + offset] ?? '') === part);
      if (matches) found.push({ type: 'MALWARE', value: name.join(' ') });
    }
  }
  return found;
}

const nameForm = (word: string): string => word.toUpperCase().replace(/'S$/, '');

function readWord(word: string, previous: string): Entity[] {
  if (word.length < 4) return [];
  const whole = /^[^/?]*=/.test(word) ? undefined : classifyWord(word, false);
  if (whole && !(whole.type === 'SOFTWARE' && word.includes('/'))) {
    return isVersion(whole, word, previous) || isScopeOperator(whole) ? [] : [whole];
  }
  // "src=203.0.113.9", "md5:...", "a.example/b.example" and ranges hold values; "Chrome/120.0.0.0" does not.
  const parts = word.split(/[=:/\\']|\.{2,}|(?<=\.\d{1,3})-(?=\d{1,3}\.)/);
  if (parts.length === 1) return [];
  const labelled = /^\w{1,32}[=:](.+)$/.exec(word)?.[1];
  const value =
    labelled === undefined || /^[^/?]*=/.test(labelled) ? undefined : classifyWord(labelled, false);
  if (value) return isVersion(value, word, parts[0] ?? '') || isScopeOperator(value) ? [] : [value];
  return parts.flatMap((part, index) => {
    const entity = classifyWord(trimWord(part), false);
    const label = parts[index - 1] ?? '';
    const isProduct = entity?.type === 'IP4' && /^[A-Za-z][\w-]*$/.test(label) && word.includes('/');
    return entity && !isProduct && !isVersion(entity, part, label) ? [entity] : [];
  });
}

function isVersion(entity: Entity, word: string, previous: string): boolean {
  return entity.type === 'IP4' && !word.includes(DEFANGED_DOT) && VERSION_WORD.test(previous);
}

/** "Face::add" and "a::b" parse as IPv6, but come from source code. */
function isScopeOperator({ type, value }: Entity): boolean {
  return type === 'IP6' && !/^[\da-f]{4}:/.test(/\d/.test(value) ? value : '');
}

/** Splits "C:\a\b.exe and then x\" where the path's folders stop and a sentence goes on. */
function cutAtSentence(path: string): [string, string] {
  let offset = 0;
  for (const segment of path.split('\\')) {
    const space = segment.indexOf(' ');
    if (space > 0 && (readsAsSentence(`_${segment}`) || /\.\w{2,4} |\. | HK| %/.test(segment))) {
      return [path.slice(0, offset + space), path.slice(offset + space)];
    }
    offset += segment.length + 1;
  }
  return [path, ''];
}

const OPENERS: Readonly<Record<string, string>> = { ')': '(', ']': '[', '}': '{' };

/** Drops the sentence's punctuation, but keeps a bracket that the value itself opened. */
function trimEnd(text: string): string {
  const unopened = new Map<string, number>();
  let end = text.length;
  for (; end > 0; end--) {
    const last = text.charAt(end - 1);
    const opener = OPENERS[last];
    if (opener) {
      const excess = unopened.get(last) ?? text.split(last).length - text.split(opener).length;
      if (excess <= 0) break;
      unopened.set(last, excess - 1);
    } else if (!`.,;:!?'*’。，${DEFANGED_DOT}`.includes(last)) break;
  }
  return text.slice(0, end);
}

function trimWord(word: string): string {
  const trimmed = /^[\da-f:]{4,40}::$/i.test(word) ? word : trimEnd(word);
  return trimmed.replace(/^(?:['#•@!?-]|\.{2,})+/, '');
}
