import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { HOUR } from '../../../clock/duration.js';
import type { Caller } from '../../access/caller.js';
import type { Position } from '../../db/walk.js';
import { badRequest } from '../../errors.js';
import { type Entity, INDICATOR_ENTITY_TYPES, indicatorType } from '../../extraction/entity.js';
import { type IndicatorRow, presenceOf, searchIndicators } from '../../indicators/search.js';
import { findValues } from '../../reports/findings.js';
import { findReportToEdit, type Report, reportsByExternalId } from '../../reports/report.js';
import type { Draft } from '../../reports/writing.js';
import { type Call, type Operation, operation } from '../operation.js';
import { idType, list, namedTypes, word } from '../parameters.js';
import { wholeReply } from '../reply.js';
import { DISTRIBUTION_TYPES, draftOf, ONE_ENCLAVE, reportFields } from '../resources.js';
import { communityGuid, saveReport } from './report-writes.js';

const USUAL_KEYS = [
  'IP',
  'URL',
  'MD5',
  'SHA1',
  'SHA256',
  'SOFTWARE',
  'CVE',
  'EMAIL_ADDRESS',
  'MALWARE',
  'REGISTRY_KEY',
];

const legacyRequest = z.object({
  incidentReport: reportFields.extend({ distributionType: word(DISTRIBUTION_TYPES) }),
  enclaveIds: z.array(z.string()).max(1, ONE_ENCLAVE).nullish(),
});
type LegacyRequest = z.output<typeof legacyRequest>;

const valuesByType = z.record(z.string(), z.array(z.string()));
const legacyResult = z.object({
  reportId: z.string(),
  externalTrackingId: z.string().nullable(),
  reportIndicators: valuesByType,
});

function groupByType(entities: readonly Entity[]): Record<string, string[]> {
  const groups = new Map<string, string[]>(USUAL_KEYS.map((key) => [key, []]));
  for (const { type, value } of entities) {
    if (!INDICATOR_ENTITY_TYPES.some((known) => known === type)) continue;
    const key = indicatorType(type);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(value);
  }
  return Object.fromEntries(groups);
}

/** The enclave that is named, or else the one that the distribution type implies. */
function destination(
  caller: Caller,
  { incidentReport, enclaveIds }: LegacyRequest,
  old: Report | undefined,
): string {
  if (enclaveIds?.[0] !== undefined) return enclaveIds[0];
  const wantsCommunity = incidentReport.distributionType === 'COMMUNITY';
  const current = old && caller.known(old.enclaveId);
  if (current && (current.type === 'COMMUNITY') === wantsCommunity) return current.guid;
  if (!wantsCommunity) throw badRequest('body.enclaveIds: is required when distributionType is ENCLAVE');
  return communityGuid(caller);
}

async function save(
  call: Call,
  request: LegacyRequest,
  target: () => Report | undefined,
): Promise<z.input<typeof legacyResult>> {
  const { db, caller } = call;
  const given = draftOf(request.incidentReport);
  const draft = (old: Report | undefined): Draft => ({
    ...given,
    externalId: given.externalId ?? old?.externalId,
    externalUrl: given.externalUrl ?? old?.externalUrl,
  });
  const finish = ({ companyId, externalId }: Report): void => {
    if (given.externalId && externalId && reportsByExternalId(db, companyId, externalId).length > 1) {
      throw badRequest('Your company already has a report with this externalTrackingId.');
    }
  };
  const report = await saveReport(call, {
    enclaveGuid: destination(caller, request, target()),
    target,
    draft,
    finish,
  });
  return {
    reportId: report.guid,
    externalTrackingId: report.externalId,
    reportIndicators: groupByType(await findValues(db, given)),
  };
}

function update(
  call: Call,
  id: string,
  type: z.output<typeof idType>,
  request: LegacyRequest,
): ReturnType<typeof save> {
  const reference = { id, external: type === 'EXTERNAL', enclaveGuid: request.enclaveIds?.[0] };
  return save(call, request, () => findReportToEdit(call.db, call.caller, reference));
}

const latestQuery = z.object({
  source: word(['INCIDENT_REPORT', 'OSINT']).default('INCIDENT_REPORT'),
  types: list,
  limit: z.coerce.number().int().min(1).max(100_000).default(5000),
  intervalSize: z.coerce.number().int().min(1).max(24).default(24),
});

async function latest(
  { db, caller }: Call,
  query: z.output<typeof latestQuery>,
  now: number,
): Promise<Entity[]> {
  const open = caller.ofType(caller.scope(), 'OPEN');
  const reported = caller.ofType(caller.scope(), 'INTERNAL', 'COMMUNITY', 'RESEARCH', 'OTHER');
  const filter = {
    scope: query.source === 'OSINT' ? open : reported,
    companyId: caller.user.companyId,
    column: 'last_seen' as const,
    from: now - query.intervalSize * HOUR,
    to: now,
    distinct: true,
    types: namedTypes(query.types, INDICATOR_ENTITY_TYPES),
    hide: 'whitelisted' as const,
  };
  const counts = (row: IndicatorRow): boolean =>
    query.source !== 'OSINT' || !!presenceOf(db, row.id, reported)?.reports;
  async function* rows(): AsyncGenerator<IndicatorRow> {
    let left = query.limit;
    for (let after: Position | undefined; ; await nextTurn()) {
      const page = await searchIndicators(db, filter, { limit: 500, after });
      for (const row of page.filter(counts)) {
        yield row;
        if (--left === 0) return;
      }
      const last = page.at(-1);
      if (!last) return;
      after = [last.sortTime, last.rowId];
    }
  }
  return wholeReply(
    rows(),
    ({ type, value }) => ({ type, value }),
    'Give a lower limit, or name fewer types.',
  );
}

export const legacyOperations: Operation[] = [
  operation(
    {
      route: 'POST /1.2/report',
      summary: 'Submit a report',
      needs: ['create'],
      free: true,
      body: legacyRequest,
      response: legacyResult,
    },
    (call, { body }) => save(call, body, () => undefined),
  ),

  operation(
    {
      route: 'PUT /1.2/report/:id',
      summary: 'Update the given fields of a report',
      needs: ['update'],
      free: true,
      query: z.object({ idType }),
      body: legacyRequest,
      response: legacyResult,
    },
    (call, { path, query, body }) => update(call, path.id, query.idType, body),
  ),

  operation(
    {
      route: 'PUT /1.2/report',
      summary: 'Update the given fields of a report, with its id in the query',
      needs: ['update'],
      free: true,
      query: z.object({ id: z.string(), idType }),
      body: legacyRequest,
      response: legacyResult,
    },
    (call, { query, body }) => update(call, query.id, query.idType, body),
  ),

  operation(
    {
      route: 'GET /1.2/indicators/latest',
      summary: 'Indicators seen in the last hours',
      query: latestQuery,
      response: z.object({
        status: z.literal('success'),
        indicators: valuesByType,
        queryDate: z.int(),
        intervalSize: z.string(),
        limit: z.string(),
        source: z.string(),
      }),
    },
    async (call, { query }) => {
      const queryDate = call.db.clock.now();
      return {
        status: 'success' as const,
        indicators: groupByType(await latest(call, query, queryDate)),
        queryDate,
        intervalSize: String(query.intervalSize),
        limit: String(query.limit),
        source: query.source,
      };
    },
  ),
];
