import { z } from 'zod';
import type { ApiRequest } from './caller.js';
import { failedAs, UpstreamError } from './error.js';
import { everyPage, type Lane, unlessNotFound } from './lane.js';
import type { Way } from './offered.js';
import type { ReportContent } from './records.js';
import { type Acknowledgement, acknowledgement, listOf, reportId } from './replies.js';
import type { Operation, Reads, Writes } from './service.js';
import * as wire from './wire.js';

const WRITE = { writes: true, read: acknowledgement() } as const;

/** Ends only if the write took effect. Where a read cannot tell, the documented empty reply has to do. */
async function confirm(
  operation: Operation,
  reply: Acknowledgement,
  isDone: () => Promise<boolean>,
): Promise<void> {
  if (reply === 'echo') return;
  let doubt = 'the service does not show the change';
  let cause: UpstreamError | undefined;
  try {
    if (await isDone()) return;
  } catch (error) {
    if (!(error instanceof UpstreamError)) throw error;
    if (reply === 'empty' && error.kind === 'permanent') return;
    [doubt, cause] = [`that could not be checked (${error.message})`, error];
  }
  const reason = cause?.kind === 'retryable' ? cause.reason : 'bad-reply';
  const message = `${operation} was acknowledged, but ${doubt}`;
  throw new UpstreamError(reason, message, { mayHaveWritten: true, waitMs: cause?.waitMs });
}

export function writes(lane: Lane, reads: Reads): Writes {
  const hasTag = async (id: string, name: string): Promise<boolean> =>
    (await reads.reportTags(id)).some((tag) => tidy(tag.name).toLowerCase() === tidy(name).toLowerCase());

  const updateReport: Writes['updateReport'] = async (id, report) => {
    const reply = await lane.required('updateReport', {
      ...WRITE,
      route: 'PUT /1.3/reports/{id}',
      id,
      body: toWire(report),
      outsideQuota: true,
    });
    await confirm('updateReport', reply, async () => {
      const { title, body } = await reads.getReport(id);
      return tidy(title) === tidy(report.title) && tidy(body) === tidy(report.body);
    });
  };

  /** For a service whose upsert does not create. Tracking ids are unique, so this cannot make a second report. */
  const lookThenWrite: Writes['upsertReport'] = async (report) => {
    const existing = await unlessNotFound(reads.getReportByTrackingId(report.externalTrackingId));
    if (existing) return updateReport(existing.id, report).then(() => existing.id);
    try {
      return await lane.send('upsertReport', {
        route: 'POST /1.3/reports',
        body: toWire(report),
        writes: true,
        outsideQuota: true,
        read: reportId,
      });
    } catch (error) {
      const { message, status } = error as UpstreamError;
      const tooNewToFind = failedAs(error, 'refused') && /already|unique|duplicate/i.test(message);
      throw tooNewToFind ? new UpstreamError('unavailable', message, { status }) : error;
    }
  };

  /** A removal's 404 may mean that the route is missing, that the thing is gone, or that it is too new. A read tells. */
  async function remove(
    operation: Operation,
    ways: Way<Acknowledgement>[],
    isThere: () => Promise<boolean>,
  ): Promise<boolean> {
    let looked: Promise<boolean> | undefined;
    const subjectExists = (): Promise<boolean> => (looked ??= isThere());
    try {
      const reply = await lane.choose(operation, { optional: true, ways, subjectExists });
      await confirm(operation, reply, async () => !(await isThere()));
      return true;
    } catch (error) {
      if (!failedAs(error, 'not-found')) throw error;
      if (await subjectExists())
        throw new UpstreamError('unavailable', (error as Error).message, { status: 404 });
      return false;
    }
  }

  return {
    upsertReport: (report) =>
      lane.choose('upsertReport', {
        ways: [
          {
            run: () =>
              lane.send('upsertReport', {
                route: 'POST /1.3/reports/upsert',
                query: { idType: 'external', mode: 'OVERRIDE' },
                body: toWire(report),
                writes: true,
                read: reportId,
              }),
          },
          { run: () => lookThenWrite(report) },
        ],
      }),

    updateReport,

    deleteReport: async (id) => {
      const removed = await remove(
        'deleteReport',
        [lane.undocumented('deleteReport', { ...WRITE, route: 'DELETE /1.3/reports/{id}', id })],
        async () => (await unlessNotFound(reads.getReport(id))) !== undefined,
      );
      if (!removed) throw new UpstreamError('not-found', `there is no report ${id}`, { status: 404 });
    },

    addTag: async (id, enclaveId, name) => {
      const reply = await lane.required(
        'addTag',
        {
          route: 'POST /1.2/reports/{id}/enclave-tags',
          id,
          query: { name, enclaveId },
          writes: true,
          read: acknowledgement(wire.tag),
        },
        alterTags(id, { addedTags: [{ name }], removedTags: [] }),
      );
      await confirm('addTag', reply, () => hasTag(id, name));
    },

    removeTag: async (id, enclaveId, name) => {
      await remove(
        'removeTag',
        [
          lane.undocumented('removeTag', alterTags(id, { addedTags: [], removedTags: [{ name }] })),
          lane.undocumented('removeTag', {
            ...WRITE,
            route: 'DELETE /1.2/reports/{id}/enclave-tags',
            id,
            query: { name, enclaveId },
          }),
        ],
        () => hasTag(id, name),
      );
    },

    addToWhitelist: (values) =>
      lane.required('addToWhitelist', {
        route: 'POST /1.3/whitelist',
        body: values,
        writes: true,
        read: listOf(wire.typedValue),
      }),

    removeFromWhitelist: async ({ type, value }) => {
      const query = { indicatorType: type, value };
      await remove(
        'removeFromWhitelist',
        [lane.undocumented('removeFromWhitelist', { ...WRITE, route: 'DELETE /1.3/whitelist', query }, true)],
        async () => (await everyPage(reads.whitelist)).items.some((entry) => entry.value === value),
      );
    },
  };
}

/** Text less what the service may change in storing it: white space, and characters that are not text. */
function tidy(text: string): string {
  return text.replace(/[\s\p{Cc}\p{Cs}\uFFFD]+/gu, '');
}

function alterTags(id: string, body: object): ApiRequest<Acknowledgement> {
  const route = 'POST /1.3/reports/{id}/alter-tags';
  return { route, id, body, writes: true, read: acknowledgement(z.object({ id: z.literal(id) })) };
}

function toWire(report: ReportContent): object {
  const { title, body, enclaveId, externalTrackingId, externalUrl, timeBegan } = report;
  return {
    title,
    reportBody: body,
    enclaveIds: [enclaveId],
    externalTrackingId,
    externalUrl,
    timeBegan: timeBegan === undefined ? undefined : new Date(timeBegan).toISOString(),
  };
}
