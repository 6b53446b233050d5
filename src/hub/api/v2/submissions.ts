import { z } from 'zod';
import { audited } from '../../audit.js';
import { badRequest } from '../../errors.js';
import { OBSERVABLE_TYPES } from '../../extraction/entity.js';
import { SEARCH_CAP } from '../../indicators/filter.js';
import { structuredContent } from '../../reports/findings.js';
import { requireProcessed } from '../../reports/index-queue.js';
import { valuesOf } from '../../reports/occurrences.js';
import {
  bodyOf,
  findReport,
  findReportToEdit,
  type Report,
  type ReportReference,
  reportByGuid,
  reportInScope,
  trackedReport,
} from '../../reports/report.js';
import { matchReports, searchReports } from '../../reports/search.js';
import { alterReportTags, tagsOfReport } from '../../reports/tags.js';
import { deleteReport } from '../../reports/writing.js';
import { tagName } from '../../tag-names.js';
import { type Call, type Operation, operation } from '../operation.js';
import { flag, pageNumber, pageSize, sliceOf, word } from '../parameters.js';
import { idReply, instant, shortText, title } from '../resources.js';
import { saveReport } from '../v1/report-writes.js';
import { cursorPage, optionalList, searchBody, searchPage, searchQuery } from './cursor.js';
import { tagChanges } from './indicators.js';

const idType = word(['INTERNAL', 'EXTERNAL', 'UNRECOGNIZED']).default('INTERNAL');
const lookup = z.object({ idType, enclaveGuid: z.string().optional() });

const submissionItem = z.object({
  enclaveGuid: z.string(),
  title: z.string(),
  created: z.int(),
  updated: z.int(),
  tags: z.array(z.string()),
});

const submissionDetail = submissionItem.extend({
  id: z.string(),
  externalId: z.string().nullable(),
  externalUrl: z.string().nullable(),
  timestamp: z.int(),
  submissionVersion: z.int(),
  content: z.unknown().optional(),
  rawContent: z.string().nullish(),
});

const unsorted = { unsorted: true, sorted: false, empty: true };
const sort = z.object({ unsorted: z.boolean(), sorted: z.boolean(), empty: z.boolean() });
const observablePage = z.object({
  content: z.array(z.object({ value: z.string(), type: z.string() })),
  pageable: z.object({
    unpaged: z.boolean(),
    paged: z.boolean(),
    pageNumber: z.int(),
    pageSize: z.int(),
    offset: z.int(),
    sort,
  }),
  numberOfElements: z.int(),
  size: z.int(),
  number: z.int(),
  first: z.boolean(),
  last: z.boolean(),
  empty: z.boolean(),
  sort,
});

/** An UNRECOGNIZED id is tried as the hub's own, and then as a tracking id. */
function reference(
  { db }: Call,
  id: string,
  { idType, enclaveGuid }: z.output<typeof lookup>,
): ReportReference {
  return {
    id,
    enclaveGuid,
    confined: true,
    external: idType === 'UNRECOGNIZED' ? !reportByGuid(db, id) : idType === 'EXTERNAL',
  };
}

function presentItem({ db, caller }: Call, report: Report): z.input<typeof submissionItem> {
  const { title, created, updated } = report;
  return {
    enclaveGuid: caller.known(report.enclaveId).guid,
    title,
    created,
    updated,
    tags: tagsOfReport(db, report),
  };
}

/** Any report can be read in any category. Asked for as indicators, a text gives its values. */
function contentOf({ db, caller }: Call, report: Report, category: string, body: string): unknown {
  if (category !== 'indicators' || report.kind === 'indicators') {
    return report.kind === 'text' || report.kind === 'source' ? body : JSON.parse(body);
  }
  requireProcessed(db, report);
  const query = {
    companyId: caller.user.companyId,
    types: OBSERVABLE_TYPES,
    hideWhitelisted: false,
    limit: -1,
    offset: 0,
  };
  return {
    indicators: valuesOf(db, report.id, query).map(({ type, value }) => ({ observable: { type, value } })),
  };
}

function categoryOperations(category: 'indicators' | 'events' | 'intelligence'): Operation[] {
  const content: z.ZodType =
    category === 'indicators' ? structuredContent : z.unknown().refine((value) => value != null);
  return [
    operation(
      {
        route: `POST /2.0/submissions/${category}/upsert`,
        summary: `Submit ${category}, or replace the submission that is named`,
        needs: ['create', 'update'],
        query: lookup.extend({ id: z.string().optional() }),
        body: z.object({
          id: z.string().nullish(),
          title,
          content,
          enclaveGuid: z.string(),
          externalId: shortText,
          externalUrl: shortText,
          timestamp: instant.nullish(),
          tags: optionalList(tagName, 20),
          rawContent: z.string().nullish(),
          submissionVersion: z.int().nullish(),
        }),
        response: z.object({ id: z.string(), submissionVersion: z.int() }),
      },
      async (call, { query, body }) => {
        const { db, caller } = call;
        const { enclaveGuid } = body;
        const named = query.id ?? body.id;
        const external = query.idType === 'EXTERNAL';
        const externalId = body.externalId ?? (external ? named : undefined);
        const target = (): Report | undefined => {
          if (named && !external)
            return findReportToEdit(db, caller, reference(call, named, { ...query, enclaveGuid }));
          return externalId ? trackedReport(db, caller, externalId, enclaveGuid) : undefined;
        };
        const draft = {
          ...body,
          kind: category,
          body: JSON.stringify(body.content),
          timeBegan: body.timestamp,
          externalId,
        };
        const finish = (saved: Report): void => {
          if (
            body.submissionVersion != null &&
            saved.version > 1 &&
            saved.version !== body.submissionVersion + 1
          ) {
            throw badRequest(
              `The submission is at version ${saved.version - 1}, not ${body.submissionVersion}.`,
            );
          }
          alterReportTags(db, saved, { added: body.tags }, false);
        };
        const report = await saveReport(call, { enclaveGuid, target, draft: () => draft, finish });
        return { id: report.guid, submissionVersion: report.version };
      },
    ),

    operation(
      {
        route: `GET /2.0/submissions/${category}`,
        summary: 'One submission',
        query: lookup.extend({ id: z.string(), includeContent: flag.default(false) }),
        response: submissionDetail,
      },
      (call, { query }) => {
        const report = findReport(call.db, call.caller, reference(call, query.id, query), 'read');
        const stored = query.includeContent ? bodyOf(call.db, report) : undefined;
        return {
          ...presentItem(call, report),
          id: report.guid,
          externalId: report.externalId,
          externalUrl: report.externalUrl,
          timestamp: report.timeBegan,
          submissionVersion: report.version,
          content: stored && contentOf(call, report, category, stored.body),
          rawContent: stored?.rawContent,
        };
      },
    ),

    operation(
      {
        route: `DELETE /2.0/submissions/${category}`,
        summary: 'Delete a submission',
        query: lookup.extend({ id: z.string() }),
      },
      (call, { query }) =>
        void audited(call.db, call.caller.user.email, 'report-deleted', () =>
          deleteReport(call.db, findReport(call.db, call.caller, reference(call, query.id, query), 'update')),
        ),
    ),
  ];
}

export const submissionOperations: Operation[] = [
  ...(['indicators', 'events', 'intelligence'] as const).flatMap(categoryOperations),

  operation(
    {
      route: 'POST /2.0/submissions/search',
      summary: 'Search submissions, newest first',
      query: searchQuery,
      body: searchBody
        .extend({ sortColumn: word(['CREATED', 'UPDATED', 'PROCESSED_AT']).nullish() })
        .prefault({}),
      response: cursorPage(submissionItem.extend({ guid: z.string() })),
    },
    (call, { query, body }) => {
      const { db, caller } = call;
      const column = body.sortColumn === 'CREATED' ? ('created' as const) : ('updated' as const);
      const filter = {
        column,
        scope: caller.scope(body.enclaveGuids),
        term: body.queryTerm ?? undefined,
        anyTags: body.includedTags,
        noTags: body.excludedTags,
      };
      return searchPage(
        {
          order: `submissions ${column}`,
          pageSize: query.pageSize ?? body.pageSize ?? 25,
          cursor: body.cursor,
          bounds: body,
          now: db.clock.now(),
          find: (window, slice) => searchReports(db, { ...filter, ...window }, slice),
          count: async (window) =>
            (await matchReports(db, { ...filter, ...window }, { limit: SEARCH_CAP })).length,
          position: (report: Report) => [report[column], report.id],
        },
        (report) =>
          reportInScope(db, report.id, filter.scope) && { guid: report.guid, ...presentItem(call, report) },
      );
    },
  ),

  operation(
    {
      route: 'POST /2.0/submissions/:id/alter-tags',
      audit: 'tags-changed',
      summary: 'Add and remove tags of a submission',
      needs: ['update'],
      body: tagChanges.extend({ idType, enclaveId: z.string().optional() }),
      response: idReply,
    },
    (call, { path, body }) => {
      const named = reference(call, path.id, { idType: body.idType, enclaveGuid: body.enclaveId });
      const report = findReport(call.db, call.caller, named, 'update');
      alterReportTags(
        call.db,
        report,
        { added: body.addedTags, removed: body.removedTags },
        call.tagsMoveUpdated,
      );
      return { id: report.guid };
    },
  ),

  operation(
    {
      route: 'GET /2.0/observables',
      summary: "A submission's observables; 404 until they are extracted",
      query: lookup.extend({ submissionId: z.string(), pageNumber, pageSize: pageSize(100, 999) }),
      response: observablePage,
    },
    (call, { query }) => {
      const { db, caller } = call;
      const { pageNumber, pageSize } = query;
      const report = findReport(db, caller, reference(call, query.submissionId, query), 'read');
      requireProcessed(db, report);
      const slice = sliceOf(query);
      const filter = { companyId: caller.user.companyId, types: OBSERVABLE_TYPES, hideWhitelisted: false };
      const rows = valuesOf(db, report.id, { ...filter, ...slice });
      const content = rows.slice(0, pageSize).map(({ value, type }) => ({ value, type }));
      return {
        content,
        pageable: { unpaged: false, paged: true, pageNumber, pageSize, offset: slice.offset, sort: unsorted },
        numberOfElements: content.length,
        size: pageSize,
        number: pageNumber,
        first: pageNumber === 0,
        last: rows.length <= pageSize,
        empty: content.length === 0,
        sort: unsorted,
      };
    },
  ),
];
