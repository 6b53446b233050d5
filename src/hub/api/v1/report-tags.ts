import { z } from 'zod';
import { badRequest } from '../../errors.js';
import type { TagChanges } from '../../indicators/tags.js';
import { findReport, type Report } from '../../reports/report.js';
import { alterReportTags, tagsOfReport, timesApplied } from '../../reports/tags.js';
import { flatMapInSteps } from '../../steps.js';
import { MOST_TAGS, tagGuid, tagName } from '../../tag-names.js';
import { type Call, type Operation, operation } from '../operation.js';
import { idType } from '../parameters.js';
import { idReply, tagItem } from '../resources.js';

const byId = z.object({ idType });
const enclaveTag = tagItem.extend({ count: z.int() });
const enclaveTagQuery = byId.extend({ name: tagName, enclaveId: z.string() });
const namedTags = z
  .array(z.object({ name: tagName }))
  .max(MOST_TAGS)
  .nullish()
  .transform((tags) => tags?.map((tag) => tag.name));

type Target = z.output<typeof byId> & { enclaveId?: string };

function read({ db, caller }: Call, id: string, query: Target): Report {
  return findReport(db, caller, { id, external: query.idType === 'EXTERNAL' }, 'read');
}

function alter(
  { db, caller, tagsMoveUpdated }: Call,
  id: string,
  query: Target,
  changes: TagChanges,
): Report {
  const reference = { id, external: query.idType === 'EXTERNAL', enclaveGuid: query.enclaveId };
  const report = findReport(db, caller, reference, 'update');
  if (query.enclaveId !== undefined && caller.enclave(query.enclaveId).id !== report.enclaveId) {
    throw badRequest('The report is not in that enclave.');
  }
  alterReportTags(db, report, changes, tagsMoveUpdated);
  return report;
}

function presentEnclaveTag({ db, caller }: Call, report: Report, name: string): z.input<typeof enclaveTag> {
  const enclaveId = caller.known(report.enclaveId).guid;
  // Someone who may tag the enclave's reports but not read them learns of their own tag alone.
  const count = caller.can('read', report.enclaveId) ? timesApplied(db, report.enclaveId, name) : 1;
  return { guid: tagGuid(enclaveId, name), name, count, enclaveId };
}

export const reportTagOperations: Operation[] = [
  operation(
    {
      route: 'GET /1.3/reports/:id/tags',
      summary: "A report's tags",
      query: byId,
      response: z.array(tagItem),
    },
    (call, { path, query }) => {
      const report = read(call, path.id, query);
      const enclaveId = call.caller.known(report.enclaveId).guid;
      return tagsOfReport(call.db, report).map((name) => ({ guid: name, name, enclaveId }));
    },
  ),

  operation(
    {
      route: 'POST /1.3/reports/:id/alter-tags',
      audit: 'tags-changed',
      summary: 'Add and remove tags of a report',
      needs: ['update'],
      query: byId,
      body: z.object({ addedTags: namedTags, removedTags: namedTags }),
      response: idReply,
    },
    (call, { path, query, body }) => ({
      id: alter(call, path.id, query, { added: body.addedTags, removed: body.removedTags }).guid,
    }),
  ),

  operation(
    {
      route: 'POST /1.3/reports/:id/tags',
      audit: 'tags-changed',
      summary: 'Add a tag to a report',
      needs: ['update'],
      deprecated: true,
      query: byId.extend({ name: tagName }),
      response: z.string(),
    },
    (call, { path, query }) => {
      alter(call, path.id, query, { added: [query.name] });
      return query.name;
    },
  ),

  operation(
    {
      route: 'DELETE /1.3/reports/:id/tags/:tagId',
      audit: 'tags-changed',
      summary: 'Remove a tag from a report',
      needs: ['update'],
      deprecated: true,
      query: byId,
    },
    (call, { path, query }) => {
      alter(call, path.id, query, { removed: [path.tagId.toLowerCase()] });
    },
  ),

  operation(
    {
      route: 'GET /1.2/reports/:id/enclave-tags',
      summary: "A report's tags",
      query: byId,
      response: z.array(enclaveTag),
    },
    (call, { path, query }) => {
      const report = read(call, path.id, query);
      return flatMapInSteps(tagsOfReport(call.db, report), (name) => [presentEnclaveTag(call, report, name)]);
    },
  ),

  operation(
    {
      route: 'POST /1.2/reports/:id/enclave-tags',
      audit: 'tags-changed',
      summary: 'Add a tag to a report',
      needs: ['update'],
      query: enclaveTagQuery,
      response: enclaveTag,
    },
    (call, { path, query }) =>
      presentEnclaveTag(call, alter(call, path.id, query, { added: [query.name] }), query.name),
  ),

  operation(
    {
      route: 'DELETE /1.2/reports/:id/enclave-tags',
      audit: 'tags-changed',
      summary: 'Remove a tag from a report',
      needs: ['update'],
      query: enclaveTagQuery,
    },
    (call, { path, query }) => {
      alter(call, path.id, query, { removed: [query.name] });
    },
  ),
];
