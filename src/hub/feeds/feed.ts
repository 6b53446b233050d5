import type { Vocabulary } from '../../formats/feeds/cells.js';
import { isDomainType, isFileType } from '../../formats/feeds/cells.js';
import type { ChosenColumns } from '../../formats/feeds/columns.js';
import { type Remarks, readFeed as readRows } from '../../formats/feeds/feed.js';
import { describeColumns } from '../../formats/feeds/layout.js';
import { severityOf } from '../../formats/feeds/scores.js';
import type { FeedOptions } from '../../formats/feeds/settle.js';
import { settleLayout } from '../../formats/feeds/settle.js';
import { FeedError } from '../../formats/feeds/table.js';
import { textOf } from '../../formats/feeds/text.js';
import type { HubDb } from '../db/database.js';
import { badRequest } from '../errors.js';
import { classify, classifyAs } from '../extraction/classify.js';
import type { Entity, EntityType } from '../extraction/entity.js';
import { entityKey, typesNamed } from '../extraction/entity.js';
import { recognise } from '../indicators/recognise.js';
import type { StatedEntity, Statement } from '../indicators/statements.js';

export interface HubFeedOptions extends FeedOptions {
  /** The score of rows that have none. */
  readonly severity?: string;
}

export interface Feed {
  /** One for each value. */
  readonly entries: StatedEntity[];
  readonly rejected: { place: string; reason: string }[];
  /** The header that each field was read from. */
  readonly columns: ChosenColumns;
  readonly scale: number | undefined;
}

/** Reads a file of scored indicators. A bad row is rejected alone; a doubt about the whole file refuses it. */
export function readFeed(db: HubDb, bytes: Buffer, options: HubFeedOptions): Feed {
  try {
    return readEntries(db, textOf(bytes), options);
  } catch (error) {
    throw error instanceof FeedError ? badRequest(error.message) : error;
  }
}

function readEntries(db: HubDb, text: string, options: HubFeedOptions): Feed {
  const vocabulary: Vocabulary<Entity> = {
    // A stated type settles what the value alone leaves open, such as whether "evil.zip" is a host or a file.
    read(value, typeName): Entity | undefined {
      const types = typesMeant(typeName);
      return (types.length > 0 ? classifyAs(value, types) : undefined) ?? recognise(db, value);
    },
  };
  // A malware family's name is a value too, but shows nothing about which column holds them.
  const plain: Vocabulary<Entity> = {
    read: (value, typeName) => (typeName ? vocabulary.read(value, typeName) : classify(value)),
  };
  const layout = settleLayout(text, plain, { ...options, needsScores: options.severity === undefined });
  const fallback = severityOf(options.severity ?? '');
  const { rows, placeOf } = readRows(text, vocabulary, layout);
  const entries = new Map<string, StatedEntity>();
  const rejected: Feed['rejected'] = [];
  for (const row of rows) {
    if (row.rejection !== undefined) {
      rejected.push({ place: placeOf(row), reason: row.rejection });
      continue;
    }
    const statement = statementOf(row.remarks, fallback);
    for (const entity of row.values) {
      const key = entityKey(entity);
      entries.set(key, { ...entity, statement: merge(entries.get(key)?.statement, statement) });
    }
  }
  return { entries: [...entries.values()], rejected, columns: describeColumns(layout), scale: layout.scale };
}

function statementOf(
  { malware, actors, cves, severity, ...rest }: Remarks,
  fallback: number | undefined,
): Statement {
  return {
    severity: severity ?? fallback,
    ...rest,
    attributes: [
      ...malware.map((name) => ({ type: 'MALWARE' as const, value: name.toUpperCase() })),
      ...actors.map((value) => ({ type: 'THREAT_ACTOR' as const, value })),
      ...cves.map((name) => ({ type: 'CVE' as const, value: name.toUpperCase() })),
    ],
  };
}

function typesMeant(name: string): EntityType[] {
  if (name === '') return [];
  if (isDomainType(name)) return ['DOMAIN'];
  if (isFileType(name)) return ['SOFTWARE'];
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
