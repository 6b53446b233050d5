import { formatTimestamp } from '../../../stix/timestamp.js';
import type { KnownEnclave } from '../../../store/facts/enclaves.js';
import type { Report, ReportHeader } from '../../client/records.js';
import { PAGE_SIZE, SEARCH_CAP, type Window } from '../../client/service.js';
import { enclaveFilter, ifOffered, type Sync, warn } from '../sync.js';

const MAX_PASSES = 4;

interface Tied {
  readonly reports: Report[];
  readonly headers: ReportHeader[];
}

/**
 * Reaches the reports of one millisecond when they fill more than a page of the list, which has no second page:
 * by the report search, else by the submission search, else an enclave at a time. Warns of what stays out of reach.
 */
export async function reachTied(
  sync: Sync,
  enclaves: readonly KnownEnclave[],
  at: number,
  to: number,
): Promise<Tied> {
  const window = { ...enclaveFilter(sync, enclaves), from: at - 1, to };
  const searched =
    (await ifOffered(sync, 'the report search', () => untilStable(() => searchReports(sync, window)))) ??
    (await ifOffered(sync, 'the submission search', () =>
      untilStable(() => searchSubmissions(sync, window)),
    ));
  const headers = searched?.filter((header) => header.updated === at) ?? [];
  if (searched && headers.length >= PAGE_SIZE.listReports && searched.length < SEARCH_CAP)
    return { reports: [], headers };

  const reports: Report[] = [];
  for (const { id, collection } of enclaves) {
    const page = await sync.service.listReports({ enclaveIds: [id], from: at - 1, to });
    reports.push(...page.items);
    if (!page.hasNext || page.items.some((report) => report.updated < at)) continue;
    const message =
      `More reports in "${collection.title}" were last updated at ${formatTimestamp(at)} than the service's ` +
      'listings can show. Those not shown are not published. Editing them upstream makes them reachable.';
    await warn(sync, 'unreachable-reports', `${id} ${at}`, message);
  }
  return { reports, headers };
}

interface Pass {
  readonly headers: readonly ReportHeader[];
  readonly pages: number;
  readonly total: number | undefined;
}

/** The order within a tie may differ from page to page, so read until a whole pass finds nothing new. */
async function untilStable(read: () => Promise<Pass>): Promise<ReportHeader[]> {
  const found = new Map<string, ReportHeader>();
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const before = found.size;
    const { headers, pages, total } = await read();
    for (const header of headers) found.set(header.id, header);
    const whole = found.size > 0 && (pages === 1 || found.size === before || found.size === total);
    if (whole || found.size >= SEARCH_CAP) break;
  }
  return [...found.values()];
}

async function searchReports({ service }: Sync, window: Window): Promise<Pass> {
  const headers: ReportHeader[] = [];
  for (let pages = 1; ; pages++) {
    const { items, hasNext, total } = await service.searchReports(window, pages - 1);
    headers.push(...items);
    if (!hasNext || pages * PAGE_SIZE.searchReports >= SEARCH_CAP) return { headers, pages, total };
  }
}

async function searchSubmissions({ service }: Sync, window: Window): Promise<Pass> {
  const headers: ReportHeader[] = [];
  for (let pages = 1, cursor: string | undefined; ; pages++) {
    const { items, nextCursor, total } = await service.searchSubmissions(window, cursor);
    headers.push(...items);
    cursor = nextCursor;
    if (!cursor || items.length === 0 || headers.length >= SEARCH_CAP) return { headers, pages, total };
  }
}
