import { z } from 'zod';
import type { Caller } from '../../access/caller.js';
import { listRedactionTerms } from '../../admin/redaction.js';
import { audited } from '../../audit.js';
import { badRequest, forbidden } from '../../errors.js';
import { admitValues } from '../../reports/findings.js';
import { copyNotes } from '../../reports/notes.js';
import { redact } from '../../reports/redact.js';
import { bodyOf, findReport, findReportToEdit, type Report, trackedReport } from '../../reports/report.js';
import { alterReportTags, tagsOfReport } from '../../reports/tags.js';
import { createReport, type Draft, deleteReport, moveReport, reviseReport } from '../../reports/writing.js';
import { MOST_TAGS, tagName } from '../../tag-names.js';
import { type Call, type Operation, operation, parse } from '../operation.js';
import { flag, idType, word } from '../parameters.js';
import { DISTRIBUTION_TYPES, draftOf, idReply, ONE_ENCLAVE, oneEnclave, reportFields } from '../resources.js';

const reportRequest = reportFields.extend({ enclaveIds: oneEnclave });
/** The vendor's SDK sends a community report with an empty list of enclaves. */
const submitRequest = reportFields
  .extend({
    enclaveIds: z.array(z.string()).max(1, ONE_ENCLAVE).nullish(),
    distributionType: word(DISTRIBUTION_TYPES).nullish(),
  })
  .refine(
    ({ enclaveIds, distributionType }) =>
      enclaveIds?.length ? enclaveIds.length === 1 : distributionType === 'COMMUNITY',
    { path: ['enclaveIds'], message: ONE_ENCLAVE },
  );
const providedCopy = reportFields.extend({ tags: z.array(tagName).max(MOST_TAGS) });
const redactable = z.object({ title: z.string(), reportBody: z.string() });

interface Save {
  readonly enclaveGuid: string;
  /** The report to replace, if there is one. */
  readonly target: () => Report | undefined;
  readonly draft: (old: Report | undefined) => Draft;
  /** Further changes, made in the same transaction. */
  readonly finish?: (saved: Report) => void;
}

/** Otherwise UPDATE alone would let a caller read a report, by moving it to an enclave of its own. */
function requireMovable(caller: Caller, report: Report): void {
  if (!caller.can('read', report.enclaveId))
    throw forbidden('Moving a report needs READ permission on its enclave.');
}

/** The enclave that stands for the community, in requests that name none. */
export function communityGuid(caller: Caller): string {
  const community = caller.enclaves.find((enclave) => enclave.type === 'COMMUNITY' && enclave.create);
  if (!community) throw forbidden('You have no CREATE permission on a community enclave.');
  return community.guid;
}

/** Creates or replaces a report. A replacement that names another enclave also moves the report there. */
export async function saveReport(
  { db, caller }: Call,
  { enclaveGuid, target, draft, finish }: Save,
): Promise<Report> {
  for (;;) {
    const old = target();
    const stays = old && caller.known(old.enclaveId).guid === enclaveGuid.toLowerCase();
    if (old && !stays) requireMovable(caller, old);
    const enclaveId = stays ? old.enclaveId : caller.enclave(enclaveGuid, 'create').id;
    const content = draft(old);
    await admitValues(db, content, enclaveId);
    const saved = db.write(() => {
      // Counting the values let other requests in. If one of them wrote this report, start again from its result.
      const current = target();
      if (
        current?.id !== old?.id ||
        current?.version !== old?.version ||
        current?.enclaveId !== old?.enclaveId
      )
        return;
      const report = audited(db, caller.user.email, current ? 'report-edited' : 'report-created', () =>
        current
          ? moveReport(db, reviseReport(db, current, content), enclaveId)
          : createReport(db, { enclaveId, companyId: caller.user.companyId }, content),
      );
      finish?.(report);
      return report;
    });
    if (saved) return saved;
  }
}

export const reportWriteOperations: Operation[] = [
  operation(
    {
      route: 'POST /1.3/reports',
      summary: 'Submit a report',
      needs: ['create'],
      free: true,
      body: submitRequest,
      response: z.string(),
    },
    async (call, { body }) => {
      const enclaveGuid = body.enclaveIds?.[0] ?? communityGuid(call.caller);
      return (await saveReport(call, { enclaveGuid, target: () => undefined, draft: () => draftOf(body) }))
        .guid;
    },
  ),

  operation(
    {
      route: 'POST /1.3/reports/upsert',
      summary: 'Submit a report, or update the one that it names',
      needs: ['create', 'update'],
      query: z.object({ idType, mode: word(['OVERRIDE', 'APPEND']).default('OVERRIDE') }),
      body: reportRequest.extend({ guid: z.string().nullish() }),
      response: z.string(),
    },
    async (call, { query, body }) => {
      const { db, caller } = call;
      const enclaveGuid = body.enclaveIds[0] ?? '';
      const target = (): Report | undefined => {
        if (query.idType === 'INTERNAL')
          return body.guid ? findReportToEdit(db, caller, { id: body.guid }) : undefined;
        if (!body.externalTrackingId)
          throw badRequest('body.externalTrackingId: is required when idType is external');
        return trackedReport(db, caller, body.externalTrackingId, enclaveGuid);
      };
      const draft = (old: Report | undefined): Draft => {
        const before = old && query.mode === 'APPEND' ? bodyOf(db, old).body : '';
        // Without a break, the last value of the old text would run into the first of the new.
        const joint = before === '' || /\s/.test(before.slice(-1) + body.reportBody.charAt(0)) ? '' : '\n';
        return { ...draftOf(body), body: before + joint + body.reportBody };
      };
      return (await saveReport(call, { enclaveGuid, target, draft })).guid;
    },
  ),

  operation(
    {
      route: 'PUT /1.3/reports/:id',
      summary: 'Replace a report',
      needs: ['update'],
      free: true,
      query: z.object({ idType }),
      body: reportRequest,
    },
    async (call, { path, query, body }) => {
      const enclaveGuid = body.enclaveIds[0] ?? '';
      const reference = { id: path.id, external: query.idType === 'EXTERNAL', enclaveGuid };
      const target = (): Report => findReportToEdit(call.db, call.caller, reference);
      await saveReport(call, { enclaveGuid, target, draft: () => draftOf(body) });
    },
  ),

  operation(
    { route: 'DELETE /1.3/reports/:id', summary: 'Delete a report', query: z.object({ idType }) },
    ({ db, caller }, { path, query }) =>
      void audited(db, caller.user.email, 'report-deleted', () =>
        deleteReport(
          db,
          findReport(db, caller, { id: path.id, external: query.idType === 'EXTERNAL' }, 'update'),
        ),
      ),
  ),

  operation(
    {
      route: 'POST /1.3/reports/copy/:id',
      summary: 'Copy a report to another enclave',
      needs: ['create'],
      query: z.object({ destEnclaveId: z.string(), copyFromProvidedSubmission: flag.default(false) }),
      body: z.unknown().describe('With copyFromProvidedSubmission: a report, and `tags`, a list of names'),
      response: idReply,
    },
    async ({ db, caller }, { path, query, body }) => {
      const original = findReport(db, caller, { id: path.id }, 'read');
      const enclaveId = caller.enclave(query.destEnclaveId, 'create').id;
      const provided = query.copyFromProvidedSubmission ? parse(providedCopy, body, 'body') : undefined;
      const kind = original.kind === 'source' ? 'text' : original.kind;
      const draft = provided ? draftOf(provided) : { ...original, ...bodyOf(db, original), kind };
      if (provided) await admitValues(db, draft, enclaveId);
      return db.write(() => {
        const home = { enclaveId, companyId: caller.user.companyId, copiedFrom: original.guid };
        const copy = audited(db, caller.user.email, 'report-copied', () => createReport(db, home, draft));
        alterReportTags(db, copy, { added: provided?.tags ?? tagsOfReport(db, original) }, false);
        if (!provided) copyNotes(db, original, copy);
        return { id: copy.guid };
      });
    },
  ),

  operation(
    {
      route: 'POST /1.3/reports/move/:id',
      summary: 'Move a report, with its tags, to another enclave',
      needs: ['update'],
      query: z.object({ destEnclaveId: z.string() }),
      response: idReply,
    },
    ({ db, caller }, { path, query }) => {
      const report = findReport(db, caller, { id: path.id }, 'update');
      requireMovable(caller, report);
      return {
        id: audited(db, caller.user.email, 'report-moved', () =>
          moveReport(db, report, caller.enclave(query.destEnclaveId, 'create').id),
        ).guid,
      };
    },
  ),

  operation(
    {
      route: 'POST /1.3/redaction/report',
      summary: "Apply the company's redaction terms to a title and a body",
      body: redactable,
      response: redactable,
    },
    async ({ db, caller }, { body }) => {
      const terms = listRedactionTerms(db, caller.user.companyGuid);
      return { title: await redact(body.title, terms), reportBody: await redact(body.reportBody, terms) };
    },
  ),
];
