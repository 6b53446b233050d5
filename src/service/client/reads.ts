import { z } from 'zod';
import type { ApiRequest } from './caller.js';
import { everyPage, joined, type Lane } from './lane.js';
import type { Listing, Metadata, Page, Report, TypedValue } from './records.js';
import { contentOf, cursorPageOf, entriesOf, listOf, one, pageOf } from './replies.js';
import type { Reads } from './service.js';
import { PAGE_SIZE, type Window } from './service.js';
import * as wire from './wire.js';

const NOTHING: Page<never> = { items: [], malformed: [], hasNext: false };
// More would pass the 8 kB that web servers commonly allow a request line.
const MOST_ENCLAVES_IN_A_QUERY = 150;

/** What API 1.3 calls each type that it knows, by the name in either version. */
const INDICATOR_TYPES = new Map([
  ...'IP URL CIDR_BLOCK EMAIL_ADDRESS MD5 SHA1 SHA256 SOFTWARE REGISTRY_KEY BITCOIN_ADDRESS CVE MALWARE'
    .split(' ')
    .map((type) => [type, type] as const),
  ['IP4', 'IP'],
  ['IP6', 'IP'],
  ['DOMAIN', 'URL'],
]);

export function reads(lane: Lane): Reads {
  const getReport = (id: string): Promise<Report> =>
    lane.required('getReport', { route: 'GET /1.3/reports/{id}', id, read: one(wire.report) });

  return {
    enclaves: () =>
      lane.required(
        'enclaves',
        { route: 'GET /2.0/enclaves', outsideQuota: true, read: listOf(wire.enclave) },
        { route: 'GET /1.3/enclaves', outsideQuota: true, read: listOf(wire.enclave) },
      ),

    quotas: () =>
      lane.optional('quotas', {
        route: 'GET /1.3/request-quotas',
        outsideQuota: true,
        read: listOf(wire.quota),
      }),

    listReports: async (window) => {
      if (isNone(window.enclaveIds)) return NOTHING;
      const page = await lane.required('listReports', {
        route: 'GET /1.3/reports',
        query: reportQuery(window),
        read: pageOf(wire.report, PAGE_SIZE.listReports),
      });
      // This list has no second page, so its `hasNext` alone is not relied on.
      const full = page.items.length + page.malformed.length >= PAGE_SIZE.listReports;
      return { ...page, hasNext: page.hasNext || full };
    },

    searchReports: async (window, pageNumber) =>
      isNone(window.enclaveIds)
        ? NOTHING
        : lane.optional('searchReports', {
            route: 'POST /1.3/reports/search',
            query: { ...reportQuery(window), pageNumber, pageSize: PAGE_SIZE.searchReports },
            body: { searchTerm: '' },
            read: pageOf(wire.reportHeader, PAGE_SIZE.searchReports),
          }),

    searchSubmissions: async (window, cursor) =>
      isNone(window.enclaveIds)
        ? NOTHING
        : lane.optional('searchSubmissions', {
            route: 'POST /2.0/submissions/search',
            ...search(window, PAGE_SIZE.searchSubmissions, { sortColumn: 'UPDATED', cursor }),
            read: cursorPageOf(wire.submission),
          }),

    getReport,

    getReportByTrackingId: (id) =>
      lane.required('getReportByTrackingId', {
        route: 'GET /1.3/reports/{id}',
        id,
        query: { idType: 'external' },
        read: one(wire.report),
      }),

    reportTags: (id) =>
      lane.required(
        'reportTags',
        { route: 'GET /1.2/reports/{id}/enclave-tags', id, read: one(z.array(wire.tag)) },
        { route: 'GET /1.3/reports/{id}/tags', id, read: one(z.array(wire.tag)) },
      ),

    reportValues: (id) => {
      const pageSize = PAGE_SIZE.reportValues;
      const indicators = (pageNumber: number): Promise<Page<z.infer<typeof wire.reportValue>>> =>
        lane.send('reportValues', {
          route: 'GET /1.3/reports/{id}/indicators',
          id,
          query: { applyWhitelist: false, pageNumber, pageSize },
          read: pageOf(wire.reportValue, pageSize),
        });
      const observables: typeof indicators = (pageNumber) =>
        lane.send('reportValues', {
          route: 'GET /2.0/observables',
          id,
          query: { submissionId: id, idType: 'INTERNAL', pageNumber, pageSize },
          read: contentOf(wire.typedValue, pageSize),
        });
      return lane.choose('reportValues', {
        recheck: true,
        ways: [
          { undocumented: true, run: () => everyPage(indicators) },
          { run: () => everyPage(observables) },
        ],
      });
    },

    summaries: async (values, pageNumber) =>
      isNone(values)
        ? NOTHING
        : lane.required('summaries', {
            route: 'POST /1.3/indicators/summaries',
            query: { pageNumber, pageSize: PAGE_SIZE.summaries },
            body: values,
            read: pageOf(wire.summary, PAGE_SIZE.summaries),
          }),

    metadata: async (values, enclaveIds) => {
      const entries = isNone(enclaveIds) ? [] : values.map(metadataEntry);
      const listings: Listing<Metadata>[] = [];
      // Every entry of a request must have a type, or none.
      for (const isTyped of [true, false]) {
        const body = entries.filter(({ indicatorType }) => (indicatorType !== undefined) === isTyped);
        if (body.length === 0) continue;
        const route = 'POST /1.3/indicators/metadata';
        listings.push(
          await lane.required('metadata', {
            route,
            query: { enclaveIds },
            body,
            read: listOf(wire.metadata),
          }),
        );
      }
      return joined(listings);
    },

    listIndicators: async ({ enclaveIds, from, to }, page) =>
      isNone(enclaveIds)
        ? NOTHING
        : lane.required('listIndicators', {
            route: 'GET /1.3/indicators',
            // The service's documentation gives the page control both names.
            query: {
              enclaveIds,
              from,
              to,
              pageNumber: page,
              startPage: page,
              pageSize: PAGE_SIZE.listIndicators,
            },
            read: pageOf(wire.typedValue, PAGE_SIZE.listIndicators),
          }),

    searchIndicators: async (window, cursor) =>
      isNone(window.enclaveIds)
        ? NOTHING
        : lane.optional('searchIndicators', {
            route: 'POST /2.0/indicators/search',
            ...search(window, PAGE_SIZE.searchIndicators, {
              sortColumn: 'PROCESSED_AT',
              sortOrder: 'DESC',
              includeSafelisted: true,
              cursor,
            }),
            read: cursorPageOf(wire.searchedIndicator),
          }),

    searchObservables: async (window, cursor) =>
      isNone(window.enclaveIds)
        ? NOTHING
        : lane.optional('searchObservables', {
            route: 'POST /2.0/observables/search',
            ...search(window, PAGE_SIZE.searchObservables, {
              sortColumn: 'LAST_SEEN',
              sortOrder: 'DESC',
              cursor,
            }),
            read: cursorPageOf(wire.searchedObservable),
          }),

    whitelist: (pageNumber) =>
      lane.required('whitelist', {
        route: 'GET /1.3/whitelist',
        query: { pageNumber, pageSize: PAGE_SIZE.whitelist },
        read: pageOf(wire.typedValue, PAGE_SIZE.whitelist),
      }),

    safelists: () =>
      lane.optional('safelists', {
        route: 'GET /2.0/safelist-libraries',
        read: listOf(wire.safelistLibrary),
      }),

    safelistEntries: (id) =>
      lane.required('safelistEntries', {
        route: 'GET /2.0/safelist-libraries/{id}',
        id,
        read: entriesOf(wire.safelistEntry),
      }),

    redact: ({ title, body }) =>
      lane.required('redact', {
        route: 'POST /1.3/redaction/report',
        body: { title, reportBody: body },
        read: one(wire.reportText),
      }),
  };
}

/** The service would read an empty filter as "everything". */
function isNone(list: readonly string[] | undefined): boolean {
  return list?.length === 0;
}

function metadataEntry(asked: TypedValue | string): { value: string; indicatorType?: string | undefined } {
  if (typeof asked === 'string') return { value: asked };
  return { value: asked.value, indicatorType: INDICATOR_TYPES.get(asked.type) };
}

function reportQuery({ enclaveIds, from, to }: Partial<Window>): ApiRequest<unknown>['query'] {
  return {
    enclaveIds: enclaveIds && enclaveIds.length <= MOST_ENCLAVES_IN_A_QUERY ? enclaveIds : undefined,
    from,
    to,
  };
}

/** The documentation puts a 2.0 page size in the body and the vendor's clients put it in the query, so it goes in both. */
function search(window: Window, pageSize: number, rest: object): Pick<ApiRequest<unknown>, 'query' | 'body'> {
  const { enclaveIds: enclaveGuids, from, to } = window;
  return { query: { pageSize }, body: { enclaveGuids, from, to, pageSize, ...rest } };
}
