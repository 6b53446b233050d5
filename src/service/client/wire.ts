// The service's records as they travel. A field that decides what is published is strict, and one that only
// describes is dropped when it is wrong. Unknown fields are ignored.
import { z } from 'zod';
import type * as records from './records.js';

const LAST_MILLISECOND_OF_9999 = 253_402_300_799_999;

const text = z.string().transform((value) => value.replace(/[\0\p{Cs}]/gu, '\uFFFD'));
const name = z.string().regex(/^[^\0\p{Cs}]+$/u, 'empty, or not text');
const time = z.number().int().min(0).max(LAST_MILLISECOND_OF_9999);
const flag = z.boolean().nullish().transform(Boolean);

function ifValid<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

function list<T>(schema: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(schema)
    .nullish()
    .transform((items) => items ?? []);
}

function validOnes<T>(schema: z.ZodType<T>): z.ZodType<T[]> {
  return list(ifValid(schema))
    .transform((items) => items.filter((item) => item !== undefined))
    .catch([]);
}

/** Reads `preferred` from `other` where a version of the API spells it so. */
function spelled<T>(preferred: string, other: string, schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((raw) => {
    if (typeof raw !== 'object' || raw === null || !(other in raw)) return raw;
    const record = raw as Record<string, unknown>;
    // In place: the record was parsed for this schema alone, and a copy costs as much as checking it.
    record[preferred] ??= record[other];
    return record;
  }, schema);
}

/** The service sends 0 for a time that is not set. */
const timeIfSet = ifValid(time.min(1));
const isoTime = z.iso.datetime({ offset: true }).transform(Date.parse).pipe(time);
const tagName = z.union([text, z.object({ name: text }).transform((tag) => tag.name)]);
const typed = z.object({ type: name, value: name });

export const enclave: z.ZodType<records.Enclave> = z
  .object({
    id: name,
    name: ifValid(text),
    type: name.catch('OTHER'),
    read: flag,
    create: flag,
    update: flag,
  })
  .transform((raw) => ({ ...raw, name: raw.name || raw.id }));

export const quota: z.ZodType<records.Quota> = z.object({
  maxRequests: z.number(),
  usedRequests: z.number(),
  timeWindow: z.number().positive(),
  nextResetTime: time,
});

const header = z.object({
  id: name,
  title: text.nullish(),
  created: time,
  updated: time,
  // Null only on a report from before the community became an enclave.
  enclaveIds: z.array(name).nullable(),
});

function toHeader(raw: z.infer<typeof header>): records.ReportHeader {
  const { id, created, updated } = raw;
  return { id, title: raw.title ?? '', created, updated, enclaveIds: raw.enclaveIds ?? [] };
}

export const reportHeader: z.ZodType<records.ReportHeader> = header.transform(toHeader);

export const report: z.ZodType<records.Report> = header
  .extend({
    reportBody: text.nullable(),
    timeBegan: ifValid(z.union([time, isoTime])),
    externalTrackingId: ifValid(name),
    externalId: ifValid(name),
    externalUrl: ifValid(name),
  })
  .transform((raw) => ({
    ...toHeader(raw),
    body: raw.reportBody ?? '',
    timeBegan: raw.timeBegan,
    externalTrackingId: raw.externalTrackingId ?? raw.externalId,
    externalUrl: raw.externalUrl,
  }));

export const submission: z.ZodType<records.Submission> = header
  .omit({ id: true, enclaveIds: true })
  .extend({ guid: name, enclaveGuid: name, tags: z.array(tagName).nullish() })
  .transform((raw) => ({
    ...toHeader({ ...raw, id: raw.guid, enclaveIds: [raw.enclaveGuid] }),
    tags: raw.tags ?? undefined,
  }));

export const reportText: z.ZodType<records.ReportText> = z
  .object({ title: text, reportBody: text })
  .transform((raw) => ({ title: raw.title, body: raw.reportBody }));

export const tag: z.ZodType<records.Tag> = z.object({ name: text, enclaveId: ifValid(name) });

export const typedValue: z.ZodType<records.TypedValue> = spelled('type', 'indicatorType', typed);

export const reportValue: z.ZodType<records.ReportValue> = spelled(
  'type',
  'indicatorType',
  typed.extend({ whitelisted: ifValid(z.boolean()) }),
);

export const metadata: z.ZodType<records.Metadata> = spelled(
  'type',
  'indicatorType',
  typed.extend({
    firstSeen: timeIfSet,
    lastSeen: timeIfSet,
    enclaveIds: list(name),
    tags: list(tag),
    source: ifValid(name),
  }),
);

export const summary: z.ZodType<records.Summary> = z.object({
  value: name,
  reportId: ifValid(name),
  enclaveId: ifValid(name),
  source: ifValid(spelled('name', 'key', z.object({ key: text, name: text }))),
  score: ifValid(z.object({ name: text, value: z.union([text, z.number().transform(String)]) })),
  severityLevel: z
    .literal([-1, 0, 1, 2, 3])
    .nullish()
    .transform((level) => (level === -1 || level === null ? undefined : level)),
  attributes: validOnes(
    spelled(
      'logicalType',
      'logical_type',
      z.object({ name: text, value: z.union([text, z.unknown()]), logicalType: ifValid(text) }),
    ),
  ),
});

export const searchedIndicator: z.ZodType<records.SearchedIndicator> = z
  .object({
    observable: typed,
    enclaveGuid: name,
    priorityScore: ifValid(name),
    attributes: validOnes(typed),
    userTags: list(tagName),
    submissionTags: list(tagName),
    scoreContexts: validOnes(
      spelled(
        'enclaveId',
        'enclaveGuid',
        z.object({
          enclaveId: ifValid(name),
          sourceName: ifValid(text),
          normalizedScore: ifValid(z.number()),
        }),
      ),
    ),
    created: timeIfSet,
    updated: timeIfSet,
    processedAt: timeIfSet,
    validFrom: timeIfSet,
    validUntil: timeIfSet,
    safelisted: flag,
  })
  .transform(({ observable, enclaveGuid, ...rest }) => ({ ...observable, enclaveId: enclaveGuid, ...rest }));

export const searchedObservable: z.ZodType<records.SearchedObservable> = spelled(
  'enclaveIds',
  'enclaveGuids',
  typed.extend({ lastSeen: timeIfSet, enclaveIds: list(name) }),
);

export const safelistLibrary: z.ZodType<records.SafelistLibrary> = spelled(
  'id',
  'guid',
  z.object({ id: name, name: text.catch(''), updatedAt: timeIfSet }),
);

export const safelistEntry: z.ZodType<records.TypedValue> = spelled('value', 'entity', typed);
