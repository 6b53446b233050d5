import { recognise } from './syntaxes.js';

/** A mistyped block or wildcard would be taken for a file name, and silently protect nothing. */
export function isMistypedRange(value: string): boolean {
  const { syntax } = recognise(value);
  if (syntax.startsWith('ipv')) return false;
  const isNumeric = /^(?:\d+\.){1,4}\d*(?:\/[\d.]*| ?- ?[\d.]+)$|^[\da-f]*:[\da-f:]*\/\d*$/i.test(value);
  return isNumeric || (syntax === 'text' && value.includes('*'));
}
