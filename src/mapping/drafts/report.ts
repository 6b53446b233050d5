import { createHash } from 'node:crypto';
import { uuidOfId } from '../../stix/identifier.js';
import { type StixObject, stringsOf } from '../../stix/object.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import { defang } from '../../values/fang.js';
import type { Mappings } from '../tables/mappings.js';
import { submissionFields } from '../values/report-fields.js';
import type { DraftValue } from './parts.js';
import { lineOf } from './spelling.js';

const MAX_TITLE_LENGTH = 240;
const NOTHING_LEFT = 'What this report held was withdrawn by its author.';

/** All that an upstream report should say, before it is cut into parts. */
export interface Draft {
  readonly title: string;
  readonly text: string;
  /** By key. */
  readonly values: ReadonlyMap<string, DraftValue>;
  readonly timeBegan?: number;
  readonly externalUrl?: string;
}

export function isContainer(type: string): boolean {
  return type === 'report' || type === 'grouping';
}

/** The report and the grouping with this id's UUID. MISP turns the one into the other when it publishes. */
export function twinsOf(id: string): string[] {
  const uuid = id.slice(-uuidOfId(id).length);
  return [`report--${uuid}`, `grouping--${uuid}`];
}

export function memberIds(container: StixObject | undefined): string[] {
  return container?.revoked === true ? [] : [...new Set(stringsOf(container?.object_refs))];
}

/** Alphanumeric, as the service asks. Reports are found again by it, so the scheme can never change. */
export function trackingIdOf(enclaveId: string, owner: string, uuid: string): string {
  const digest = createHash('sha256').update(JSON.stringify([enclaveId, owner, uuid]));
  return `taxii${digest.digest('hex').slice(0, 32)}`;
}

export function partTrackingId(trackingId: string, number: number): string {
  return number === 1 ? trackingId : `${trackingId}p${number}`;
}

export function draftReport(mappings: Mappings, container: StixObject, values: readonly DraftValue[]): Draft {
  const { title, reportBody, timeBegan, externalUrl } = submissionFields(mappings, container);
  const text = container.revoked === true ? '' : reportBody.replaceAll('\0', '').trim();
  // A report that was pulled from an enclave lists its values already, and would grow at every hop.
  const lines = new Set(text.split('\n').map((line) => line.trim().toLowerCase()));
  return {
    title: titleOf(title),
    text,
    values: byKey(values.filter((value) => !lines.has(lineOf(value).toLowerCase()))),
    ...(timeBegan !== undefined && { timeBegan: Date.parse(timeBegan) }),
    ...(externalUrl !== undefined && { externalUrl }),
  };
}

/** `contributor` is left out where it must stay hidden. */
export function draftBatch(values: readonly DraftValue[], openedAt: number, contributor?: string): Draft {
  // Defanged, or the service would take a name such as `soc.example.org` for an indicator.
  const source = contributor === undefined ? 'over TAXII' : `by ${defang(contributor)}`;
  const time = formatTimestamp(openedAt).slice(0, 16).replace('T', ' ');
  return {
    title: titleOf(`Indicators pushed ${source}, ${time} UTC`),
    text: '',
    values: byKey(values),
    timeBegan: openedAt,
  };
}

/** What takes the place of a report that must go and cannot be deleted. */
export const WITHDRAWN_CONTENT = { title: 'Withdrawn report', body: NOTHING_LEFT };

export function partTitle(draft: Draft, number: number, count: number): string {
  return count > 1 ? `${draft.title} (part ${number})` : draft.title;
}

/** The text, then the values, one a line. The service wants a body, so a part with neither gets `otherwise`. */
export function partBody(
  draft: Draft,
  text: string,
  keys: readonly string[],
  otherwise = NOTHING_LEFT,
): string {
  const lines = keys
    .flatMap((key) => draft.values.get(key) ?? [])
    .map(lineOf)
    .join('\n');
  return [text.trim(), lines].filter(Boolean).join('\n\n') || otherwise;
}

function titleOf(name: string): string {
  const title = name.replace(/\p{Cc}+/gu, ' ').trim() || 'Untitled';
  if (title.length <= MAX_TITLE_LENGTH) return title;
  // Cut between words: the stump of a domain name would be extracted as another.
  const start = title.slice(0, MAX_TITLE_LENGTH);
  return `${start.slice(0, Math.max(start.lastIndexOf(' '), 0)) || 'Untitled'} …`;
}

function byKey(values: readonly DraftValue[]): Map<string, DraftValue> {
  const distinct = new Map<string, DraftValue>();
  for (const value of values) if (!distinct.has(value.key)) distinct.set(value.key, value);
  return distinct;
}
