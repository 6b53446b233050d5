import { z } from 'zod';
import { SECOND } from '../clock/duration.js';
import { valuesIn } from '../formats/feeds/cells.js';
import { quote } from '../formats/feeds/table.js';
import { MISP_FEED } from '../formats/misp/feed.js';
import type { MispEvent } from '../formats/misp/read.js';
import { BLOCKABLE, confidenceOfTags, readEvent, readManifest } from '../formats/misp/read.js';
import { counted } from '../formats/words.js';
import { identityIdOf } from '../mapping/publish/identity.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { tlpOfTag, tlpOfTags } from '../mapping/values/tlp-tags.js';
import { formatTimestamp } from '../stix/timestamp.js';
import type { TlpLevel } from '../stix/tlp.js';
import { strictestTlp } from '../stix/tlp.js';
import type { SourceItemRow } from '../store/schema/polled.js';
import { countLiveItems, findSourceItems, liveItems, saveSourceItems } from '../store/sources/items.js';
import type { Reply, SourceClient } from './client.js';
import { getIfChanged, jsonOfReply, validators } from './client.js';
import type { Filling } from './filling.js';
import type { Item } from './items.js';
import {
  digestOf,
  endAllItems,
  endItems,
  idOfItem,
  publish,
  publishItems,
  valuesOfItems,
  type Wanted,
} from './items.js';
import type { Kind, Polled, Preview, Surroundings } from './kind.js';
import { previewOf, Rejections } from './kind.js';
import { SourceError } from './source.js';
import { confidenceOfWord, vocabularyOf } from './vocabulary.js';

const EVENTS_PREVIEWED = 3;
const EVENTS_TRIED = 50;
/** After so many in a row, the server is down and not the event. */
const MOST_FAILURES_IN_A_ROW = 10;
const THREAT_LEVELS: Partial<Record<string, string>> = { 1: 'high', 2: 'medium', 3: 'low' };

// An event's subjects. The first only records which copy of it was read.
const markOf = (uuid: string): string => `event ${uuid}`;
const reportOf = (uuid: string): string => `report ${uuid}`;
const valuesPrefix = (uuid: string): string => `${uuid} `;

/** A MISP feed. Events become reports, and attributes with `to_ids` indicators. */
export const mispKind: Kind = {
  async settle(surroundings): Promise<{ settled: object; preview: Preview }> {
    const { client, settings, now } = surroundings;
    const since = settings.backfill === undefined ? 0 : Math.floor((now - settings.backfill) / SECOND);
    const manifest = manifestOf(await client.get(fileOf(client, MISP_FEED)));
    const newest = [...manifest].filter(([, timestamp]) => timestamp >= since).sort(([, a], [, b]) => b - a);
    const [rejections, unread] = [new Rejections(), new Rejections()];
    const items: { type: string; value: string }[][] = [];
    for (const [uuid] of newest.slice(0, EVENTS_TRIED)) {
      const event = await fetchEvent(client, uuid);
      if (event instanceof SourceError) unread.add(uuid, event.message);
      else if (
        items.push([...valuesOfItems(itemsOf(event, surroundings, 'clear', rejections).items)]) ===
        EVENTS_PREVIEWED
      )
        break;
    }
    if (unread.count > 0 && items.length === 0)
      throw new SourceError(`No event can be read. ${unread.describe('event')}`);
    const notes = [
      `It has ${counted(newest.length, 'event')} to read. The values are those of ${items.length} of the newest.`,
      ...unread.describe('event'),
      ...rejections.describe('attribute'),
    ];
    return { settled: { since }, preview: { ...previewOf(items.flat()), notes, rejected: rejections.count } };
  },

  async poll(surroundings, settled, filling): Promise<Polled> {
    const { client, settings } = surroundings;
    const { db, collection } = filling;
    const { since } = z.object({ since: z.number() }).parse(settled);
    // An event is read again when one of these changes.
    const basis = digestOf([settings.url, settings.mode, settings.severity, collection.settings.defaultTlp]);
    const before = validators.extend({ basis: z.literal(basis) }).safeParse(filling.state.position).data;
    const changed = await getIfChanged(client, fileOf(client, MISP_FEED), before ?? {});
    if (!changed) return { position: before, isConfirmed: true };
    const manifest = manifestOf(changed.reply);
    filling.state.position = undefined;

    const marks = await findSourceItems(
      db,
      collection.key,
      [...manifest.keys()].map((key) => markOf(key.toLowerCase())),
    );
    const served = await countLiveItems(db, collection.key);
    const [rejections, unread] = [new Rejections(), new Rejections()];
    const gone = new Set<string>();
    /** Of events that have lost something, which count as read only once that has ended. */
    const pending: SourceItemRow[] = [];
    let [read, broken, inARow] = [0, 0, 0];
    for (const [key, listedAt] of manifest) {
      const uuid = key.toLowerCase();
      const mark = marks.get(markOf(uuid));
      if (mark ? mark.seen === basis && listedAt <= (mark.at ?? 0) : listedAt < since) continue;
      const event = await fetchEvent(client, key, mark?.seen ? (mark.at ?? 0) : 0);
      if (event instanceof SourceError) {
        unread.add(uuid, event.message);
        if (event.status !== 404) broken++;
        if (event.status !== 404 && ++inARow === MOST_FAILURES_IN_A_ROW) throw event;
        continue;
      }
      [read, inARow] = [read + 1, 0];
      const absent = await publishEvent(filling, event, surroundings, rejections);
      // A file that lags behind the manifest is asked for again.
      const at = Math.min(listedAt, event.timestamp ?? listedAt);
      const row = {
        collection: collection.key,
        subject: markOf(uuid),
        type: '',
        generation: 0,
        digest: null,
        at,
        seen: basis,
      };
      for (const subject of absent) gone.add(subject);
      if (absent.length > 0) pending.push(row);
      else await filling.write(({ scope }) => saveSourceItems(scope.tx, [row]));
    }
    if (broken > read || (unread.count > 0 && read === 0 && marks.size === 0))
      throw new SourceError(`Most of its events cannot be read. ${unread.describe('event')}`);

    if (settings.mode === 'snapshot') {
      const listed = new Set([...manifest.keys()].map((key) => key.toLowerCase()));
      const left = new Set<string>();
      for await (const live of liveItems(db, collection.key))
        for (const [subject] of live) {
          const uuid = subject.replace(/^report /, '').slice(0, 36);
          if (listed.has(uuid)) continue;
          gone.add(subject);
          left.add(uuid);
        }
      // Forgotten first, so that an event is read again should it return.
      const forgotten = [...left].map((uuid) => ({
        collection: collection.key,
        subject: markOf(uuid),
        type: '',
        generation: 0,
        digest: null,
        at: 0,
        seen: null,
      }));
      if (left.size > 0) await filling.write(({ scope }) => saveSourceItems(scope.tx, forgotten));
    }
    const mayEnd = filling.mayEnd(gone.size, (await countLiveItems(db, collection.key)) - gone.size, served);
    if (mayEnd) {
      await endItems(filling, [...gone]);
      await filling.write(({ scope }) => saveSourceItems(scope.tx, pending));
    }
    const isWhole = mayEnd && unread.count === 0 && (await areCurrent(filling, manifest));
    return {
      position: isWhole ? { ...changed.validators, basis } : undefined,
      isConfirmed: mayEnd,
      notes: [...unread.describe('event'), ...rejections.describe('attribute')],
    };
  },

  end: endAllItems,
};

/** Whether no event's file lagged behind the manifest. */
async function areCurrent(
  { db, collection }: Filling,
  manifest: ReadonlyMap<string, number>,
): Promise<boolean> {
  const marks = await findSourceItems(
    db,
    collection.key,
    [...manifest.keys()].map((key) => markOf(key.toLowerCase())),
  );
  return [...manifest].every(
    ([key, listedAt]) => (marks.get(markOf(key.toLowerCase()))?.at ?? listedAt) >= listedAt,
  );
}

/** The URL may name the folder, with or without its slash, or the manifest. */
function fileOf({ url }: SourceClient, name: string): URL {
  const file = new URL(url);
  file.pathname = `${url.pathname.replace(/\/(?:manifest\.json)?$/, '')}/${name}`;
  return file;
}

function manifestOf(reply: Reply): Map<string, number> {
  const json = jsonOfReply(reply);
  const manifest = readManifest(json);
  if (manifest.size === 0) throw new SourceError(`${MISP_FEED} lists no events.`);
  if (manifest.size * 2 < Object.keys(json ?? {}).length)
    throw new SourceError(`Most of ${MISP_FEED} cannot be read.`);
  return manifest;
}

/** One event's failure must not stop the others, so it is returned. What bears on them all is thrown. */
async function fetchEvent(
  client: SourceClient,
  key: string,
  notBefore = 0,
): Promise<MispEvent | SourceError> {
  try {
    const event = readEvent(jsonOfReply(await client.get(fileOf(client, `${key}.json`))));
    if (typeof event === 'string') return new SourceError(event);
    if (event.uuid !== key.toLowerCase()) return new SourceError('its file holds another event');
    return (event.timestamp ?? notBefore) < notBefore
      ? new SourceError('its file is older than the copy that was read')
      : event;
  } catch (error) {
    if (!(error instanceof SourceError) || error.status === 401 || error.status === 429) throw error;
    return error;
  }
}

/** `retracted` are the keys that the event itself takes back. An unmarked event counts as `unmarked`. */
function itemsOf(
  event: MispEvent,
  { mappings, settings, now }: Surroundings,
  unmarked: TlpLevel,
  rejections: Rejections,
): { items: Map<string, Item>; retracted: Set<string> } {
  const vocabulary = vocabularyOf(mappings);
  const [items, retracted] = [new Map<string, Item>(), new Set<string>()];
  const eventTlp = tlpOfTags(mappings, event.Tag);
  const eventConfidence =
    confidenceOfTags(event.Tag) ??
    confidenceOfWord(mappings, settings.severity ?? THREAT_LEVELS[event.threat_level_id]);
  for (const { type, value, to_ids, deleted, comment, first_seen, Tag } of event.Attribute) {
    const values = BLOCKABLE.test(type) ? valuesIn(vocabulary, value.trim(), type) : undefined;
    if (deleted || !to_ids) {
      for (const { key } of values ?? []) retracted.add(key);
      continue;
    }
    if (!values)
      rejections.add(
        `${event.uuid} ${type}`,
        BLOCKABLE.test(type) ? `${quote(value)} is not one` : 'the type has no STIX pattern here',
      );
    const own = tlpOfTags(mappings, Tag);
    const firstSeen = Date.parse(first_seen);
    for (const each of values ?? []) {
      const claim = {
        confidence: confidenceOfTags(Tag) ?? eventConfidence,
        labels: labelsOf(mappings, Tag),
        description: comment.slice(0, 10_000),
        validFrom: firstSeen < now ? firstSeen : undefined,
        tlp: strictestTlp([
          own ? strictestTlp([own, eventTlp ?? unmarked]) : eventTlp,
          items.get(each.key)?.claim.tlp,
        ]),
      };
      items.set(each.key, { type: each.type, value: each.value, claim });
    }
  }
  return { items, retracted };
}

const labelsOf = (mappings: Mappings, tags: readonly string[]): string[] =>
  [...new Set(tags)].filter(
    (tag) => tag !== '' && !tlpOfTag(mappings, tag) && confidenceOfTags([tag]) === undefined,
  );

/** Publishes an event, and ends what it takes back. Resolves to the subjects that it merely lacks. */
async function publishEvent(
  filling: Filling,
  event: MispEvent,
  surroundings: Surroundings,
  rejections: Rejections,
): Promise<string[]> {
  const { db, collection } = filling;
  const { mappings, now } = surroundings;
  const prefix = valuesPrefix(event.uuid);
  const { items, retracted } = itemsOf(event, surroundings, collection.settings.defaultTlp, rejections);
  const subjects = [...items.keys()].map((key) => prefix + key);
  const { absent } = await publishItems(filling, prefix, items);
  const isRetracted = (subject: string): boolean => retracted.has(subject.slice(prefix.length));
  await endItems(filling, absent.filter(isRetracted));

  const subject = reportOf(event.uuid);
  const rows = await findSourceItems(db, collection.key, [subject, ...subjects]);
  const members = subjects.flatMap((each) => rows.get(each) ?? []).map((row) => idOfItem(collection, row));
  const description = event.EventReport.flatMap(({ content, deleted }) => (deleted ? [] : content)).join(
    '\n\n',
  );
  const labels = labelsOf(mappings, event.Tag);
  const tlp = tlpOfTags(mappings, event.Tag);
  const day = /^\d{4}-\d\d-\d\d$/.test(event.date) ? Date.parse(event.date) : Number.NaN;
  const content = {
    name: event.info.trim() || 'Untitled event',
    ...(description && { description }),
    report_types: ['threat-report'],
    published: formatTimestamp(
      Number.isNaN(day) ? (event.timestamp ?? Math.floor(now / SECOND)) * SECOND : day,
    ),
    object_refs: members.length > 0 ? members : [identityIdOf(collection)],
    ...(labels.length > 0 && { labels }),
    external_references: [{ source_name: 'misp', external_id: event.uuid }],
  };
  const report: Wanted = { subject, type: 'report', content, tlp, digest: digestOf([content, tlp]) };
  if (rows.get(subject)?.digest !== report.digest) await filling.write((step) => publish(step, [report]));
  return absent.filter((each) => !isRetracted(each));
}
