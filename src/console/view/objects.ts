import { clip } from '../../formats/words.js';
import type { StixObject } from '../../stix/object.js';
import { periodOf } from '../../stix/validity.js';
import { readInBatches, type StoredVersion, type VersionHead } from '../../store/ledger/lookup.js';
import type { Db } from '../../store/store.js';
import { defang } from '../../values/fang.js';
import { gauge } from './charts.js';
import { type Content, html } from './html.js';
import { badge } from './widgets.js';

const WORD = /[\p{L}\p{N}][\p{L}\p{N}_.@:/-]*/gu;
const DOTTED = /[\p{L}\p{N}]\.\p{L}{2}|\d\.\d{1,3}\.\d{1,3}\.\d|:\/\//u;
const ONE_COMPARISON = /^\[[\w:.'-]+ ?= ?'([^'\\]*)'\]$/;

/** Lists do not read an object of more bytes than this: a page may name a hundred. */
export const LARGEST_LISTED = 2 ** 20;

export interface Shown {
  readonly version: VersionHead;
  readonly object: StixObject;
}

export function shown({ json, ...version }: StoredVersion): Shown {
  return { version, object: JSON.parse(json) };
}

export function unread(version: VersionHead): Shown {
  return { version, object: { type: version.type, id: version.id } };
}

/** These versions for a list, which shows one that is too large by its type and id alone. */
export async function listed(db: Db, heads: readonly VersionHead[]): Promise<Shown[]> {
  const all = heads.filter(({ size }) => size > LARGEST_LISTED).map(unread);
  for await (const versions of readInBatches(
    db,
    heads.filter(({ size }) => size <= LARGEST_LISTED),
  )) {
    all.push(...versions.map(shown));
  }
  return all;
}

/** Text with whatever looks like an address, a domain or a URL defanged. */
export function defangProse(text: string): string {
  return text.replace(WORD, (word) => {
    if (!DOTTED.test(word)) return word;
    return word.endsWith('.') ? `${defang(word.slice(0, -1))}.` : defang(word);
  });
}

/** Only the literals, so that its object paths stay readable. */
export function defangPattern(pattern: string): string {
  const parts = pattern.split(/(?<!\\)'/);
  if (parts.length === 1) return defangProse(pattern);
  return parts.map((part, at) => (at % 2 === 1 ? defangProse(part) : part)).join("'");
}

/** Indented JSON, of which no more is worked out than `length` characters can show. */
export function defangedJson(data: unknown, length: number): string {
  let left = length;
  const defanged = (name: string, value: unknown): unknown => {
    if (left <= 0) return undefined;
    left -= name.length + 2;
    if (typeof value !== 'string') return Array.isArray(value) ? value.slice(0, length) : value;
    const text = value.slice(0, length);
    left -= text.length;
    return (name === 'pattern' ? defangPattern : defangProse)(text);
  };
  return clip(JSON.stringify(data, defanged, 2), length);
}

/** The one value that an indicator or observable stands for, if there is just one. */
export function soleValue({ pattern, value }: StixObject): string | undefined {
  if (typeof value === 'string') return value;
  return typeof pattern === 'string' ? ONE_COMPARISON.exec(pattern)?.[1] : undefined;
}

/** What to call an object, defanged. */
export function nameOf(object: StixObject): string {
  const { name, relationship_type, abstract, opinion, pattern, id } = object;
  const text = [soleValue(object), name, abstract, relationship_type, opinion].find(
    (each) => each && typeof each === 'string',
  );
  if (text === undefined && typeof pattern === 'string') return defangPattern(clip(pattern, 300));
  return defangProse(clip(String(text ?? id), 300));
}

/** Whether its name may be an indicator's value, which is never made a link. */
export function isValue(object: StixObject): boolean {
  return object.type === 'indicator' || object.created === undefined;
}

export function stateBadge({ version, object }: Shown, now: number): Content {
  if (version.withheld) return badge('withheld', 'warning');
  if (version.revoked) return badge('revoked', 'error');
  return periodOf(object).until <= now && badge('expired');
}

export function confidenceOf({ confidence }: Pick<StixObject, string>): Content {
  if (typeof confidence !== 'number') return undefined;
  return html`<span class="confidence">${confidence}${gauge(`${confidence} of 100`, confidence / 100)}</span>`;
}
