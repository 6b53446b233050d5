import type { HubDb } from '../db/database.js';
import { badRequest, HubError, quote } from '../errors.js';
import { classifyAs } from '../extraction/classify.js';
import { type Entity, type EntityType, entityKey, typesNamed } from '../extraction/entity.js';
import { recognise } from '../indicators/recognise.js';
import type { StatedEntity, Statement } from '../indicators/statements.js';
import { type ChosenColumns, type Field, listHeaders, plainHeader, requireColumns } from './columns.js';
import { readCsv } from './csv.js';
import { type DateOrder, inferDateOrder, timeOf } from './dates.js';
import { readJson } from './json.js';
import { inferScale, severityOf } from './scores.js';
import type { Row } from './table.js';
import { textOf } from './text.js';

export interface FeedOptions {
  readonly column?: ChosenColumns;
  /** The highest possible score. */
  readonly scale?: number;
  /** The score of rows that have none. */
  readonly severity?: string;
  readonly dateOrder?: DateOrder;
}

export interface Feed {
  /** One for each value. */
  readonly entries: StatedEntity[];
  readonly rejected: { place: string; reason: string }[];
  /** The header that each field was read from. */
  readonly columns: ChosenColumns;
  readonly scale: number | undefined;
}

const DATE_FIELDS = ['first-seen', 'last-seen', 'valid-from', 'valid-until'] as const;
const ATTRIBUTE_FIELDS = [
  ['malware', 'MALWARE'],
  ['actor', 'THREAT_ACTOR'],
  ['cve', 'CVE'],
] as const;
const BLANK = /^(?:|unknown|none|null|nan|#?n\/?a|[–—?]|-+)$/i;

/** Reads a file of scored indicators. A bad row is rejected alone; a doubt about the whole file refuses it. */
export function readFeed(db: HubDb, bytes: Buffer, options: FeedOptions): Feed {
  const text = textOf(bytes);
  const isJson = /^\s*(?:(?:\/\/.*\n|\/\*[^*]*\*\/)\s*){0,20}(?:\{|\[\s*(?:[[\]{"/]|$))/.test(
    text.slice(0, 10_000),
  );
  const { headers, rows } = isJson ? readJson(text) : readCsv(text, options.column ?? {});
  if (rows.length === 0) throw badRequest('The file holds no indicators.');
  const columns = requireColumns(headers, options.column ?? {});
  const headerOf = (field: Field): string => columns[field].map((at) => headers[at]).join(', ');
  const cellOf = (row: Row, field: Field): string => row.cells[columns[field][0] ?? -1] ?? '';
  const cellsOf = (field: Field): string[] => rows.flatMap((row) => (row.fault ? [] : cellOf(row, field)));
  if (columns.score.length === 0 && options.severity === undefined) {
    throw badRequest(
      `No column is known to hold the scores. ${listHeaders(headers)} Name one with --column score=HEADER, or score every row with --severity.`,
    );
  }
  const scale = options.scale ?? inferScale(headerOf('score'), cellsOf('score'));
  const dateOrder = options.dateOrder ?? inferDateOrder(DATE_FIELDS.flatMap(cellsOf));
  const scoreName = headerOf('score').replace(/\.value$/, '');
  const isConfidence = plainHeader(scoreName).includes('confidence');

  const statementOf = (row: Row): Statement => {
    const written = cellOf(row, 'score');
    const stated = severityOf(written, scale);
    // No confidence that a value is malicious is not a finding that it is benign.
    const own = isConfidence && stated === 0 && /\d/.test(written) ? undefined : stated;
    const [firstSeen, lastSeen, validFrom, validUntil] = DATE_FIELDS.map((field) =>
      timeOf(cellOf(row, field), dateOrder),
    );
    return {
      severity: own ?? severityOf(options.severity ?? ''),
      score: stated === undefined ? undefined : { name: scoreName, value: written },
      description: cellOf(row, 'description').slice(0, 10_000) || undefined,
      attributes: ATTRIBUTE_FIELDS.flatMap(([field, type]) =>
        namesIn(cellOf(row, field)).map((name) => ({
          type,
          value: field === 'actor' ? name : name.toUpperCase(),
        })),
      ),
      firstSeen,
      lastSeen,
      validFrom,
      validUntil,
    };
  };
  const entitiesOf = (row: Row): Entity[] => {
    const filled = columns.value.filter((at) => !BLANK.test(row.cells[at] ?? ''));
    if (filled.length === 0) throw badRequest('it has no value');
    return filled.map((at) => entityOf(db, row.cells[at] ?? '', cellOf(row, 'type') || (headers[at] ?? '')));
  };

  const entries = new Map<string, StatedEntity>();
  const rejected: Feed['rejected'] = [];
  for (const row of rows) {
    try {
      if (row.fault) throw badRequest(row.fault);
      const entities = entitiesOf(row);
      const statement = statementOf(row);
      for (const entity of entities) {
        const key = entityKey(entity);
        entries.set(key, { ...entity, statement: merge(entries.get(key)?.statement, statement) });
      }
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      rejected.push({ place: row.place, reason: error.message });
    }
  }
  const found = (Object.keys(columns) as Field[]).filter((field) => columns[field].length > 0);
  const named = Object.fromEntries(found.map((field) => [field, headerOf(field)]));
  return { entries: [...entries.values()], rejected, columns: named, scale };
}

function namesIn(cell: string): string[] {
  const names = cell.split(/[,;|]/, 50).map((name) => name.trim().slice(0, 500));
  return names.filter((name) => !BLANK.test(name));
}

/** A stated type settles what the value alone leaves open, such as whether "evil.zip" is a host or a file. */
function entityOf(db: HubDb, cell: string, typeName: string): Entity {
  // Spreadsheets keep a value from being read as a number by writing ="..." or a leading apostrophe.
  const value = /^="(.*)"$/.exec(cell)?.[1] ?? cell.replace(/^'/, '');
  const types = typesMeant(typeName);
  const entity = (types.length > 0 ? classifyAs(value, types) : undefined) ?? recognise(db, value);
  if (!entity) throw badRequest(`${quote(cell)} is not an indicator`);
  return entity;
}

function typesMeant(name: string): EntityType[] {
  if (/^(?:domain|host|fqdn)/i.test(name)) return ['DOMAIN'];
  if (/^file[ _-]?(?:name|path)$/i.test(name)) return ['SOFTWARE'];
  if (/^reg(?:istry)?[ _-]?key$/i.test(name)) return ['REGISTRY_KEY'];
  return typesNamed(name);
}

/** Of two rows about one value the more severe stands, with the dates of both. */
function merge(earlier: Statement | undefined, later: Statement): Statement {
  if (!earlier) return later;
  const both = (
    field: 'firstSeen' | 'lastSeen',
    pick: (...times: number[]) => number,
  ): number | undefined => {
    const times = [earlier[field], later[field]].filter((time) => time !== undefined);
    return times.length > 0 ? pick(...times) : undefined;
  };
  const worse = (earlier.severity ?? -1) > (later.severity ?? -1) ? earlier : later;
  return { ...worse, firstSeen: both('firstSeen', Math.min), lastSeen: both('lastSeen', Math.max) };
}
