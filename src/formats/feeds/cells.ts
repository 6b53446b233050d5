import { hasKnownSuffix } from '../../values/suffixes.js';
import { recognise } from '../../values/syntaxes.js';

// What one cell of a feed, or one line of a list, holds.

/** The values that a reader of feeds can use. The hub knows file names and malware families, and the bridge STIX types. */
export interface Vocabulary<Value extends { readonly type: string }> {
  /** `typeName` is what the feed calls it, and may be empty. */
  read(text: string, typeName: string): Value | undefined;
}
export type AnyVocabulary = Vocabulary<{ readonly type: string }>;

export const BLANK = /^(?:|unknown|none|null|nan|#?n\/?a|[–—?]|-+)$/i;
export const isDomainType = (typeName: string): boolean => /^(?:domain|host|fqdn)/i.test(typeName);
export const isFileType = (typeName: string): boolean => /^file[ _-]?(?:name|path)$/i.test(typeName);

/** These would pass for a file's hash. */
export const LOOKALIKE = /^(?:imphash|authentihash|pehash|ja3|jarm|hassh|x509)/i;
/** Most cells: one word that is no range, and needs no taking apart. */
const BARE = /^(?![\d.]+-[\d.]+$)\w[\w.-]*$/;
const SINK =
  /^(?:0\.0\.0\.0|127\.0\.0\.1|255\.255\.255\.255|::1?|0|f[ef]0\d::\d|fe80::1%\w+)[ \t]+(?=[\w.-]*[a-z]|0\.0\.0\.0$)/i;
const OWN_NAME = /^(?:localhost(?:\.localdomain)?|local|broadcasthost|ip6-[\w-]+|0\.0\.0\.0)$/i;

type Kind = 'address' | 'domain' | 'url' | 'email' | 'hash';

/** What a text is beyond doubt. A name or a word might be anything. */
export function kindOf(text: string): Kind | undefined {
  const { syntax, value } = recognise(text);
  if (syntax.startsWith('ipv')) return 'address';
  if (syntax === 'domain') return hasKnownSuffix(value, true) ? syntax : undefined;
  if (syntax === 'url' || syntax === 'email') return /\s/.test(value) ? undefined : syntax;
  return /^(?:md5|sha)/.test(syntax) ? 'hash' : undefined;
}

/** A line of a list without its remark, and a line of a hosts file without the address that its names are sent to. */
export function entryOfLine(line: string): string {
  if (BARE.test(line)) return line;
  const entry = line
    .replace(/[ \t](?:#|;|\/\/).*/, '')
    // After a bare address or name, a remark needs no space. In a URL these characters are text.
    .replace(/^([\d./]{7,18}(?=[#;])|[\w.-]{1,260}(?=#))[#;](?![\w-]+[.:]\w).*/, '$1')
    .trim()
    .replace(/^"([^"]*)"$/, '$1')
    .replace(/^([^/?]*)[,;]$/, '$1');
  const names = entry.replace(SINK, '');
  if (names === entry) return entry;
  return names
    .split(/\s+/)
    .filter((name) => !OWN_NAME.test(name))
    .join(' ');
}

/** Every value in a cell, or undefined if any part of it is none. */
export function valuesIn<Value extends { readonly type: string }>(
  vocabulary: Vocabulary<Value>,
  cell: string,
  typeName: string,
): Value[] | undefined {
  if (typeName !== '' && LOOKALIKE.test(typeName)) return undefined;
  const parts: Part[] = BARE.test(cell) ? [[cell, typeName]] : partsOf(cell, typeName);
  const values: Value[] = [];
  for (const [text, name] of parts) {
    const value = LOOKALIKE.test(name) ? undefined : vocabulary.read(text, name);
    if (!value) return undefined;
    values.push(value);
  }
  return values.length > 0 ? values : undefined;
}

type Part = readonly [text: string, typeName: string];

function partsOf(cell: string, typeName: string): Part[] {
  // Spreadsheets keep a value from being read as a number by writing ="..." or a leading apostrophe.
  const text = /^="(.*)"$/.exec(cell)?.[1] ?? cell.replace(/^'/, '');
  const names = typeName.split('|');
  if (names.length === 2 && text.includes('|')) {
    // MISP's composite types. A port or a file's name only describes the value beside it.
    const at = isFileType(names[0] ?? '') ? text.lastIndexOf('|') : text.indexOf('|');
    return [text.slice(0, at), text.slice(at + 1)]
      .map((half, index): Part => [half, names[index] ?? ''])
      .filter(([, name]) => !isFileType(name) && !/^(?:port|value)$/.test(name));
  }
  const [, first, last] = /^([\d.]{7,15}) ?- ?([\d.]{7,15})$/.exec(text) ?? [];
  if (first && last) return blocksOfRange(first, last).map((block) => [block, '']);
  // In the path or query of a URL, a comma is text unless another URL follows it.
  const separator = /^[^\s,;|]*[^\s,;|/]\/(?!\d{1,3}(?:[\s,;|]|$))/.test(text)
    ? /[,;|]?\s+|[,;|](?=h..ps?[:[])(?<!\?\S{0,2000})/i
    : /[\s,;|]+/;
  const several = text.length > 100_000 ? [] : text.split(separator).filter(Boolean);
  const parts = several.map((part) => undecorated(part, typeName));
  return parts.length > 1 && parts.every(([part]) => kindOf(part)) ? parts : [undecorated(text, typeName)];
}

/** Without a wildcard, an ad blocker's anchors or a port. */
function undecorated(text: string, typeName: string): Part {
  if (isFileType(typeName)) return [text, typeName];
  const name = /^(?:\*?\.([^\s*/]+\.[^\s*/]+)|\|\|([\w.-]+)\^)$/.exec(text.slice(0, 300));
  if (name) return [name[1] ?? name[2] ?? '', 'domain'];
  const host = /^(?:\[([\da-f:.]+)\]|([^\s:/|@]+))[:|]\d{1,5}$/i.exec(text.slice(0, 300));
  return host && !/^ur[il]/i.test(typeName) ? [host[1] ?? host[2] ?? '', typeName] : [text, typeName];
}

/** The fewest CIDR blocks that cover the IPv4 addresses from one to another. None if that is no range. */
export function blocksOfRange(first: string, last: string): string[] {
  const [start = 1, end = 0] = [first, last].map((text) => {
    const { syntax, value } = recognise(text);
    return syntax === 'ipv4'
      ? value.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0)
      : Number.NaN;
  });
  const blocks: string[] = [];
  for (let at = start; at <= end; ) {
    let bits = 0;
    while (at % 2 ** (bits + 1) === 0 && at + 2 ** (bits + 1) - 1 <= end) bits++;
    const address = [24, 16, 8, 0].map((shift) => (at >>> shift) & 255).join('.');
    blocks.push(bits === 0 ? address : `${address}/${32 - bits}`);
    at += 2 ** bits;
  }
  return blocks;
}
