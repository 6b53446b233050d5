import type { Request, RequestHandler, Response } from 'express';
import type { Access } from '../access/access.js';
import { ORDINARY_BYTES, type Room } from '../access/room.js';
import type { Clock } from '../clock/clock.js';
import { formatDateAdded } from '../ledger/date-added.js';
import { readFilters } from '../ledger/filters.js';
import {
  type ManifestEntry,
  type Page,
  type PageBounds,
  readManifestPage,
  readObjectPage,
} from '../store/ledger/page.js';
import type { LedgerQuery } from '../store/ledger/query.js';
import { namedVersionKeys } from '../store/ledger/selector.js';
import type { Db } from '../store/store.js';
import { encodeCursor, resume } from './cursor.js';
import { TaxiiError } from './errors.js';
import type { PageCache } from './page-cache.js';
import { readParameters } from './parameters.js';
import { compress, STIX_MEDIA_TYPE, sendJson, sendPieces, sendResource, wantsGzip } from './respond.js';
import { type FindTarget, NO_OBJECT, objectIdOf, requireRead } from './target.js';

/** What tells the four paged endpoints apart. */
interface Endpoint {
  /** Whether the path names one object. */
  ofObject: boolean;
  /** The match fields that apply; all when unset. */
  fields?: readonly string[];
  /** What is served when `match[version]` does not say. */
  versions: 'last' | 'all';
  list: 'objects' | 'versions';
  /** The list's items as JSON text, with commas between. */
  read(db: Db, query: LedgerQuery, bounds: PageBounds): Promise<Page<string | Buffer> | undefined>;
}

const ENDPOINTS = {
  objects: { ofObject: false, versions: 'last', list: 'objects', read: readObjectPage },
  object: {
    ofObject: true,
    fields: ['version', 'spec_version'],
    versions: 'last',
    list: 'objects',
    read: readObjectPage,
  },
  manifest: {
    ofObject: false,
    versions: 'last',
    list: 'objects',
    read: listing(({ id, dateAdded, version }) => ({
      id,
      date_added: formatDateAdded(dateAdded),
      version,
      media_type: STIX_MEDIA_TYPE,
    })),
  },
  versions: {
    ofObject: true,
    fields: ['spec_version'],
    versions: 'all',
    list: 'versions',
    read: listing(({ version }) => version),
  },
} satisfies Record<string, Endpoint>;

const LONGEST_CACHED_FILTERS = 500;

export function getPage(
  name: keyof typeof ENDPOINTS,
  db: Db,
  findTarget: FindTarget,
  { audit, replies }: Pick<Access, 'audit' | 'replies'>,
  clock: Clock,
  cache: PageCache,
): RequestHandler {
  const endpoint: Endpoint = ENDPOINTS[name];
  return (request, response) => replies(response, (room) => answer(request, response, room));

  async function answer(request: Request, response: Response, room: Room): Promise<void> {
    const { caller, collection, newest, revision } = requireRead(
      await findTarget(request, response),
      response,
    );

    const objectId = endpoint.ofObject ? objectIdOf(request) : undefined;
    const { addedAfter, limit, cursor, filters } = readParameters(request.url);
    const scope = objectId ? `${collection.id}/${objectId}` : collection.id;
    const start = resume({ scope, addedAfter, filters }, cursor);
    const query: LedgerQuery = {
      collection: collection.key,
      ceiling: caller.maxTlp,
      defaultTlp: collection.settings.defaultTlp,
      versions: [endpoint.versions],
      liveAt: caller.liveOnly ? clock.now() : undefined,
      ...readFilters(start.filters, endpoint.fields),
      ...(objectId && { ids: [objectId] }),
    };

    const after = start.position;
    const abandoned = (): boolean => request.socket.destroyed;
    if (newest > after) await room.reserve(ORDINARY_BYTES);
    // What is live changes with the time alone, and which version is the first with one that is only added.
    const key =
      newest > after &&
      !caller.liveOnly &&
      !query.versions.includes('first') &&
      start.filters.length < LONGEST_CACHED_FILTERS &&
      [
        name,
        scope,
        revision,
        after,
        limit,
        query.ceiling,
        query.defaultTlp,
        JSON.stringify(start.filters),
      ].join(' ');
    let shared = key ? cache.get(key, newest) : undefined;
    const page =
      shared ??
      (await endpoint.read(db, query, {
        after,
        limit,
        maxBytes: ORDINARY_BYTES,
        newest,
        abandoned,
        makeRoom(bytes): Promise<void> {
          // Nothing has been read yet, and the account's other polls need not wait with this one.
          room.release();
          return room.reserve(bytes);
        },
      }));
    if (!page && objectId && !(await isStored(db, query))) throw new TaxiiError(404, NO_OBJECT);
    if (abandoned()) return;

    audit.record({
      action: 'read',
      caller,
      address: response.locals.address,
      collectionId: collection.id,
      endpoint: name,
      objectId,
      after,
      first: page?.first,
      last: page?.last,
      count: page?.count ?? 0,
      filters: start.filters,
    });

    const first = formatDateAdded(page?.first ?? after);
    response.setHeader('X-TAXII-Date-Added-First', first);
    response.setHeader('X-TAXII-Date-Added-Last', page ? formatDateAdded(page.last) : first);
    if (!page) return sendResource(response, caller.emptyObjects ? { [endpoint.list]: [] } : {});
    const more = page.more ? `true,"next":"${encodeCursor({ ...start, position: page.last })}"` : 'false';
    const opening = `{"more":${more},"${endpoint.list}":[`;
    if (key) shared ??= cache.offer(key, newest, page);
    if (!shared) return sendJson(request, response, room, [opening, page.content, ']}']);
    const pieces = [opening, shared.content, ']}'];
    const isGzip = wantsGzip(request, shared.content.length);
    if (isGzip && shared.gzipped?.start !== opening)
      shared.gzipped = { start: opening, pieces: compress(pieces) };
    return sendPieces(response, room, (isGzip && (await shared.gzipped?.pieces)) || pieces, {
      isGzip,
      isShared: true,
    });
  }
}

/** Whether the caller can see the object at all, or one of the versions that it named by timestamp. */
async function isStored(db: Db, query: LedgerQuery): Promise<boolean> {
  const named = namedVersionKeys(query.versions).length === query.versions.length;
  const stored = { ...query, types: undefined, versions: named ? query.versions : ['all'] };
  return (await readManifestPage(db, stored, { after: 0, limit: 1 })) !== undefined;
}

function listing(itemOf: (entry: ManifestEntry) => unknown): Endpoint['read'] {
  return async (db, query, bounds) => {
    const page = await readManifestPage(db, query, bounds);
    return page && { ...page, content: JSON.stringify(page.content.map(itemOf)).slice(1, -1) };
  };
}
