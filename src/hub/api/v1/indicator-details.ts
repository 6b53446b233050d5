import { z } from 'zod';
import { badRequest, notFound, quote } from '../../errors.js';
import { distinct, entityKey, INDICATOR_ENTITY_TYPES, indicatorType } from '../../extraction/entity.js';
import { findEntities, findListedEntities, type StoredEntity } from '../../indicators/entities.js';
import { presenceOf } from '../../indicators/search.js';
import { type StoredStatement, statementsAbout } from '../../indicators/statements.js';
import { tagsOfEntity } from '../../indicators/tags.js';
import { longList } from '../../lists.js';
import { flatMapInSteps, forEachInSteps } from '../../steps.js';
import { type Call, type Operation, operation } from '../operation.js';
import { list, namedTypes, page, pageNumber, pageOf, pageSize, repeated, sliceOf } from '../parameters.js';
import { wholeReply } from '../reply.js';
import { indicatorItem, presentIndicator, tagItem } from '../resources.js';

const MOST_VALUES = 10_000;
const scoped = z.object({ enclaveIds: list });

const metadata = indicatorItem.extend({
  guid: z.string(),
  priorityLevel: z.string(),
  noteCount: z.int(),
  sightings: z.int(),
  firstSeen: z.int(),
  lastSeen: z.int(),
  enclaveIds: z.array(z.string()),
  tags: z.array(tagItem),
  source: z.string().optional(),
  notes: z.array(z.string()),
});

const summary = z.object({
  value: z.string(),
  type: z.string(),
  reportId: z.string(),
  enclaveId: z.string(),
  source: z.object({ key: z.string(), name: z.string() }),
  score: z.object({ name: z.string(), value: z.string() }).optional(),
  created: z.int(),
  updated: z.int(),
  description: z.string(),
  attributes: z.array(
    z.object({
      name: z.string(),
      value: z.string(),
      logical_type: z.string(),
      logicalType: z.string(),
      description: z.string(),
    }),
  ),
  severityLevel: z.int().min(0).max(3).optional(),
});

function presentMetadata(
  { db, caller }: Call,
  entity: StoredEntity,
  scope: number[],
): z.input<typeof metadata> | undefined {
  const presence = presenceOf(db, entity.id, scope);
  if (!presence) return undefined;
  const { enclaveIds, reports, firstSeen, lastSeen } = presence;
  const statements = statementsAbout(db, entity.id, scope);
  const notes = statements.flatMap((statement) => statement.notes ?? []);
  return {
    ...presentIndicator(entity),
    guid: entityKey({ type: indicatorType(entity.type), value: entity.value }),
    priorityLevel: 'NOT_FOUND',
    noteCount: notes.length,
    sightings: statements.reduce((sum, statement) => sum + statement.sightings, reports),
    firstSeen,
    lastSeen,
    enclaveIds: enclaveIds.map((id) => caller.known(id).guid),
    tags: tagsOfEntity(db, entity.id, scope),
    source: statements.find((statement) => statement.source !== undefined)?.source,
    notes,
  };
}

function presentSummary(
  { caller }: Call,
  entity: StoredEntity,
  statement: StoredStatement,
): z.input<typeof summary> {
  return {
    value: entity.value,
    type: indicatorType(entity.type),
    reportId: statement.sourceReport ?? '',
    enclaveId: caller.known(statement.enclaveId).guid,
    source: { key: statement.sourceKey ?? '', name: statement.sourceName ?? '' },
    score: statement.score,
    created: statement.firstSeen,
    updated: statement.lastSeen,
    description: statement.description ?? '',
    attributes: (statement.attributes ?? []).map(({ type, value }) => ({
      name: type.toLowerCase().replace('_', ' '),
      value,
      // The interface spells it one way and the vendor's SDK reads the other.
      logical_type: type,
      logicalType: type,
      description: '',
    })),
    severityLevel: statement.severity ?? undefined,
  };
}

async function metadataOf(
  call: Call,
  wanted: readonly { value: string; indicatorType?: string | null }[],
  enclaveIds: readonly string[],
): Promise<z.input<typeof metadata>[]> {
  const scope = call.caller.scope(enclaveIds);
  const typed = wanted.filter((item) => item.indicatorType).length;
  if (typed > 0 && typed < wanted.length) throw badRequest('Give indicatorType on every entry, or on none.');
  const entities = await flatMapInSteps(wanted, (item) => {
    const types = namedTypes(item.indicatorType ? [item.indicatorType] : [], INDICATOR_ENTITY_TYPES);
    return findEntities(call.db, item.value, scope).filter((entity) => types.includes(entity.type));
  });
  return wholeReply(
    distinct(entities),
    (entity) => presentMetadata(call, entity, scope),
    'Ask about fewer values.',
  );
}

export const indicatorDetailOperations: Operation[] = [
  operation(
    {
      route: 'POST /1.3/indicators/metadata',
      summary: 'Sightings, dates, enclaves and tags of values',
      query: scoped,
      body: longList(z.object({ value: z.string(), indicatorType: z.string().nullish() }), MOST_VALUES),
      response: z.array(metadata),
    },
    (call, { query, body }) => metadataOf(call, body, query.enclaveIds),
  ),

  operation(
    {
      route: 'GET /1.3/indicators/metadata',
      summary: 'Metadata of values, with `types` in the order of `values`',
      deprecated: true,
      query: scoped.extend({ values: repeated, types: list }),
      response: z.array(metadata),
    },
    async (call, { query }) => {
      if (query.types.length === 0) {
        const { found } = await findListedEntities(
          call.db,
          query.values,
          call.caller.scope(query.enclaveIds),
        );
        return metadataOf(call, found, query.enclaveIds);
      }
      const values =
        query.values.length < query.types.length ? query.values.join(',').split(',') : query.values;
      if (values.length !== query.types.length) throw badRequest('Give as many types as values.');
      const wanted = values.map((value, index) => ({ value, indicatorType: query.types[index] }));
      return metadataOf(call, wanted, query.enclaveIds);
    },
  ),

  operation(
    {
      route: 'GET /1.3/indicators/:value/metadata',
      summary: 'Metadata of one value',
      deprecated: true,
      query: scoped,
      response: metadata,
    },
    async (call, { path, query }) => {
      const [found] = await metadataOf(call, [path], query.enclaveIds);
      if (!found) throw notFound(`${quote(path.value)} is not a known indicator.`);
      return found;
    },
  ),

  operation(
    {
      route: 'POST /1.3/indicators/summaries',
      summary: 'What intelligence sources say about values',
      query: scoped.extend({ pageNumber, pageSize: pageSize(25, 100) }),
      body: longList(z.string(), MOST_VALUES),
      response: page(summary).extend({ totalElements: z.int(), totalPages: z.int(), empty: z.boolean() }),
    },
    async (call, { query, body }) => {
      const scope = call.caller.scope(query.enclaveIds);
      const entities = distinct(await flatMapInSteps(body, (value) => findEntities(call.db, value, scope)));
      const { limit, offset } = sliceOf(query);
      const wanted: z.input<typeof summary>[] = [];
      let totalElements = 0;
      await forEachInSteps(entities, (entity) => {
        for (const statement of statementsAbout(call.db, entity.id, scope)) {
          if (statement.sourceKey === null) continue;
          if (totalElements++ >= offset && wanted.length < limit)
            wanted.push(presentSummary(call, entity, statement));
        }
      });
      const result = pageOf(wanted, query, (item) => item);
      const totalPages = Math.ceil(totalElements / query.pageSize);
      return { ...result, totalElements, totalPages, empty: result.items.length === 0 };
    },
  ),
];
