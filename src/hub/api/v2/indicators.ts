import { z } from 'zod';
import { notFound, quote } from '../../errors.js';
import { distinct, OBSERVABLE_TYPES } from '../../extraction/entity.js';
import { LONGEST_VALUE } from '../../extraction/names.js';
import type { IndicatorFilter } from '../../indicators/filter.js';
import {
  countIndicators,
  type IndicatorRow,
  indicatorByGuid,
  presenceOf,
  searchIndicators,
} from '../../indicators/search.js';
import { SEVERITIES, statementsAbout } from '../../indicators/statements.js';
import { alterTagsOfValue, tagsOfEntity } from '../../indicators/tags.js';
import { attribute, observable } from '../../reports/findings.js';
import { inheritedTags } from '../../reports/tags.js';
import { isSafelisted } from '../../safelists/entries.js';
import { tagName } from '../../tag-names.js';
import { type Call, type Operation, operation } from '../operation.js';
import { word } from '../parameters.js';
import { knownEntities } from '../v1/indicator-writes.js';
import { cursorPage, optionalList, searchBody, searchPage, searchQuery } from './cursor.js';

const COLUMNS = {
  CREATED: 'created',
  UPDATED: 'updated',
  PROCESSED_AT: 'processed_at',
  FIRST_SEEN: 'first_seen',
  LAST_SEEN: 'last_seen',
} as const;

const valueSearch = searchBody.extend({
  sortOrder: word(['ASC', 'DESC']).nullish(),
  types: optionalList(z.enum(OBSERVABLE_TYPES)),
});

const typedValue = z.object({ value: z.string(), type: z.string() });
export const tagChanges = z.object({ addedTags: optionalList(tagName), removedTags: optionalList(tagName) });
const tagsReply = z.object({ tags: z.array(z.string()) });

const searchedIndicator = z.object({
  guid: z.string(),
  enclaveGuid: z.string(),
  workflowGuid: z.string(),
  observable: typedValue,
  priorityScore: z.enum(['UNKNOWN', ...SEVERITIES]),
  attributes: z.array(typedValue),
  userTags: z.array(z.string()),
  submissionTags: z.array(z.string()),
  scoreContexts: z.array(
    z.object({
      enclaveGuid: z.string(),
      enclaveName: z.string(),
      sourceName: z.string(),
      normalizedScore: z.number(),
      weight: z.number(),
      properties: z.record(z.string(), z.array(z.string())),
    }),
  ),
  created: z.int(),
  updated: z.int(),
  processedAt: z.int(),
  validFrom: z.int().optional(),
  validUntil: z.int().optional(),
  safelisted: z.boolean(),
});

const searchedObservable = typedValue.extend({
  firstSeen: z.int(),
  lastSeen: z.int(),
  enclaveGuids: z.array(z.string()),
  tags: z.array(z.string()),
});

function tagNames({ db }: Call, entityId: number, scope: readonly number[]): string[] {
  return [...new Set(tagsOfEntity(db, entityId, scope).map((tag) => tag.name))];
}

function presentIndicator(
  call: Call,
  row: IndicatorRow,
  readable: number[],
): z.input<typeof searchedIndicator> {
  const { db, caller } = call;
  const statements = statementsAbout(db, row.id, readable, { withSubmissions: true });
  const scored = statements.filter((statement) => statement.severity !== null);
  const attributes = statements.flatMap((statement) => statement.attributes ?? []);
  // Only the indicator's own enclave says how long it holds there.
  const own = statements.filter((statement) => statement.enclaveId === row.enclaveId);
  const enclaveGuid = caller.known(row.enclaveId).guid;
  return {
    guid: row.guid,
    enclaveGuid,
    workflowGuid: enclaveGuid,
    observable: { value: row.value, type: row.type },
    priorityScore:
      SEVERITIES[scored.reduce((most, each) => Math.max(most, each.severity ?? -1), -1)] ?? 'UNKNOWN',
    attributes: distinct(attributes),
    userTags: tagNames(call, row.id, [row.enclaveId]),
    submissionTags: inheritedTags(db, row.id, row.enclaveId),
    scoreContexts: scored.map(({ enclaveId, sourceName, severity, properties = {} }) => {
      const { guid, name } = caller.known(enclaveId);
      return {
        enclaveGuid: guid,
        enclaveName: name,
        sourceName: sourceName ?? name,
        normalizedScore: severity ?? -1,
        weight: 1,
        properties: Object.fromEntries(Object.entries(properties).map(([key, value]) => [key, [value]])),
      };
    }),
    created: row.created,
    updated: row.updated,
    processedAt: row.processedAt,
    validFrom: own.find((statement) => statement.validFrom !== undefined)?.validFrom,
    validUntil: own.find((statement) => statement.validUntil !== undefined)?.validUntil,
    safelisted: isSafelisted(db, caller.user.companyId, row.id),
  };
}

function searchValues<Item>(
  { db, caller }: Call,
  request: z.output<typeof valueSearch>,
  own: Partial<IndicatorFilter> & Pick<IndicatorFilter, 'column'>,
  present: (row: IndicatorRow, scope: readonly number[]) => Item | undefined,
): ReturnType<typeof searchPage<IndicatorRow, Item>> {
  const filter = {
    ...own,
    scope: caller.scope(request.enclaveGuids),
    companyId: caller.user.companyId,
    ascending: request.sortOrder === 'ASC',
    types: request.types.length > 0 ? request.types : OBSERVABLE_TYPES,
    term: request.queryTerm ?? undefined,
    anyTags: request.includedTags,
    noTags: request.excludedTags,
  };
  return searchPage<IndicatorRow, Item>(
    {
      order: `${filter.column} ${request.sortOrder ?? 'DESC'}`,
      pageSize: request.pageSize ?? 25,
      cursor: request.cursor,
      bounds: request,
      now: db.clock.now(),
      find: (window, slice) => searchIndicators(db, { ...filter, ...window }, slice),
      count: (window) => countIndicators(db, { ...filter, ...window }),
      position: (row) => [row.sortTime, row.rowId],
    },
    (row) => present(row, filter.scope),
  );
}

export const valueOperations: Operation[] = [
  operation(
    {
      route: 'POST /2.0/indicators/search',
      summary: 'Search the scored values of each enclave',
      query: searchQuery,
      body: valueSearch
        .extend({
          sortColumn: word(['CREATED', 'UPDATED', 'PROCESSED_AT']).nullish(),
          priorityScores: optionalList(z.int().min(-1).max(3)),
          attributes: optionalList(attribute),
          relatedObservables: optionalList(
            observable.extend({ value: z.string().min(1).max(LONGEST_VALUE) }),
          ),
          includeSafelisted: z.boolean().nullish(),
        })
        .prefault({}),
      response: cursorPage(searchedIndicator),
    },
    (call, { query, body }) => {
      const informedBy = call.caller.scope();
      const filter = {
        column: COLUMNS[body.sortColumn ?? 'UPDATED'],
        hide: body.includeSafelisted ? undefined : ('safelisted' as const),
        inheritTags: true,
        informedBy,
        scores: body.priorityScores,
        attributes: body.attributes,
        related: body.relatedObservables,
      };
      return searchValues(call, { ...body, ...query }, filter, (row) =>
        presentIndicator(call, row, informedBy),
      );
    },
  ),

  operation(
    {
      route: 'POST /2.0/observables/search',
      summary: 'Search values across enclaves',
      query: searchQuery,
      body: valueSearch
        .extend({
          sortColumn: word(['FIRST_SEEN', 'LAST_SEEN']).nullish(),
          includedTags: optionalList(tagName, 20),
          excludedTags: optionalList(tagName, 20),
        })
        .prefault({}),
      response: cursorPage(searchedObservable),
    },
    (call, { query, body }) => {
      const filter = { column: COLUMNS[body.sortColumn ?? 'LAST_SEEN'], distinct: true };
      return searchValues(call, { ...body, ...query }, filter, ({ id, type, value }, scope) => {
        const presence = presenceOf(call.db, id, scope);
        if (!presence) return undefined;
        const { firstSeen, lastSeen, enclaveIds } = presence;
        const enclaveGuids = enclaveIds.map((enclaveId) => call.caller.known(enclaveId).guid);
        return { type, value, firstSeen, lastSeen, enclaveGuids, tags: tagNames(call, id, scope) };
      });
    },
  ),

  operation(
    {
      route: 'POST /2.0/indicators/:guid/alter-tags',
      audit: 'tags-changed',
      summary: 'Add and remove tags of an indicator',
      needs: ['update'],
      body: tagChanges.extend({ enclaveGuid: z.string() }),
      response: tagsReply,
    },
    (call, { path, body }) => {
      const enclave = call.caller.enclave(body.enclaveGuid, 'update');
      const entity = indicatorByGuid(call.db, path.guid, [...call.caller.scope(), enclave.id]);
      if (!entity) throw notFound(`There is no indicator ${quote(path.guid)}.`);
      alterTagsOfValue(call.db, entity, enclave.id, { added: body.addedTags, removed: body.removedTags });
      return { tags: enclave.read ? tagNames(call, entity.id, [enclave.id]) : [] };
    },
  ),

  operation(
    {
      route: 'POST /2.0/observables/alter-tags',
      audit: 'tags-changed',
      summary: 'Add and remove tags of a value',
      needs: ['update'],
      body: tagChanges.extend({ enclaveGuid: z.string(), observableValue: z.string() }),
      response: tagsReply,
    },
    (call, { body }) => {
      const enclave = call.caller.enclave(body.enclaveGuid, 'update');
      const tags = knownEntities(call, body.observableValue).flatMap((entity) => {
        alterTagsOfValue(call.db, entity, enclave.id, { added: body.addedTags, removed: body.removedTags });
        return enclave.read ? tagNames(call, entity.id, [enclave.id]) : [];
      });
      return { tags: [...new Set(tags)] };
    },
  ),
];
