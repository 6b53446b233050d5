import { z } from 'zod';
import { type Entity, indicatorType } from '../extraction/entity.js';
import { bodyOf, type Report } from '../reports/report.js';
import type { Draft } from '../reports/writing.js';
import type { Call } from './operation.js';

export const DISTRIBUTION_TYPES = ['ENCLAVE', 'COMMUNITY'] as const;
/** The last millisecond that a JavaScript date, and so any client, can show with a four-digit year. */
const LAST_TIME = Date.UTC(10_000, 0) - 1;

export const instant = z.int().min(0).max(LAST_TIME);
const requiredText = z.string().refine((text) => text.trim() !== '', 'must not be empty');
export const title = requiredText.max(10_000);
export const shortText = z.string().max(500).nullish();

const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)$/i;
const isoTime = z
  .string()
  .refine((text) => ISO_TIME.test(text) && z.iso.date().safeParse(text.slice(0, 10)).success)
  .transform(Date.parse)
  .pipe(z.int());

export const reportFields = z.object({
  title,
  reportBody: requiredText,
  externalTrackingId: shortText,
  externalUrl: shortText,
  timeBegan: z
    .union([isoTime, instant], 'must be an ISO 8601 time with a time zone, or milliseconds since the epoch')
    .nullish(),
});

export const ONE_ENCLAVE = 'must hold exactly one enclave id';
export const oneEnclave = z.array(z.string()).min(1, ONE_ENCLAVE).max(1, ONE_ENCLAVE);

export function draftOf(fields: z.output<typeof reportFields>): Draft {
  return {
    kind: 'text',
    title: fields.title,
    body: fields.reportBody,
    timeBegan: fields.timeBegan,
    externalId: fields.externalTrackingId,
    externalUrl: fields.externalUrl,
  };
}

export const reportItem = z.object({
  id: z.string(),
  created: z.int(),
  updated: z.int(),
  title: z.string(),
  distributionType: z.enum(DISTRIBUTION_TYPES),
  timeBegan: z.int(),
  reportBody: z.string().nullable(),
  enclaveIds: z.array(z.string()),
});

export const listedReport = reportItem.extend({
  sector: z.object({ id: z.int(), name: z.string(), label: z.string() }),
  externalTrackingId: z.string().nullable(),
  externalUrl: z.string().nullable(),
});

export function presentReport(
  { db, caller }: Call,
  report: Report,
  withBody = true,
): z.input<typeof reportItem> {
  const enclave = caller.known(report.enclaveId);
  return {
    id: report.guid,
    created: report.created,
    updated: report.updated,
    title: report.title,
    distributionType: enclave.type === 'COMMUNITY' ? 'COMMUNITY' : 'ENCLAVE',
    timeBegan: report.timeBegan,
    reportBody: withBody ? bodyOf(db, report).body : null,
    enclaveIds: [enclave.guid],
  };
}

export function presentListedReport(
  call: Call,
  report: Report,
  withBody = true,
): z.input<typeof listedReport> {
  return {
    ...presentReport(call, report, withBody),
    // Clients expect a sector, and the hub keeps none.
    sector: { id: 0, name: 'other', label: 'Other' },
    externalTrackingId: report.externalId,
    externalUrl: report.externalUrl,
  };
}

export const indicatorItem = z.object({ indicatorType: z.string(), value: z.string() });

export function presentIndicator({ type, value }: Entity): z.input<typeof indicatorItem> {
  return { indicatorType: indicatorType(type), value };
}

export const tagItem = z.object({ guid: z.string(), name: z.string(), enclaveId: z.string() });
export const idReply = z.object({ id: z.string() });
