import { readFileSync } from 'node:fs';
import { hasShared, sharedFolder } from '../support/shared.js';

/** Those that the hub and both peers look for. */
const COMPARED = ['IP4', 'IP6', 'DOMAIN', 'URL', 'EMAIL_ADDRESS', 'MD5', 'SHA1', 'SHA256'];

export const comparedOf = (entities) =>
  entities.flatMap(({ type, value }) => (COMPARED.includes(type) ? value : []));

/** Case, scheme and a last slash do not count, and a URL brings its host, so that no tool loses by its conventions. */
export function comparable(values) {
  return new Set(
    values.flatMap((value) => {
      const bare = value
        .toLowerCase()
        .replace(/^[a-z]+:\/\//, '')
        .replace(/\/$/, '');
      const host = bare.replace(/[/?#].*/, '').replace(/^([^:]+):\d+$/, '$1');
      return /[/?#]/.test(bare) ? [bare, host] : host;
    }),
  );
}

export function compare(found, labelled) {
  const [got, wanted] = [comparable(found), comparable(labelled)];
  return {
    right: [...got].filter((value) => wanted.has(value)),
    wrong: [...got].filter((value) => !wanted.has(value)),
    missed: [...wanted].filter((value) => !got.has(value)),
  };
}

/** What each public file plainly lists, read by its own layout. */
const LISTED = {
  'eset-embargo.adoc': (text) => text.match(/\b[\dA-F]{40}\b/g),
  'eset-candiru.adoc': (text) =>
    [...text.matchAll(/`\+*([^`+]+)\+*`/g)].flatMap(([, cell]) => cell.replaceAll('[.]', '.').split('|')),
  'volexity-disgomoji.csv': (text) =>
    text
      .trim()
      .split(/\r?\n/)
      .slice(1)
      .flatMap((row) =>
        row
          .replace(/,(?:file|hostname|ipaddress),.*/, '')
          .replaceAll('"', '')
          .split(','),
      ),
};

export const SAMPLES = Object.entries(hasShared ? LISTED : {}).map(([name, listed]) => {
  const text = readFileSync(`${sharedFolder}text-samples/${name}`, 'utf8');
  return { name, text, values: listed(text) };
});
