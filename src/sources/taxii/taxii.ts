import { z } from 'zod';
import { DAY } from '../../clock/duration.js';
import { quote } from '../../formats/feeds/table.js';
import { checkObjects } from '../../intake/candidates.js';
import { slices } from '../../store/batch.js';
import { newestDate } from '../../store/ledger/dates.js';
import type { Kind, Polled, Preview } from '../kind.js';
import { previewOf, Rejections } from '../kind.js';
import { SourceError } from '../source.js';
import { baseOf, discover, remoteCollection, urlAt } from './discover.js';
import { endObjects, followedIds, storePage } from './objects.js';
import { FIRST_LIMIT, type Remote, Walk } from './pages.js';
import { reconcile } from './reconcile.js';

const PREVIEW_LIMIT = 100;
const POLLS_BETWEEN_MANIFESTS = 10;
/** The overlap brings the last object again and again, so one bad one proves nothing. */
const LEAST_JUNK = 10;

const settledSchema = remoteCollection.extend({ since: z.number().optional() });
const position = z
  .object({
    /** The latest `date_added` that has been stored. */
    after: z.number().optional(),
    limit: z.number().optional(),
    /** Unset while something may have been missed. */
    reconciledAt: z.number().optional(),
  })
  .catch({});

/** A collection on a TAXII 2.1 or 2.0 server. */
export const taxiiKind: Kind = {
  async settle({ client, settings, mappings, now }): Promise<{ settled: object; preview: Preview }> {
    const found = await discover(client, settings.collection);
    const since = settings.backfill === undefined ? undefined : now - settings.backfill;
    const remote = {
      client,
      version: found.version,
      url: urlAt(baseOf(client), found.path),
      limit: PREVIEW_LIMIT,
    };
    const { value: page } = await new Walk(remote, 'objects', { after: since }).pages().next();
    const { candidates = [], invalid = [] } = page ? await checkObjects(mappings, page, now) : {};
    const rejections = new Rejections();
    for (const [id, , reason = ''] of invalid) rejections.add(id, reason);
    const values = candidates.flatMap(({ object, values: own }) =>
      own.length > 0 ? own : { type: object.type, value: String(object.name ?? object.id) },
    );
    const notes = [
      `It is the collection ${quote(found.title)}, over TAXII ${found.version}. The values are those of its first page.`,
      ...rejections.describe('object'),
    ];
    return {
      settled: { ...found, since },
      preview: { ...previewOf(values), notes, rejected: rejections.count },
    };
  },

  async poll({ client, settings, now }, settled, filling): Promise<Polled> {
    const { version, path, id: remoteId, since } = settledSchema.parse(settled);
    const before = position.parse(filling.state.position);
    const remote: Remote = {
      client,
      version,
      url: urlAt(baseOf(client), path),
      limit: before.limit ?? FIRST_LIMIT,
    };
    const isFirst =
      (await newestDate(filling.db, filling.collection.key)) === 0 && filling.state.position === undefined;
    const rejections = new Rejections();
    const walk = new Walk(remote, 'objects', { after: before.after ?? since });
    let { after } = before;
    let read = 0;
    for await (const page of walk.pages()) {
      if (page.objects.length === 0) continue;
      read += page.objects.length;
      const reached = (): void => {
        // A date from a clock that has run away would hide all that comes until then.
        if (page.last !== undefined && page.last < now + DAY) after = Math.max(page.last, after ?? 0);
        // Not every server pages in order of date, so a poll that is cut off is followed by a look at the manifest.
        filling.state.position = { after, limit: remote.limit };
      };
      await storePage(filling, page, { remoteId, rejections, reached });
    }
    if (rejections.count >= LEAST_JUNK && rejections.count * 2 > read)
      throw new SourceError(`Most of what it sent cannot be stored. ${rejections.describe('object')}`);

    const isSure = walk.isSure && !walk.gap;
    const interval = Math.min(POLLS_BETWEEN_MANIFESTS * settings.every, DAY);
    const isDue =
      !(isFirst && isSure) &&
      (!isSure ||
        filling.poll.isThorough ||
        filling.state.held !== null ||
        Math.abs(now - (before.reconciledAt ?? 0)) >= interval);
    const lack = isDue
      ? await reconcile(filling, remote, {
          since,
          store: (page) => storePage(filling, page, { remoteId, rejections }),
        })
      : undefined;
    const notes = [
      ...(walk.gap ? [`Objects may be missing, because ${walk.gap}.`] : []),
      ...(lack ? [`Deletions cannot be found, because ${lack}.`] : []),
      ...rejections.describe('object'),
    ];
    return {
      position: { after, limit: remote.limit, reconciledAt: isDue || isFirst ? now : before.reconciledAt },
      isConfirmed: (isDue || isFirst) && !lack && !filling.isHolding,
      ...((isDue || isFirst || notes.length > 0) && { notes }),
    };
  },

  async end(filling): Promise<void> {
    for await (const ids of followedIds(filling))
      for (const some of slices(ids)) await filling.write((step) => endObjects(step, some));
  },
};
