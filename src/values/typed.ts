import { parsePattern } from '../stix/pattern/parse.js';
import { termsIn } from '../stix/pattern/terms.js';
import { PatternError } from '../stix/pattern/tokens.js';
import { refangProse, restoreDots } from './prose.js';
import { isMistypedRange } from './ranges.js';
import { recognise } from './syntaxes.js';

// Values as people type and paste them. Stored keys never come from here, so new spellings can be added freely.

/** One value of a line, or a stretch of it that is none. */
export interface Reading {
  readonly input: string;
  /** In canonical form. Null when the input does not look like any value, though it may be a name. */
  readonly value: string | null;
  /** A block written with an address inside it, such as `192.0.2.7/2`, which is usually a slip. */
  readonly hasHostBits?: boolean;
}

const SPACED_DISGUISE = / ?([[({] ?(?:\.|dot|@|at) ?[\])}]) ?/gi;
const SPACED_RANGE = /(\.\d{1,3}) [-–] (?=\d{1,3}\.\d{1,3}\.)/g;
const WITH_PATH = /^[^\s,;|]*[^\s,;|:/[\]]\/(?!\d{1,3}(?:[,;|"']|$))/;
const OPENING = /^["'`<({“‘«*]+|^\[(?![\da-f:.]+\]:\d)/i;
const CLOSING = /["'`>)}\]”’».,;!?*]{1,20}$/;
const LABEL = /^(?:md5|sha-?\d+|hash|ip(?:v[46])?|domain|host|url|e-?mail|src|dst)\w{0,8} ?[:=]["']?/i;
/** The first group of a mistyped IPv6 address is none. */
const ANY_LABEL = /^(?![\da-f:]+$)[a-z][\w.-]{0,30}[:=]["']?/i;
const OPENER: Partial<Record<string, string>> = { ')': '(', ']': '[', '}': '{' };

/** What one line holds, in order. */
export function readTyped(line: string): Reading[] {
  const text = line.trim();
  const pattern = valuesInPattern(text);
  if (pattern.length > 0) return pattern.map((value) => ({ input: text, value }));
  const registry = recognise(text.replace(/^["']|["']$/g, ''));
  if (registry.syntax === 'registry-key') return [{ input: text, value: registry.value }];

  const readings: Reading[] = [];
  for (const word of wordsOf(text)) {
    const reading = readWord(word);
    const last = readings.at(-1);
    if (reading.value === null && last?.value === null)
      readings.splice(-1, 1, { input: `${last.input} ${word}`, value: null });
    else readings.push(reading);
  }
  if (readings.length <= 1) return text === '' ? [] : [{ value: null, ...readings[0], input: text }];
  return readings;
}

function wordsOf(text: string): string[] {
  return (
    text
      .replace(SPACED_DISGUISE, (_, disguise: string) => disguise.replaceAll(' ', ''))
      .replace(/ ([:=] )/g, '$1')
      .replace(SPACED_RANGE, '$1-')
      .split(/\s+/)
      // In the path of a URL, a comma is text unless a quote or another URL follows it.
      .flatMap((word) =>
        word.split(WITH_PATH.test(word) ? /[,;|](?=["']|h..ps?[:[])|(?<=["'])[,;|]/i : /[,;|]/),
      )
      // Bullets, and labels such as "IP:", only introduce a value.
      .filter((word) => /[\p{L}\p{N}]|::/u.test(word) && !/^[a-z][\w-]*[:=]$/i.test(word))
  );
}

function readWord(input: string): Reading {
  const plain = restoreDots(refangProse(input.replace(/^[^/]*/, (host) => host.replaceAll('\\.', '.'))));
  const bare = withoutClosing(plain.replace(OPENING, '').replace(LABEL, '')).replace(
    /^([^/]+)\/(?:tcp|udp)$/i,
    '$1',
  );
  for (const candidate of [bare, bare.replace(/:$/, ''), bare.replace(ANY_LABEL, '')]) {
    const [, host = candidate] =
      /^\[([\da-f:.]+)\]:\d{1,5}$/i.exec(candidate) ?? /^([^:/]+):\d{1,5}$/.exec(candidate) ?? [];
    if (/^cve-\d{4}-\d{4,}$/i.test(host)) return { input, value: host.toUpperCase() };
    const { syntax, value } = recognise(host);
    // Any run of digits and dots would pass for a phone number, a mistyped address among them.
    if (syntax === 'text' || (syntax === 'phone-number' && !host.startsWith('+')) || isMistypedRange(host))
      continue;
    const hasHostBits =
      syntax.endsWith('cidr') && recognise(host.split('/')[0] ?? '').value !== value.split('/')[0];
    return { input, value, ...(hasHostBits && { hasHostBits }) };
  }
  return { input, value: null };
}

/** A bracket that closes one inside the text is part of it, as in `/wiki/Mercury_(element)`. */
function withoutClosing(text: string): string {
  let kept = text.replace(CLOSING, '');
  for (const next of text.slice(kept.length)) {
    const opener = OPENER[next];
    if (!opener || kept.lastIndexOf(opener) <= kept.lastIndexOf(next)) break;
    kept += next;
  }
  return kept;
}

function valuesInPattern(text: string): string[] {
  if (!/^\(*\[\s*\(*[a-z][a-z\d-]+:/.test(text)) return [];
  try {
    const terms = termsIn(parsePattern(text)).filter(
      ({ negated, constant }) => !negated && constant.kind === 'string',
    );
    const values = terms.map(({ constant }) => recognise(constant.text));
    return [...new Set(values.filter(({ syntax }) => syntax !== 'text').map(({ value }) => value))];
  } catch (error) {
    if (error instanceof PatternError) return [];
    throw error;
  }
}
