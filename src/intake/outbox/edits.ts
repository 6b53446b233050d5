import { labelTags, MAX_LABEL_TAGS, markingTag } from '../../mapping/drafts/tags.js';
import { tlpOfTag } from '../../mapping/values/tlp-tags.js';
import { uuidOfId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { timestampKey } from '../../stix/timestamp.js';
import { tlpRank } from '../../stix/tlp.js';
import { publishedReport } from '../../store/facts/reports.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import { textDigest } from '../../store/outbox/own-writes.js';
import { type Known, textOf } from '../history.js';
import { MESSAGE } from '../messages.js';
import { defaultRank, type Scope } from '../scope.js';
import { type Fate, failed, succeeded, waiting } from '../status.js';
import { waitOnAny } from './carriers.js';

/** New text for one field, and digests of the texts that it may replace. */
export interface Rewrite {
  readonly text: string;
  readonly replaces: readonly string[];
}

/** A change to an upstream report that the bridge published. Stored as JSON. */
export interface Edit {
  readonly reportId: string;
  /** The key of the last version that asked for it. */
  readonly versionKey: string;
  readonly title?: Rewrite | undefined;
  readonly body?: Rewrite | undefined;
  readonly marking?: string | undefined;
  readonly addTags: readonly string[];
  readonly removeTags: readonly string[];
  readonly notes: readonly string[];
  readonly delete?: true;
}

export function fieldDigest(text: string): string {
  return textDigest({ title: '', body: text });
}

/** Queues the difference between a posted version of a bridge-published report and the published one. */
export async function queueEdit(
  scope: Scope,
  posted: { readonly object: StixObject; readonly version: string; readonly rank: number | null },
  published: Known,
): Promise<Fate> {
  const { tx, collection, mappings, queue, pusher } = scope;
  const { object, rank } = posted;
  const versionKey = timestampKey(posted.version);
  const item = await queue.find(pusher.id, editName(object.id));
  const last: Edit | undefined = item?.edit ? JSON.parse(item.edit) : undefined;
  const current = published.tlpRank ?? defaultRank(collection);
  const asked = last?.marking ? tlpRank(tlpOfTag(mappings, last.marking) ?? 'clear') : 0;
  const isStricter = rank !== null && rank > Math.max(current, asked);
  if (item && last?.versionKey === versionKey && item.last_error === null && !isStricter) {
    const wait = waitOnAny([item], 'send');
    return wait ? waiting(wait) : succeeded(MESSAGE.repeat);
  }
  if (versionKey < published.versionKey) return failed(MESSAGE.staleEdit);
  if (object.revoked === true) return failed(MESSAGE.editRevokes);
  const source = await publishedReport(tx, collection.key, object.id);
  if (!source || published.revoked) return failed(MESSAGE.revocationFinal);

  const before: StixObject = JSON.parse(textOf(published));
  const rewrite = (property: string, original: string, earlier: Rewrite | undefined): Rewrite | undefined => {
    const text = object[property];
    if (typeof text !== 'string' || text.trim() === '' || text === before[property]) return undefined;
    // Pull may not have seen this account's previous edit yet.
    const replaces = [original, ...(earlier ? [earlier.text] : [])].map(fieldDigest);
    return { text: text.replaceAll('\0', ''), replaces };
  };
  const title = rewrite('name', source.title, last?.title);
  const body = rewrite('description', source.body, last?.body);
  const { tags, warnings } = labelTags(mappings, object, Number.POSITIVE_INFINITY);
  const [wanted, had] = [new Set(tags), new Set(labelTags(mappings, before, Number.POSITIVE_INFINITY).tags)];
  const added = tags.filter((tag) => !had.has(tag));
  const addTags = added.slice(0, MAX_LABEL_TAGS);
  if (added.length > addTags.length)
    warnings.push(`Only the first ${MAX_LABEL_TAGS} new labels became tags.`);
  const removeTags = [...had].filter((tag) => !wanted.has(tag));
  const marking = rank !== null && rank > current ? markingTag(mappings, rank) : undefined;
  const notes = rank !== null && rank < current ? [...warnings, MESSAGE.neverLoosened] : warnings;

  if (!title && !body && !marking && addTags.length + removeTags.length === 0) {
    return succeeded([MESSAGE.nothingToEdit, ...notes].join(' '));
  }
  if (!collection.upstream.update) return failed(MESSAGE.versionNeedsUpdate);
  if (source.redacted && (title || body)) return failed(MESSAGE.editsRedacted);

  const unsent = item?.queued_at === null ? undefined : last;
  return waiting(
    queue.hurry(
      await withEdit(scope, item, object.id, {
        reportId: source.reportId,
        versionKey,
        title: title ?? unsent?.title,
        body: body ?? unsent?.body,
        marking: isStricter ? marking : (unsent?.marking ?? marking),
        addTags: [...new Set([...(unsent?.addTags ?? []), ...addTags])],
        removeTags: [...new Set([...(unsent?.removeTags ?? []), ...removeTags])].filter(
          (tag) => !wanted.has(tag),
        ),
        notes,
      }),
    ),
  );
}

/** Queues the deletion of the upstream report behind one that the bridge published. */
export async function queueDeletion(scope: Scope, stixId: string): Promise<void> {
  const { tx, collection, queue, pusher } = scope;
  const source = await publishedReport(tx, collection.key, stixId);
  if (!source) return;
  const edit: Edit = {
    reportId: source.reportId,
    versionKey: '',
    addTags: [],
    removeTags: [],
    notes: [],
    delete: true,
  };
  queue.hurry(await withEdit(scope, await queue.find(pusher.id, editName(stixId)), stixId, edit));
}

async function withEdit(
  { queue, pusher }: Scope,
  existing: OutboxItem | undefined,
  stixId: string,
  edit: Edit,
): Promise<OutboxItem> {
  const item = existing ?? (await queue.add('edit', pusher.id, editName(stixId)));
  return Object.assign(item, { subject: stixId, edit: JSON.stringify(edit) });
}

function editName(stixId: string): string {
  return `edit ${uuidOfId(stixId)}`;
}
