import { createHash } from 'node:crypto';
import { recognise } from './syntaxes.js';

/** Short enough for a PostgreSQL index entry, whatever the characters. */
const MAX_KEY_LENGTH = 600;

/**
 * One key for one value, whoever wrote it: the service (which lower-cases URLs), a pattern, an observable or
 * an operator. It needs no type and no table, so editing a table never changes it. Keys are stored, and ids
 * derive from them. An address, a block or a domain has its canonical form as its key.
 */
export function valueKey(text: string): string {
  const { syntax, value } = recognise(text.replace(/[\p{Cc}\p{Cs}]/gu, ' '));
  const key = (syntax === 'url' ? value.replace(/^([^/]+:\/\/[^/?#]+)\/$/, '$1') : value).toLowerCase();
  if (key.length <= MAX_KEY_LENGTH) return key;
  const start = key.slice(0, MAX_KEY_LENGTH - 100).replace(/\p{Cs}$/u, '');
  return `${start}#${createHash('sha256').update(key).digest('hex')}`;
}
