import { UserError } from '../../errors/user-error.js';
import type { StixObject } from '../../stix/object.js';
import { isJsonObject, stringsOf } from '../../stix/object.js';
import { refangProse, restoreDots } from '../../values/prose.js';

const MOST_WORDS = 50;
const SEARCHED = [
  'name',
  'description',
  'pattern',
  'value',
  'content',
  'abstract',
  'explanation',
  'id',
  'x_mitre_id',
];
const LISTS_SEARCHED = ['labels', 'aliases', 'x_mitre_aliases', 'x_opencti_aliases'];

/** One spelling for a query and a text, however either was defanged. */
function plain(text: string): string {
  return restoreDots(refangProse(text)).normalize('NFC').toLowerCase();
}

/** What a text must hold, in any order. Words in double quotes are one phrase. */
export function wordsOf(query: string): string[] {
  const words = [...plain(query).matchAll(/["“]([^"”]+)["”]|\S+/g)].map(([word, phrase]) => phrase ?? word);
  if (words.length > MOST_WORDS)
    throw new UserError(`Search for up to ${MOST_WORDS} words at once.`, 'invalid');
  return [...new Set(words)];
}

/** The longest run that no defanging changes, by which the database can rule out most objects. */
export function narrowingOf(words: readonly string[]): string | undefined {
  const runs = words.flatMap((word) => word.replace(/(?:http|ftp)s?/g, ' ').match(/[a-z\d]+/g) ?? []);
  return runs.sort((a, b) => b.length - a.length)[0];
}

export function holdsWords(object: StixObject, words: readonly string[]): boolean {
  const references = Array.isArray(object.external_references)
    ? object.external_references.filter(isJsonObject)
    : [];
  const texts = stringsOf([
    ...SEARCHED.map((name) => object[name]),
    ...LISTS_SEARCHED.flatMap((name) => stringsOf(object[name])),
    ...Object.values(object.hashes ?? {}),
    ...references.flatMap(({ external_id, url }) => [external_id, url]),
  ]);
  const text = plain(texts.join('\n'));
  return words.every((word) => text.includes(word));
}
