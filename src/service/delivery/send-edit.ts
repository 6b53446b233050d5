import { upstreamReports } from '../../intake/messages.js';
import { type Edit, fieldDigest, type Rewrite } from '../../intake/outbox/edits.js';
import { failedAs } from '../client/error.js';
import type { Service } from '../client/service.js';
import { tagWarning } from './part-writer.js';
import { EMPTY_RECEIPT, type Receipt } from './send.js';

/** Changes a report that the bridge published. Every step can be repeated, so nothing is recorded between them. */
export async function sendEdit(service: Service, enclaveId: string, edit: Edit): Promise<Receipt> {
  const { reportId } = edit;
  if (edit.delete) {
    await service.deleteReport(reportId).catch((error) => {
      if (!failedAs(error, 'not-found')) throw error;
    });
    return { ...EMPTY_RECEIPT, message: `Deleted ${upstreamReports([reportId])}.` };
  }

  const warnings = [...edit.notes];
  if (edit.marking) await service.addTag(reportId, enclaveId, edit.marking);
  if (edit.title || edit.body) {
    const { title, body, externalTrackingId, externalUrl, timeBegan, enclaveIds } =
      await service.getReport(reportId);
    const apply = (name: string, current: string, rewrite: Rewrite | undefined): string => {
      if (!rewrite || fieldDigest(current) === fieldDigest(rewrite.text)) return current;
      if (enclaveIds.includes(enclaveId) && rewrite.replaces.includes(fieldDigest(current)))
        return rewrite.text;
      warnings.push(`An analyst has edited its ${name} since it was published, so that was left as it is.`);
      return current;
    };
    const text = { title: apply('name', title, edit.title), body: apply('description', body, edit.body) };
    if (text.title !== title || text.body !== body) {
      await service.updateReport(reportId, {
        ...text,
        enclaveId,
        externalTrackingId,
        externalUrl,
        timeBegan,
      });
    }
  }
  for (const tag of edit.addTags) {
    await service
      .addTag(reportId, enclaveId, tag)
      .catch((error) => warnings.push(tagWarning('refused the label', tag, error)));
  }
  for (const tag of edit.removeTags) {
    await service
      .removeTag(reportId, enclaveId, tag)
      .catch((error) => warnings.push(tagWarning('did not remove the tag', tag, error)));
  }
  const message = `Applied to ${upstreamReports([reportId])}; the bridge will publish the result as its own new version.`;
  return { ...EMPTY_RECEIPT, reportIds: [reportId], message, warnings };
}
