import { stripComments } from 'jsonc-parser';
import { parseJson } from '../json.js';
import type { Row, Table } from './table.js';
import { FeedError, quote } from './table.js';

const DEEPEST = 4;
const MOST_COLUMNS = 1000;

type Members = Record<string, unknown>;
const isObject = (value: unknown): value is Members =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Error);

type IsValue = (cell: string) => boolean;
/** Records by where they lie, such as `data.ips`. */
type Groups = [path: string, records: unknown[]][];

export const looksLikeJson = (text: string): boolean =>
  /^\s*(?:(?:\/\/.*\n|\/\*[^*]*\*\/)\s*){0,20}(?:\{|\[\s*(?:[[\]{"/]|$))/.test(text.slice(0, 10_000));

/**
 * A list of records or of values, perhaps inside a wrapper; one record a line; or an object keyed by value. Given
 * `paths`, it rejects records that lie elsewhere, as those of an error do.
 */
export function readJson(
  text: string,
  isValue: IsValue,
  paths?: readonly string[],
): Table & { paths: string[] } {
  const document = documentOf(text);
  if (isObject(document) && document.type === 'bundle')
    throw new FeedError('The file is a STIX bundle. Post it to a collection of the bridge.');
  const groups: Groups = isObject(document)
    ? (recordsUnder(document, '', isValue) ?? [['', [document]]])
    : [['', Array.isArray(document) ? document : []]];
  let count = isObject(document) && groups.length === 1 && groups[0]?.[0] !== '' ? document.count : undefined;
  const positions = new Map<string, number>();
  const rows: Row[] = [];
  for (const [path, records] of groups) {
    for (const record of records) {
      const number = rows.length + 1;
      // Spamhaus closes with a record about the others.
      if (isObject(record) && record.type === 'metadata') count = record.records;
      else if (record instanceof Error)
        rows.push({
          number,
          cells: [],
          fault: `it is not JSON: ${record.message}`,
          isShort: record === records.at(-1),
        });
      else if (paths && !paths.includes(path))
        rows.push({
          number,
          cells: [],
          fault: `it lies under ${quote(path)}, where the feed had no records`,
        });
      else rows.push({ number, cells: cellsOfRecord(record, positions) });
    }
  }
  return {
    headers: [...positions.keys()],
    rows: () => rows,
    statedCount: typeof count === 'number' ? count : undefined,
    paths: [...new Set(groups.map(([path]) => path))],
  };
}

function cellsOfRecord(record: unknown, positions: Map<string, number>): string[] {
  const cells: string[] = [];
  for (const [name, cell] of flatten(isObject(record) ? record : { value: record })) {
    if (!positions.has(name) && positions.size < MOST_COLUMNS) positions.set(name, positions.size);
    const position = positions.get(name);
    if (position !== undefined) cells[position] = cell.trim();
  }
  return cells;
}

function attempt(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    return error;
  }
}

function documentOf(text: string): unknown {
  const document = attempt(text);
  if (!(document instanceof Error)) return document;
  const lenient = strictForm(text);
  const repaired = attempt(lenient);
  if (!(repaired instanceof Error)) return repaired;
  const lines = lenient.split('\n').filter((line) => line.trim() !== '');
  if (isObject(attempt(lines[0] ?? ''))) return lines.map(attempt);
  try {
    return parseJson(lenient);
  } catch (error) {
    throw new FeedError(`The file is not valid JSON on ${(error as Error).message}`);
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

/** Every list of records in a wrapper, so that `{ "ips": [...], "domains": [...] }` loses none. */
function recordsUnder(wrapper: Members, path: string, isValue: IsValue): Groups | undefined {
  const members = Object.entries(wrapper);
  const isText = (member: unknown): boolean => typeof member === 'string' && isValue(member);
  if (members.some(([key, member]) => key.toLowerCase() === 'value' && isText(member))) return undefined;
  const keys = members.slice(0, 1000);
  if (keys.length > 0 && keys.filter(([key]) => isValue(key)).length > keys.length / 2) {
    const records = members.map(([value, about]) =>
      isObject(about) ? { value, ...about } : { value, score: about },
    );
    return [[`${path}{}`, records]];
  }
  const holdsValue = (record: unknown): boolean =>
    isObject(record) ? [...flatten(record)].some(([, cell]) => isValue(cell)) : isText(record);
  const groups = members.flatMap(([key, member]): Groups => {
    // ThreatFox keys its lists by id.
    const name = path + (/^\d+$/.test(key) ? '*' : key);
    if (Array.isArray(member)) return member.slice(0, 100).some(holdsValue) ? [[name, member]] : [];
    const isDeep = name.split('.').length >= DEEPEST;
    return (isObject(member) && !isDeep && recordsUnder(member, `${name}.`, isValue)) || [];
  });
  // Beside records, a list of bare values is the feed's own references.
  const records = groups.filter(([, list]) => list.some(isObject));
  return groups.length > 0 ? (records.length > 0 ? records : groups) : undefined;
}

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
