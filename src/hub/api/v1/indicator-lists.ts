import { z } from 'zod';
import { DAY } from '../../../clock/duration.js';
import { INDICATOR_ENTITY_TYPES } from '../../extraction/entity.js';
import { findListedEntities } from '../../indicators/entities.js';
import { countIndicators, presenceOf, searchIndicators } from '../../indicators/search.js';
import { relatedValues } from '../../reports/correlation.js';
import { LONGEST_SEARCH_TERM } from '../../reports/indexer.js';
import { flatMapInSteps } from '../../steps.js';
import { type Call, type Operation, operation } from '../operation.js';
import {
  cappedSliceOf,
  list,
  namedTypes,
  page,
  pageNumber,
  pageOf,
  pageSize,
  repeated,
  requiredTags,
  sliceOf,
  tagList,
  time,
  timeWindow,
  YEAR,
} from '../parameters.js';
import { indicatorItem, presentIndicator } from '../resources.js';

const filters = z.object({ from: time.optional(), to: time.optional(), enclaveIds: list });
const term = z.string().trim().max(LONGEST_SEARCH_TERM);

const searchQuery = filters.extend({
  searchTerm: term.optional(),
  entityTypes: list,
  tags: requiredTags,
  excludedTags: tagList,
  pageNumber,
  pageSize: pageSize(25, 1000),
});

const searchPage = page(
  indicatorItem.extend({ firstSeen: z.int(), lastSeen: z.int(), priorityLevel: z.string() }),
).extend({ totalElements: z.int(), totalPages: z.int() });

async function search(
  { db, caller }: Call,
  query: z.output<typeof searchQuery>,
): Promise<z.input<typeof searchPage>> {
  const filter = {
    ...timeWindow(query, db.clock.now(), YEAR, YEAR),
    scope: caller.scope(query.enclaveIds),
    companyId: caller.user.companyId,
    column: 'last_seen' as const,
    distinct: true,
    types: namedTypes(query.entityTypes, INDICATOR_ENTITY_TYPES),
    // The service ignores a shorter term here, where its other searches refuse one.
    term: [...(query.searchTerm ?? '')].length >= 3 ? query.searchTerm : undefined,
    hide: 'whitelisted' as const,
    allTags: query.tags,
    noTags: query.excludedTags,
  };
  const found = pageOf(await searchIndicators(db, filter, cappedSliceOf(query)), query, (row) => row);
  const items = await flatMapInSteps(found.items, (row) => {
    const presence = presenceOf(db, row.id, filter.scope);
    if (!presence) return [];
    const { firstSeen, lastSeen } = presence;
    return [{ ...presentIndicator(row), firstSeen, lastSeen, priorityLevel: 'NOT_FOUND' }];
  });
  const totalElements =
    query.pageNumber === 0 && !found.hasNext ? items.length : await countIndicators(db, filter);
  return { ...found, items, totalElements, totalPages: Math.ceil(totalElements / query.pageSize) };
}

export const indicatorListOperations: Operation[] = [
  operation(
    {
      route: 'GET /1.3/indicators',
      summary: 'Indicators of private enclaves, from a window of at most seven days',
      deprecated: true,
      query: filters.extend({
        tagIds: requiredTags,
        excludedTagIds: tagList,
        pageNumber,
        startPage: z.coerce.number().int().min(0).max(1_000_000).optional(),
        pageSize: pageSize(100, 1000),
      }),
      response: page(indicatorItem).extend({ page: z.int() }),
    },
    async ({ db, caller }, { query }) => {
      const request = { pageNumber: query.startPage ?? query.pageNumber, pageSize: query.pageSize };
      const filter = {
        ...timeWindow(query, db.clock.now(), 7 * DAY, 7 * DAY),
        scope: caller.ofType(caller.scope(query.enclaveIds), 'INTERNAL', 'RESEARCH', 'OTHER'),
        companyId: caller.user.companyId,
        column: 'updated' as const,
        distinct: true,
        types: INDICATOR_ENTITY_TYPES,
        hide: 'whitelisted' as const,
        allTags: query.tagIds,
        noTags: query.excludedTagIds,
      };
      const rows = await searchIndicators(db, filter, sliceOf(request));
      return { ...pageOf(rows, request, presentIndicator), page: request.pageNumber };
    },
  ),

  operation(
    {
      route: 'GET /1.3/indicators/search',
      summary: 'Search indicators',
      query: searchQuery,
      response: searchPage,
    },
    (call, { query }) => search(call, query),
  ),

  operation(
    {
      route: 'POST /1.3/indicators/search',
      summary: 'Search indicators, with the term in the body',
      query: searchQuery,
      body: z.object({ searchTerm: term.nullish() }).nullish(),
      response: searchPage,
    },
    (call, { query, body }) => search(call, { ...query, searchTerm: body?.searchTerm ?? query.searchTerm }),
  ),

  operation(
    {
      route: 'GET /1.3/indicators/related',
      summary: 'Indicators that share a report of the last 90 days with the given ones',
      query: z.object({ indicators: repeated, enclaveIds: list, pageNumber, pageSize: pageSize(100, 1000) }),
      response: page(indicatorItem),
    },
    async ({ db, caller }, { query }) => {
      const scope = caller.scope(query.enclaveIds);
      const entityIds = (await findListedEntities(db, query.indicators, scope)).found.map(({ id }) => id);
      const related = await relatedValues(db, { entityIds, scope }, caller.user.companyId, sliceOf(query));
      return pageOf(related, query, presentIndicator);
    },
  ),
];
