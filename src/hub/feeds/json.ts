import { stripComments } from 'jsonc-parser';
import { parseJson } from '../../formats/json.js';
import { badRequest } from '../errors.js';
import { classify } from '../extraction/classify.js';
import type { Row, Table } from './table.js';

const DEEPEST = 4;
const MOST_COLUMNS = 1000;

type Members = Record<string, unknown>;
const isObject = (value: unknown): value is Members =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Error);

/** A list of records or of values, perhaps inside a wrapper; one record a line; or an object keyed by value. */
export function readJson(text: string): Table {
  const positions = new Map<string, number>();
  const rowOf = (record: unknown, index: number): Row => {
    const place = `entry ${index + 1}`;
    if (record instanceof Error) return { place, cells: [], fault: `it is not JSON: ${record.message}` };
    const cells: string[] = [];
    for (const [name, cell] of flatten(isObject(record) ? record : { value: record })) {
      if (!positions.has(name) && positions.size < MOST_COLUMNS) positions.set(name, positions.size);
      const position = positions.get(name);
      if (position !== undefined) cells[position] = cell.trim();
    }
    return { place, cells };
  };
  const rows = recordsOf(text).map(rowOf);
  return { headers: [...positions.keys()], rows };
}

function attempt(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    return error;
  }
}

function recordsOf(text: string): unknown[] {
  const document = attempt(text);
  if (!(document instanceof Error)) return listIn(document);
  const lenient = strictForm(text);
  const repaired = attempt(lenient);
  if (!(repaired instanceof Error)) return listIn(repaired);
  const lines = lenient.split('\n').filter((line) => line.trim() !== '');
  if (isObject(attempt(lines[0] ?? ''))) return lines.map(attempt);
  try {
    return listIn(parseJson(lenient));
  } catch (error) {
    throw badRequest(`The file is not valid JSON on ${(error as Error).message}`);
  }
}

/** Without the comments and spare commas of hand-edited JSON, or the NaN that Python writes for a blank. */
function strictForm(text: string): string {
  // A pattern that matched a whole string would run out of stack on one of megabytes.
  let isQuoted = false;
  return stripComments(text, ' ').replace(/\\.|["\n]|,(?=\s{0,4096}[\]}])|\bNaN\b/g, (match) => {
    if (match === '"' || match === '\n') isQuoted = match === '"' && !isQuoted;
    if (isQuoted) return match;
    return match === 'NaN' ? 'null' : match === ',' ? ' ' : match;
  });
}

function listIn(document: unknown): unknown[] {
  if (!isObject(document)) return Array.isArray(document) ? document : [];
  if (document.type === 'bundle') {
    throw badRequest('The file is a STIX bundle. Post it to a collection of the bridge.');
  }
  return recordsUnder(document, 1) ?? [document];
}

/** Every list of records in a wrapper, so that `{ "ips": [...], "domains": [...] }` loses none. */
function recordsUnder(wrapper: Members, depth: number): unknown[] | undefined {
  const members = Object.entries(wrapper);
  if (members.some(([key, member]) => key.toLowerCase() === 'value' && isValue(member))) return undefined;
  if (members.length > 0 && members.filter(([key]) => isValue(key)).length > members.length / 2) {
    return members.map(([value, about]) => (isObject(about) ? { value, ...about } : { value, score: about }));
  }
  const lists = members.flatMap(([, member]): unknown[][] => {
    if (Array.isArray(member)) return member.slice(0, 100).some(holdsValue) ? [member] : [];
    const inner = isObject(member) && depth < DEEPEST ? recordsUnder(member, depth + 1) : undefined;
    return inner ? [inner] : [];
  });
  // Beside records, a list of bare values is the feed's own references.
  const records = lists.filter((list) => list.some(isObject));
  return lists.length > 0 ? (records.length > 0 ? records : lists).flat() : undefined;
}

const isValue = (text: unknown): boolean => typeof text === 'string' && classify(text) !== undefined;

const holdsValue = (record: unknown): boolean =>
  isObject(record) ? [...flatten(record)].some(([, cell]) => isValue(cell)) : isValue(record);

function* flatten(record: Members, prefix = '', depth = 1): Generator<[name: string, cell: string]> {
  for (const [key, member] of Object.entries(record)) {
    if (isObject(member)) {
      if (depth < DEEPEST) yield* flatten(member, `${prefix}${key}.`, depth + 1);
    } else if (member !== null) {
      const parts = Array.isArray(member) ? member.filter((part) => typeof part !== 'object') : [member];
      yield [prefix + key, parts.join(', ')];
    }
  }
}
