import { MESSAGE } from '../../intake/messages.js';
import { defaultRank } from '../../intake/scope.js';
import { type Allotment, allot, halve, MAX_SECTION_BYTES, splitText } from '../../mapping/drafts/parts.js';
import { partBody, partTitle, partTrackingId, WITHDRAWN_CONTENT } from '../../mapping/drafts/report.js';
import { markingTag } from '../../mapping/drafts/tags.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { isRepublished } from '../../store/collections.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import { textDigest } from '../../store/outbox/own-writes.js';
import type { Part } from '../../store/outbox/parts.js';
import { failedAs, UpstreamError } from '../client/error.js';
import { type Link, type Obstacle, type PartText, PartWriter } from './part-writer.js';
import type { Rendering } from './render.js';

/** Text shorter than this is not what made a report too large. */
const SHORT_TEXT = 1000;

export interface Channel extends Link {
  readonly mappings: Mappings;
  saveTextParts(count: number): Promise<void>;
  /** Whether the bridge has already put this text into the enclave. */
  holdsText(digest: string): Promise<boolean>;
  /** Asked between parts, so that one large report does not hold up other accounts. */
  shouldYield(): Promise<boolean>;
}

/** Where things stand upstream after a delivery. */
export interface Receipt {
  readonly reportIds: readonly string[];
  /** The report that holds each value key. */
  readonly holders: ReadonlyMap<string, string>;
  /** Why some of it was left as it is. */
  readonly obstacle?: { readonly kind: Obstacle; readonly reportId: string } | undefined;
  /** Stands in for the usual message to the report itself. */
  readonly message?: string;
  readonly warnings: readonly string[];
  /** Parts to look at again in a while. */
  readonly doubtful: readonly Part[];
}

export const EMPTY_RECEIPT: Receipt = { reportIds: [], holders: new Map(), warnings: [], doubtful: [] };

/** Writes every part that differs from the rendering. Undefined when it stopped to give others a turn. */
export async function sendReport(
  channel: Channel,
  item: OutboxItem,
  stored: readonly Part[],
  rendering: Rendering,
): Promise<Receipt | undefined> {
  const { draft } = rendering;
  if (rendering.isCopy && stored.every(({ writtenAt }) => writtenAt === null)) {
    return { ...EMPTY_RECEIPT, message: MESSAGE.twinUpstream };
  }
  const parts = new Map(stored.map((part) => [part.number, part]));
  const { warnings, marking, labels } = tagsFor(channel, rendering);
  const isLive = rendering.subject?.revoked === false;
  let textParts = Math.max(item.text_parts, Math.ceil(Buffer.byteLength(draft.text) / MAX_SECTION_BYTES));
  let obstacle: Receipt['obstacle'];
  const doubtful: Part[] = [];

  for (let isDone = false; !isDone; ) {
    isDone = true;
    const plan = allot([...parts.values()], draft.values, textParts);
    const pieces = splitText(draft.text, textParts);
    for (const allotment of plan) {
      const { number, keys } = allotment;
      const part = parts.get(number) ?? blankPart(item, allotment);
      const text = pieces[number - 1] ?? '';
      const isHead = isLive && number === 1;
      const isEmpty = !isHead && keys.length === 0 && text.trim() === '';
      if (isEmpty && part.writtenAt === null) continue;
      // A batch must be able to give up its values when its marking is what the service refused.
      const isBare = isEmpty && item.kind === 'batch' && part.tags.get(marking ?? '') !== 'on';
      const content: PartText = {
        title: partTitle(draft, number, plan.length),
        body: partBody(draft, text, keys, isHead ? draft.title : undefined),
        timeBegan: draft.timeBegan,
        externalUrl: number === 1 ? draft.externalUrl : undefined,
      };
      // Two republishing bridges would otherwise pass one report back and forth for ever, under ever new ids.
      const mayBeEcho =
        isHead && plan.length === 1 && part.writtenAt === null && isRepublished(channel.collection);
      if (mayBeEcho && (await channel.holdsText(textDigest(content)))) {
        return { ...EMPTY_RECEIPT, message: MESSAGE.twinUpstream };
      }
      if (number > 1 && (await channel.shouldYield())) return undefined;

      parts.set(number, part);
      const writer = new PartWriter(channel, part);
      try {
        const kind = await writer.write({ content, keys, labels, marking: isBare ? undefined : marking });
        if (kind) obstacle ??= { kind, reportId: part.reportId ?? '' };
        if (kind === 'gone') part.keys = [];
      } catch (error) {
        const isWordy = text.length > SHORT_TEXT;
        if (!failedAs(error, 'too-large') || (!isWordy && keys.length <= 1)) throw error;
        if (keys.length > 0) {
          const smaller = halve(
            isWordy && keys.length < 100 ? { ...allotment, keys: [] } : allotment,
            draft.values,
          );
          await channel.save(Object.assign(part, smaller));
        } else {
          textParts *= 2;
          await channel.saveTextParts(textParts);
        }
        isDone = false;
        break;
      }
      warnings.push(...writer.warnings);
      if (writer.mayBeOvertaken) doubtful.push(part);
    }
  }
  return { ...holdings([...parts.values()]), obstacle, warnings: [...new Set(warnings)], doubtful };
}

/** Takes away what was written for a report that has left the collection. */
export async function eraseReport(channel: Channel, parts: readonly Part[]): Promise<Receipt> {
  for (const part of parts) {
    if (part.writtenAt !== null) await new PartWriter(channel, part).erase(WITHDRAWN_CONTENT);
  }
  return EMPTY_RECEIPT;
}

function tagsFor(
  { collection, mappings }: Channel,
  { rank, labels, warnings }: Rendering,
): { marking: string | undefined; labels: readonly string[]; warnings: string[] } {
  if (collection.upstream.update) {
    return {
      marking: rank === null ? undefined : markingTag(mappings, rank),
      labels,
      warnings: [...warnings],
    };
  }
  if ((rank ?? 0) > defaultRank(collection)) throw new UpstreamError('forbidden', MESSAGE.markingNeedsUpdate);
  const isTagged = rank !== null || labels.length > 0;
  return { marking: undefined, labels: [], warnings: isTagged ? [MESSAGE.untagged] : [] };
}

function blankPart(item: OutboxItem, { number, capacity }: Allotment): Part {
  return {
    trackingId: partTrackingId(item.tracking_id, number),
    number,
    reportId: null,
    unconfirmed: false,
    capacity,
    keys: [],
    digests: [],
    digest: null,
    fields: '',
    writtenAt: null,
    missingSince: null,
    tags: new Map(),
    settled: false,
  };
}

function holdings(parts: readonly Part[]): Pick<Receipt, 'reportIds' | 'holders'> {
  const holders = new Map<string, string>();
  const reportIds: string[] = [];
  for (const { reportId, keys } of parts.toSorted((a, b) => a.number - b.number)) {
    if (reportId === null) continue;
    reportIds.push(reportId);
    for (const key of keys) holders.set(key, reportId);
  }
  return { reportIds, holders };
}
