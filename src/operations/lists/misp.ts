import { hash } from 'node:crypto';
import { DAY } from '../../clock/duration.js';
import type { FeedAttribute, FeedEvent } from '../../formats/misp/feed.js';
import { eventFile, feedUuid, MISP_TYPES, manifestEntry, tagsOf } from '../../formats/misp/feed.js';
import { clip } from '../../formats/words.js';
import { markingOf } from '../../ledger/reader.js';
import { eachActiveRun } from '../../ledger/roster/active.js';
import { fingerprint } from '../../ledger/roster/segment.js';
import { memberIds } from '../../mapping/drafts/report.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import { tlpOfRank, tlpRank } from '../../stix/tlp.js';
import { slices } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import type { MarkingRank } from '../../store/ledger/gate.js';
import type { StoredVersion } from '../../store/ledger/lookup.js';
import { readInBatches, readVersions } from '../../store/ledger/lookup.js';
import type { ManifestEntry, Page } from '../../store/ledger/page.js';
import { readManifestPage } from '../../store/ledger/page.js';
import { inTurn, nextTurn } from '../../store/ledger/turns.js';
import { findHandedParts, readPartColumns } from '../../store/lists/handed.js';
import type { PartRow } from '../../store/schema/lists.js';
import type { Db } from '../../store/store.js';
import { ListDocument } from './document.js';
import type { CurrentPart, HandedItem, PartHead } from './handed-out.js';
import { handOut, PartRows } from './handed-out.js';
import type { Made, Order } from './render.js';
import type { ListRequest } from './request.js';
import { nameOfList } from './request.js';

const MOST_LOOSE_VALUES = 2000;
const MOST_TAGS = 100;
const JSON_TYPE = 'application/json';

/** A report or a grouping, as far as its event needs it. */
interface Container {
  readonly id: string;
  readonly dateAdded: number;
  readonly info: string;
  readonly date: string;
  readonly tlpRank: MarkingRank;
  readonly labels: readonly string[];
  /** Of its members' ids. */
  readonly prints: Float64Array;
}

interface EventHead extends PartHead {
  readonly info: string;
  readonly date: string;
  /** The date of the version whose text it carries. */
  readonly text?: number;
}

export interface RenderedFeed extends Made {
  readonly manifest: ListDocument;
  readonly hashes: () => Promise<ListDocument>;
  /** By the date of their versions. */
  readonly containers: ReadonlyMap<number, Container>;
}

/** Each report is an event. Other indicators go into events by their marking and the day on which they became valid. */
export async function renderFeed(order: Order, earlier?: RenderedFeed): Promise<RenderedFeed> {
  const { store, clock, roster, request, account } = order;
  const { collection } = roster;
  const list = nameOfList(collection, request);
  const containers = await readContainers(order, earlier?.containers);
  const reports = new Map([...containers.values()].map((container) => [container, new PartRows()]));
  const homes = new Map<number, PartRows[]>();
  for (const some of slices([...reports], 200))
    await inTurn(async () => {
      for (const [{ prints }, rows] of some)
        for (const print of prints) if (!homes.get(print)?.push(rows)) homes.set(print, [rows]);
    });

  const loose = new Map<number, PartRows>();
  const changesAt = await eachActiveRun(roster, { ...request, now: clock.now() }, (run) => {
    const { segment } = run;
    for (const row of run.rows.filter((each) => MISP_TYPES[segment.typeAt(each)])) {
      const group = Math.floor(Math.max(segment.from[row] ?? 0, 0) / DAY) * 8 + (segment.ranks[row] ?? 0);
      const own = homes.get(segment.idPrints[row] ?? 0);
      if (!own && !loose.has(group)) loose.set(group, new PartRows());
      for (const rows of own ?? [loose.get(group)]) rows?.add(run, row);
    }
  });

  const events = new Map<string, { rows: PartRows; head: EventHead; rank: number }>();
  for (const [{ id, dateAdded, info, date, labels, ...marked }, rows] of reports)
    events.set(feedUuid(collection.id, id), {
      rows,
      rank: tlpRank(markingOf(marked, collection)),
      head: { info, date, text: dateAdded, tags: labels },
    });
  const live = new Set(
    (await readPartColumns(store.read, list, ['digest'])).flatMap(({ part, digest }) => (digest ? part : [])),
  );
  /** One that grows too large is split in sixteen, and stays so while any of those lives, or values would move to and fro. */
  async function addLoose(group: number, path: string, rows: PartRows): Promise<void> {
    const uuidOf = (of: string): string => feedUuid(collection.id, String(group), of);
    const digits = [...'0123456789abcdef'];
    if (
      path.length < 8 &&
      (rows.size > MOST_LOOSE_VALUES || digits.some((digit) => live.has(uuidOf(path + digit))))
    ) {
      const children = await rows.split(16, 4 * path.length);
      for (const [at, child] of children.entries())
        if (child.size > 0) await addLoose(group, path + digits[at], child);
      return;
    }
    const date = formatTimestamp(Math.floor(group / 8) * DAY).slice(0, 10);
    const info = `${collection.title}: indicators of ${date}${path && `, part ${path}`}`;
    events.set(uuidOf(path), { rows, rank: group % 8, head: { info, date } });
  }
  for (const [group, rows] of loose) await addLoose(group, '', rows);

  const parts = new Map<string, CurrentPart>();
  for (const [uuid, event] of events) {
    if (parts.size % 100 === 0) await nextTurn();
    const digest = `${event.rows.digest} ${fingerprint(JSON.stringify([event.head, event.rank, collection.title]))}`;
    parts.set(uuid, { digest, size: event.rows.size, read: () => contentOf(event) });
  }
  const revision = await handOut(order, { list, account }, parts);
  const entries: string[] = [];
  for (const some of slices(await readPartColumns(store.read, list, ['digest', 'changed_at', 'head'])))
    await inTurn(async () => {
      const texts = some.map(
        (row) => `"${row.part}":${JSON.stringify(manifestEntry(eventOf(collection, row)))}`,
      );
      entries.push((entries.length > 0 ? ',' : '') + texts.join());
    });
  const manifest = await ListDocument.of(['{', ...entries, '}\n'], JSON_TYPE);
  let hashes: Promise<ListDocument> | undefined;
  const listed = [...events.values()].reduce((sum, { rows }) => sum + rows.size, 0);
  return {
    ...{ manifest, containers, changesAt, revision, bytes: 2 * manifest.length + 100 * listed },
    hashes(): Promise<ListDocument> {
      hashes ??= hashesOf(events);
      return hashes;
    },
  };
}

/** An attribute is named by its type and value, and has the tags of its most confident indicator. */
function contentOf({
  rows,
  head,
  rank,
}: {
  rows: PartRows;
  head: EventHead;
  rank: number;
}): ReturnType<CurrentPart['read']> {
  const items = new Map<string, string[]>();
  let strictest = rank;
  rows.forEach(({ segment, confidence }, row) => {
    const [name, own] = [`${segment.typeAt(row)} ${segment.valueAt(row)}`, segment.ranks[row] ?? 0];
    strictest = Math.max(strictest, own);
    if (!items.has(name)) items.set(name, tagsOf(tlpOfRank(own), confidence));
  });
  return { head: { ...head, tags: [...tagsOf(tlpOfRank(strictest), null), ...(head.tags ?? [])] }, items };
}

/** An event that has gone keeps its place for a while, with none of its words. */
function eventOf(
  { id, title }: Collection,
  row: Pick<PartRow, 'part' | 'digest' | 'changed_at' | 'head'>,
): FeedEvent {
  const { info, date, tags = [], formerTags = [] }: EventHead = JSON.parse(row.head);
  const isMarking = (tag: string): boolean => tag.startsWith('tlp:');
  return {
    ...{ uuid: row.part, date, timestamp: row.changed_at, organisation: { name: title, uuid: feedUuid(id) } },
    ...(row.digest
      ? { info, tags, formerTags }
      : { info: 'Withdrawn', tags: tags.filter(isMarking), formerTags: formerTags.filter(isMarking) }),
  };
}

/** One event's file, from the record that `renderFeed` has just brought up to date. */
export async function readEvent(
  db: Db,
  collection: Collection,
  request: ListRequest,
  uuid: string,
): Promise<ListDocument | undefined> {
  const row = (await findHandedParts(db, nameOfList(collection, request), [uuid])).get(uuid);
  if (!row) return undefined;
  const attributesIn = (json: string, deleted: boolean): FeedAttribute[] =>
    (JSON.parse(json) as HandedItem[]).map(([name, timestamp, tags = [], formerTags = []]) => {
      const end = name.indexOf(' ');
      return { type: name.slice(0, end), value: name.slice(end + 1), deleted, timestamp, tags, formerTags };
    });
  const { text: date }: EventHead = JSON.parse(row.head);
  const [version] = date && row.digest ? await readVersions(db, [date]) : [];
  const text =
    date === undefined ? undefined : (stringsOf([JSON.parse(version?.json ?? '{}').description])[0] ?? null);
  const attributes = attributesIn(row.held, false).concat(attributesIn(row.gone, true));
  return ListDocument.of(
    [`${JSON.stringify(eventFile(eventOf(collection, row), attributes, text))}\n`],
    JSON_TYPE,
  );
}

async function hashesOf(events: ReadonlyMap<string, { rows: PartRows }>): Promise<ListDocument> {
  const pieces: Buffer[] = [];
  for (const [uuid, { rows }] of [...events].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const linesOf = async (): Promise<string[]> =>
      rows.map(({ segment }, row) => `${hash('md5', segment.valueAt(row))},${uuid}\n`);
    pieces.push(Buffer.from([...new Set(await inTurn(linesOf))].join('')));
  }
  return ListDocument.of(pieces, 'text/csv');
}

async function readContainers(
  { store: { read: db }, roster: { collection }, request }: Order,
  known: ReadonlyMap<number, Container> = new Map(),
): Promise<Map<number, Container>> {
  const { defaultTlp } = collection.settings;
  const query = {
    collection: collection.key,
    ceiling: request.ceiling,
    defaultTlp,
    versions: ['last'],
    types: ['report', 'grouping'],
  } as const;
  const byId = new Map<string, Container>();
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: Page<ManifestEntry[]> | undefined = await readManifestPage(db, query, { after, limit: 500 });
    const unread = [];
    for (const head of page?.content ?? []) {
      const container = known.get(head.dateAdded);
      if (container) byId.set(head.id, container);
      else unread.push(head);
    }
    for await (const versions of readInBatches(db, unread))
      await inTurn(async () => {
        for (const version of versions) {
          if (version.revoked) byId.delete(version.id);
          else byId.set(version.id, containerOf(version));
        }
      });
    after = page?.more ? page.last : undefined;
  }
  return new Map([...byId.values()].map((container) => [container.dateAdded, container]));
}

function containerOf(version: StoredVersion): Container {
  const object: StixObject = JSON.parse(version.json);
  return {
    id: version.id,
    dateAdded: version.dateAdded,
    info: clip(String(object.name || 'Untitled'), 1000),
    date: String(object.published ?? object.created).slice(0, 10),
    tlpRank: version.tlpRank,
    // The marking has been read from such labels already, and is the one TLP tag.
    labels: [...new Set(stringsOf(object.labels))]
      .filter((label) => !/^\s*(?:tlp|$)/i.test(label) && label.length < 255)
      .slice(0, MOST_TAGS),
    prints: Float64Array.from(new Set(memberIds(object)), (id) => fingerprint(id)),
  };
}
