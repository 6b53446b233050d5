import { z } from 'zod';
import { DAY } from '../../../clock/duration.js';
import { badRequest, quote } from '../../errors.js';
import { INDICATOR_ENTITY_TYPES } from '../../extraction/entity.js';
import { findListedEntities } from '../../indicators/entities.js';
import { SEARCH_CAP } from '../../indicators/filter.js';
import { correlatedReportIds } from '../../reports/correlation.js';
import { requireProcessed, SUBMISSION_STATUSES, statusOf } from '../../reports/index-queue.js';
import { notesOf } from '../../reports/notes.js';
import { valuesOf } from '../../reports/occurrences.js';
import { findReport, reportInScope } from '../../reports/report.js';
import { matchReports, searchReports } from '../../reports/search.js';
import { flatMapInSteps } from '../../steps.js';
import { type Call, type Operation, operation } from '../operation.js';
import {
  cappedSliceOf,
  flag,
  idType,
  list,
  page,
  pageNumber,
  pageOf,
  pageSize,
  repeated,
  requiredTags,
  searchTerm,
  sliceOf,
  tagList,
  time,
  timeWindow,
  word,
  YEAR,
} from '../parameters.js';
import { fillReply, wholeReply } from '../reply.js';
import {
  DISTRIBUTION_TYPES,
  indicatorItem,
  listedReport,
  presentIndicator,
  presentListedReport,
  presentReport,
  reportItem,
} from '../resources.js';

const filters = z.object({
  from: time.optional(),
  to: time.optional(),
  enclaveIds: list,
  tags: requiredTags,
  excludedTags: tagList,
});

const searchQuery = filters.extend({
  searchTerm: searchTerm.optional(),
  pageNumber,
  pageSize: pageSize(25, 100),
});
const correlationQuery = z.object({ indicators: repeated, enclaveIds: list });

const reportDetail = listedReport.extend({
  externalId: z.string().nullable(),
  copiedFrom: z.string().optional(),
  notes: z
    .array(z.object({ note: z.string(), user: z.string(), created: z.int(), updated: z.int() }))
    .optional(),
});

async function search(call: Call, query: z.output<typeof searchQuery>): Promise<z.input<typeof searchPage>> {
  const { db, caller } = call;
  const filter = {
    ...timeWindow(query, db.clock.now(), DAY, YEAR),
    column: 'updated' as const,
    scope: caller.scope(query.enclaveIds),
    term: query.searchTerm,
    allTags: query.tags,
    noTags: query.excludedTags,
  };
  const reports = await searchReports(db, filter, cappedSliceOf(query));
  return pageOf(reports, query, (report) => presentListedReport(call, report, false));
}
const searchPage = page(listedReport);

async function correlated(
  { db, caller }: Call,
  query: z.output<typeof correlationQuery>,
  limit: number,
): Promise<number[]> {
  const scope = caller.scope(query.enclaveIds);
  const { found, unknown } = await findListedEntities(db, query.indicators, caller.scope());
  if (unknown[0] !== undefined) throw badRequest(`${quote(unknown[0])} is not a known indicator.`);
  const location = found.find(({ type }) => type === 'URL' || type === 'DOMAIN');
  if (location)
    throw badRequest(`Reports cannot be correlated by a URL or domain. Remove ${quote(location.value)}.`);
  return correlatedReportIds(db, { entityIds: found.map(({ id }) => id), scope }, limit);
}

export const reportListOperations: Operation[] = [
  operation(
    {
      route: 'GET /1.3/reports',
      summary: 'The 25 latest reports of a window of at most one day',
      deprecated: true,
      query: filters.extend({ distributionType: word(DISTRIBUTION_TYPES).default('ENCLAVE') }),
      response: page(listedReport),
    },
    async (call, { query }) => {
      const { db, caller } = call;
      const community =
        query.distributionType === 'COMMUNITY' ? caller.ofType(caller.scope(), 'COMMUNITY') : [];
      const filter = {
        ...timeWindow(query, db.clock.now(), DAY, DAY),
        column: 'updated' as const,
        scope: [...new Set([...caller.scope(query.enclaveIds), ...community])],
        allTags: query.tags,
        noTags: query.excludedTags,
      };
      const first = { pageNumber: 0, pageSize: 25 };
      const found = pageOf(await matchReports(db, filter, sliceOf(first)), first, (id) => id);
      // A client goes on from the time of the last report, so a page of large ones can end early.
      const { items, cutAfter } = await fillReply(found.items, (id) => {
        const report = reportInScope(db, id, filter.scope);
        return report && presentListedReport(call, report);
      });
      return { ...found, items, hasNext: found.hasNext || cutAfter !== undefined };
    },
  ),

  operation(
    { route: 'GET /1.3/reports/search', summary: 'Search reports', query: searchQuery, response: searchPage },
    (call, { query }) => search(call, query),
  ),

  operation(
    {
      route: 'POST /1.3/reports/search',
      summary: 'Search reports, with the term in the body',
      query: searchQuery,
      body: z.object({ searchTerm: searchTerm.nullish() }).nullish(),
      response: searchPage,
    },
    (call, { query, body }) => search(call, { ...query, searchTerm: body?.searchTerm ?? query.searchTerm }),
  ),

  operation(
    {
      route: 'GET /1.3/reports/correlated',
      summary: 'Reports that hold any of the values',
      query: correlationQuery.extend({ pageNumber, pageSize: pageSize(25, 100) }),
      response: page(reportItem),
    },
    async (call, { query }) => {
      const { limit, offset } = cappedSliceOf(query);
      const found = pageOf((await correlated(call, query, offset + limit)).slice(offset), query, (id) => id);
      const scope = call.caller.scope(query.enclaveIds);
      const present = (id: number): z.input<typeof reportItem> | undefined => {
        const report = reportInScope(call.db, id, scope);
        return report && presentReport(call, report);
      };
      return { ...found, items: await wholeReply(found.items, present, 'Ask for a smaller pageSize.') };
    },
  ),

  operation(
    {
      route: 'GET /1.3/reports/correlate',
      summary: 'The ids of the reports that hold any of the values',
      deprecated: true,
      query: correlationQuery,
      response: z.array(z.string()),
    },
    async (call, { query }) => {
      const scope = call.caller.scope(query.enclaveIds);
      return flatMapInSteps(await correlated(call, query, SEARCH_CAP), (id) =>
        [reportInScope(call.db, id, scope)?.guid ?? []].flat(),
      );
    },
  ),
];

export const reportReadOperations: Operation[] = [
  operation(
    {
      route: 'GET /1.3/reports/:id',
      summary: 'One report',
      query: z.object({ idType, includeNotes: flag.default(false) }),
      response: reportDetail,
    },
    (call, { path, query }) => {
      const report = findReport(
        call.db,
        call.caller,
        { id: path.id, external: query.idType === 'EXTERNAL' },
        'read',
      );
      return {
        ...presentListedReport(call, report),
        externalId: report.externalId,
        copiedFrom: report.copiedFrom ?? undefined,
        notes: query.includeNotes ? notesOf(call.db, report) : undefined,
      };
    },
  ),

  operation(
    {
      route: 'GET /1.3/reports/:id/indicators',
      summary: "A report's indicators; 404 until they are extracted",
      query: z.object({
        idType,
        applyWhitelist: flag.default(true),
        pageNumber,
        pageSize: pageSize(100, 1000),
      }),
      response: page(indicatorItem.extend({ weight: z.int(), whitelisted: z.boolean().optional() })),
    },
    ({ db, caller }, { path, query }) => {
      const report = findReport(db, caller, { id: path.id, external: query.idType === 'EXTERNAL' }, 'read');
      requireProcessed(db, report);
      const values = valuesOf(db, report.id, {
        ...sliceOf(query),
        companyId: caller.user.companyId,
        types: INDICATOR_ENTITY_TYPES,
        hideWhitelisted: query.applyWhitelist,
      });
      return pageOf(values, query, (value) => ({
        ...presentIndicator(value),
        weight: 1,
        whitelisted: query.applyWhitelist ? undefined : value.whitelisted === 1,
      }));
    },
  ),

  ...(['1.3/reports', '2.0/submissions'] as const).map((collection) =>
    operation(
      {
        route: `GET /${collection}/:id/status`,
        summary: "How far a report's processing has come",
        response: z.object({ id: z.string(), status: z.enum(SUBMISSION_STATUSES), errorMessage: z.string() }),
      },
      ({ db, caller }, { path }) => {
        const report = findReport(db, caller, { id: path.id }, 'read');
        const status = statusOf(db, report);
        const errorMessage =
          status === 'SUBMISSION_FAILURE' ? 'Indexing failed, and will be tried again.' : '';
        return { id: report.guid, status, errorMessage };
      },
    ),
  ),
];
