import { wordSet } from '../../values/lookalikes.js';

/** Words that make a line a sentence about a file, where without them it would be the file's name. */
export const SENTENCE_WORDS = wordSet(`
  an are as at attached attachment be been but by called connects contacted contacts contains created creates delivered
  delivers detected download downloaded downloads dropped dropper drops executed executes fetched fetches file filename found had has have
  hosted hosts in installed installs into is it its launched launches loaded loads malicious modified named observed on opened opens
  payload ran run runs saved saves saw see seen serves spawned spawns that the then these they this used uses using via was we were when which
  with writes wrote
`);

/** Whether text with spaces in it reads as a sentence or a labelled value. */
export function readsAsSentence(text: string): boolean {
  const words = text.split(/\s+/);
  if (words.length === 1) return false;
  if (words.length > 12 || /[:;,!?] |\t|^(?:[-*•>#]+|\d{1,3}[.)]) /.test(text)) return true;
  // Names are often in title case ("Letter On Hold.doc"); a sentence capitalises its first word alone.
  const [first = '', ...rest] = words;
  const opensSentence = SENTENCE_WORDS.has(first.toLowerCase()) && !/^\p{Lu}/u.test(rest[0] ?? '');
  return opensSentence || rest.some((word) => SENTENCE_WORDS.has(word));
}

export const REGISTRY_HIVE = 'HKEY_[A-Z_]{4,24}|HK(?:LM|CU|CR|CC|U)';
export const REGISTRY_ROOT = String.raw`(?:${REGISTRY_HIVE}):?\\`;
export const WINDOWS_ROOT = String.raw`(?:[A-Z]:|%[\w()]{1,32}%|\\\\[\w.$?@\ue000-]{1,253})\\`;
export const UNIX_ROOT =
  '(?:~|/(?:Applications|Library|System|Users|bin|boot|dev|etc|home|lib|opt|private|proc|root|sbin|tmp|usr|var))/';
