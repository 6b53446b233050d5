import { SENTENCE_WORDS } from '../files.js';
import { NETWORK_WORD, type Place } from './place.js';

const VERSION_LABEL =
  /(?:\b(?:v|ver|\w*versions?|builds?|releases?|rev|revision|firmware|patch|hotfix|sections?|clause|chapter|oid)\b[\s.:="'`*(]*|\b[a-z][\w-]*\/|[<≤≥] ?=? |[<>]= ?)$/i;
const VERSION_TALK =
  /\b(?:versions?|upgrad|updat|patch|fixed|affect|vulnerab|releas|firmware|install|running|prior to|earlier|later|extension)/i;
const VERSION_FOLLOWS = /^ (?:and|or) (?:earlier|later|prior|below|above|older|newer|before)\b/i;
export const IN_SERIES = /^(?:,| |and|or|to|through|[–/-])+$/;

/** Few addresses have three small numbers at their start, and nearly all versions do. */
export function isVersion(
  value: string,
  { before, after, heading, written, isListed }: Place,
  goesOn: boolean,
): boolean {
  if (written.includes(':')) return false;
  const [first = 0, second = 0, third = 0] = value.split('.').map(Number);
  const isSmall = (first <= 30 && second <= 20 && third <= 30) || second + third === 0;
  // "tcp/203.0.113.9" and "> 203.0.113.9" are addresses, so a mark alone is not enough.
  const label = VERSION_LABEL.exec(before)?.[0];
  if (label !== undefined && (isSmall || /^[a-z]+[^/]*$/i.test(label) || /^[A-Z][a-z]/.test(label)))
    return true;
  if (VERSION_FOLLOWS.test(after) || (isListed && /\b(?:versions?|builds?)\b/.test(heading))) return true;
  // An OID goes on where tcpdump would have a port.
  if (!isSmall || goesOn || /^\.\d/.test(after)) return isSmall;
  const sentence = `${before.split(/[.!?] /).at(-1)} ${after.split(/[.!?] /)[0]}`;
  const nearest = before.split(/\s+/).slice(-4).join(' ');
  if (NETWORK_WORD.test(nearest) || NETWORK_WORD.test(heading)) return false;
  if (VERSION_TALK.test(sentence) || VERSION_TALK.test(heading)) return true;
  const [, product = ''] = /(\S*\p{Lu}\S*(?<=\w))[ *]+\(?$/u.exec(before) ?? [];
  return (
    product !== '' &&
    !SENTENCE_WORDS.has(product.toLowerCase()) &&
    !/^(?:from|to|and|also|servers?|\w+ed)$/i.test(product)
  );
}
