import type { Redaction, ReportFacts } from '../../../store/facts/facts.js';
import { UpstreamError } from '../../client/error.js';
import type { Service } from '../../client/service.js';

const DIVIDER = '\n~~~~\n';

/** An item's `name` is what `Redaction.hidden` will call it. */
interface Item {
  readonly name: string;
  readonly text: string;
}

/**
 * Has the service redact a report. Its values, tags and references ride along below the body, since the body
 * may spell a value in a defanged way that no term matches.
 */
export async function redactReport(service: Service, report: ReportFacts): Promise<Redaction> {
  const references = [report.trackingId ?? [], report.url ?? []].flat();
  const items = [
    ...report.values.map(({ key, value }) => ({ name: key, text: value })),
    ...[...report.tags, ...references].map((text) => ({ name: text, text })),
  ];
  const redaction = await redactItems(service, report, items);
  const before = `${report.title}\n${report.body}`.toLowerCase();
  const after = `${redaction.title}\n${redaction.body}`.toLowerCase();
  if (before === after) return redaction;
  // A term may match a value only in its sentence.
  const cut = report.values.filter(
    ({ value }) => !after.includes(value.toLowerCase()) && before.includes(value.toLowerCase()),
  );
  return { ...redaction, hidden: [...new Set([...redaction.hidden, ...cut.map(({ key }) => key)])] };
}

export async function redactItems(
  service: Service,
  text: { title: string; body: string },
  items: readonly Item[],
): Promise<Redaction> {
  const lines = items.map((item) => item.text.replace(/\s+/g, ' '));
  const reply = await service.redact({
    title: text.title || '-',
    body: [text.body, ...lines, '~'].join(DIVIDER),
  });
  const parts = reply.body.split(DIVIDER);
  if (parts.length !== text.body.split(DIVIDER).length + lines.length + 1 || parts.pop() !== '~')
    throw new UpstreamError('bad-reply', 'The redacted text does not have the shape of what was sent');
  const redacted = parts.splice(parts.length - lines.length);
  return {
    title: text.title && reply.title,
    body: parts.join(DIVIDER),
    hidden: items.filter((_, at) => redacted[at] !== lines[at]).map((item) => item.name),
  };
}
