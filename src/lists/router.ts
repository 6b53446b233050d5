import type { Request, RequestHandler, Response } from 'express';
import { Router } from 'express';
import { z } from 'zod';
import type { Access } from '../access/access.js';
import type { FetchEvent } from '../access/audit.js';
import type { Clock } from '../clock/clock.js';
import { describeList, LISTS } from '../formats/lists/catalogue.js';
import { MISP_FEED } from '../formats/misp/feed.js';
import { clip } from '../formats/words.js';
import type { ListDocument } from '../operations/lists/document.js';
import { readEvent } from '../operations/lists/misp.js';
import { createShelf } from '../operations/lists/shelf.js';
import { tlpOfRank } from '../stix/tlp.js';
import type { Store } from '../store/store.js';
import { TaxiiError } from '../taxii/errors.js';
import { lengthOf, wantsGzip } from '../taxii/respond.js';
import { byMethod } from '../taxii/router.js';
import { createFindTarget, requireRead } from '../taxii/target.js';
import { createDownloads } from './download.js';

const EVENT_FILE = /^([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\.json$/;

const whole = (least: number, most: number): z.ZodType<number> =>
  z
    .string()
    .trim()
    .regex(/^\d+$/, 'expected a whole number')
    .transform(Number)
    .pipe(z.number().min(least).max(most));

/** A mistyped `min-confidence` that was ignored would block far more than was meant, so none is. */
const parameters = z.strictObject({
  profile: z.string().trim().toLowerCase().optional(),
  'min-confidence': whole(0, 100).default(0),
  limit: whole(1, 1e9).optional(),
});

/** `/lists` and `/misp`. Errors are passed on, for `renderErrors`, so a failure is never a short list. */
export function listsRouter({
  store,
  access,
  clock,
}: {
  store: Store;
  access: Pick<Access, 'guard' | 'audit'>;
  clock: Clock;
}): Router {
  const shelf = createShelf({ store, clock });
  const findTarget = createFindTarget(store.read);
  const download = createDownloads();

  async function send(
    request: Request,
    response: Response,
    document: ListDocument,
    fetch: Omit<FetchEvent, 'action' | 'address' | 'status'>,
  ): Promise<void> {
    const isGzip = wantsGzip(request, document.length);
    const headers = {
      ETag: `${isGzip ? 'W/' : ''}"${document.digest}"`,
      'Cache-Control': 'private, no-cache',
      Vary: 'Accept-Encoding',
      'X-Content-Type-Options': 'nosniff',
    };
    const record = (status: number): void =>
      access.audit.record({ ...fetch, action: 'list-fetch', address: response.locals.address, status });
    if (request.headers['if-none-match']?.includes(document.digest)) {
      record(304);
      return void response.writeHead(304, headers).end();
    }
    const chunks = isGzip ? await document.gzipped() : document.chunks;
    const begin = (length: number): Response =>
      response.writeHead(200, {
        ...headers,
        'Content-Type': `${document.mediaType}; charset=utf-8`,
        'Content-Length': length,
        ...(isGzip && { 'Content-Encoding': 'gzip' }),
      });
    if (request.method === 'HEAD') return void begin(lengthOf(chunks)).end();
    await download(response, chunks, (length) => {
      // One that broke off has been disclosed in part, and has not replaced what its device holds.
      response.once('close', () => record(response.writableFinished ? 200 : 499));
      begin(length);
    });
  }

  const getList: RequestHandler = async (request, response) => {
    const askedAt = clock.now();
    const { caller, collection } = requireRead(await findTarget(request, response), response);
    const { data, error } = parameters.safeParse(request.query);
    const [issue] = error?.issues ?? [];
    if (!data)
      throw new TaxiiError(
        400,
        `${issue?.path[0]?.toString() ?? 'The query'}: ${clip(issue?.message ?? '', 200)}. A list takes profile, min-confidence and limit, each once.`,
      );
    const file = String(request.params.file).toLowerCase();
    const asked = {
      file,
      profile: data.profile || undefined,
      ceiling: caller.maxTlp,
      minConfidence: data['min-confidence'],
      limit: data.limit,
    };
    const { document, count, dropped, overLimit, rank } = await shelf.list(collection, asked, caller.id);
    response.set({
      'X-List-Count': count,
      'X-List-Dropped': dropped,
      'X-List-Over-Limit': overLimit,
      'X-List-TLP': tlpOfRank(rank),
    });
    await send(request, response, document, {
      ...asked,
      askedAt,
      caller,
      collectionId: collection.id,
      count,
      dropped,
    });
  };

  const getFeedFile: RequestHandler = async (request, response) => {
    const askedAt = clock.now();
    const { caller, collection } = requireRead(await findTarget(request, response), response);
    const file = String(request.params.file).toLowerCase();
    const [, uuid] = EVENT_FILE.exec(file) ?? [];
    if (!uuid && file !== 'manifest.json' && file !== 'hashes.csv')
      throw new TaxiiError(404, 'A MISP feed has manifest.json, hashes.csv, and UUID.json for each event.');
    if (Object.keys(request.query).length > 0)
      throw new TaxiiError(400, 'A MISP feed takes no query. To filter it, make a view.');
    const asked = {
      file: MISP_FEED,
      profile: undefined,
      ceiling: caller.maxTlp,
      minConfidence: 0,
      limit: undefined,
    };
    const feed = await shelf.feed(collection, asked, caller.id);
    const document = uuid
      ? await readEvent(store.read, collection, asked, uuid)
      : file === 'hashes.csv'
        ? await feed.hashes()
        : feed.manifest;
    if (!document) throw new TaxiiError(404, 'This feed has no such event.');
    await send(request, response, document, { ...asked, askedAt, file, caller, collectionId: collection.id });
  };

  /** What is there, for a person who opens the folder. */
  const getIndex =
    (files: readonly string[]): RequestHandler =>
    async (request, response) => {
      requireRead(await findTarget(request, response), response);
      response.set('Cache-Control', 'no-store').json({ files });
    };

  return Router({ caseSensitive: true })
    .all('/lists/:collection/:file', access.guard, byMethod({ get: getList }))
    .all('/lists/:collection', access.guard, byMethod({ get: getIndex(LISTS.map(describeList)) }))
    .all('/misp/:collection/:file', access.guard, byMethod({ get: getFeedFile }))
    .all('/misp/:collection', access.guard, byMethod({ get: getIndex([MISP_FEED, 'hashes.csv']) }));
}
