import type { Request, RequestHandler } from 'express';
import pLimit from 'p-limit';
import { type Rights, rightsIn } from '../access/caller.js';
import { ORDINARY_BYTES, type WithRoom } from '../access/room.js';
import { MAX_BODY_BYTES } from '../intake/envelope.js';
import { readStatus } from '../intake/status.js';
import { type Collection, listCollections } from '../store/collections.js';
import { measureStatus } from '../store/statuses/statuses.js';
import type { Db } from '../store/store.js';
import { TaxiiError } from './errors.js';
import { STIX_MEDIA_TYPE, sendJson, sendResource, TAXII_MEDIA_TYPE } from './respond.js';
import { callerOf, type FindTarget, refusal } from './target.js';

export const API_ROOT = '/intel';

export function getDiscovery(publicUrl: string | undefined): RequestHandler {
  return (request, response) => {
    // Absolute, because some clients cannot resolve a relative root.
    const root = `${publicUrl ?? originOf(request)}${API_ROOT}/`;
    sendResource(response, {
      title: 'enclave-bridge',
      description: 'The enclaves of a threat-intelligence sharing service, as TAXII 2.1 collections',
      default: root,
      api_roots: [root],
    });
  };
}

export const getApiRoot: RequestHandler = (_request, response) => {
  sendResource(response, {
    title: 'Intelligence',
    description: 'Reports and indicators, one collection for each enclave',
    versions: [TAXII_MEDIA_TYPE],
    max_content_length: MAX_BODY_BYTES,
  });
};

export function getCollections(db: Db, replies: WithRoom): RequestHandler {
  return async (request, response) => {
    const collections = (await listCollections(db)).flatMap((collection) => {
      const rights = rightsIn(callerOf(response), collection);
      return rights.listed ? [collectionResource(collection, rights)] : [];
    });
    const json = JSON.stringify(collections.length > 0 ? { collections } : {});
    await replies(response, async (room) => {
      await room.reserve(json.length);
      await sendJson(request, response, room, [json]);
    });
  };
}

export function getCollection(findTarget: FindTarget): RequestHandler {
  return async (request, response) => {
    const { collection, rights } = await findTarget(request, response);
    sendResource(response, collectionResource(collection, rights));
  };
}

export function getStatus(db: Db, replies: WithRoom): RequestHandler {
  // Making a status takes several times the memory that it has when made.
  const oneAtATime = pLimit(1);
  return (request, response) =>
    replies(response, async (room) => {
      const id = String(request.params.status);
      const account = callerOf(response).id;
      const unknown = (): Error =>
        refusal(response, 404, 'This account has no such status. Old ones are pruned.');
      const bytes = /^[0-9a-f-]{36}$/i.test(id) ? await measureStatus(db, id, account) : undefined;
      if (bytes === undefined) throw unknown();
      await room.reserve(bytes);
      const pieces = await (bytes > ORDINARY_BYTES
        ? oneAtATime(readStatus, db, id, account)
        : readStatus(db, id, account));
      if (!pieces) throw unknown();
      await sendJson(request, response, room, pieces);
    });
}

function collectionResource({ id, title, description, alias }: Collection, rights: Rights): object {
  return {
    id,
    title,
    description: description || undefined,
    alias,
    can_read: rights.read,
    can_write: rights.write,
    media_types: [STIX_MEDIA_TYPE],
  };
}

function originOf(request: Request): string {
  const origin = `${request.protocol}://${request.host}`;
  if (!request.host || !URL.canParse(origin))
    throw new TaxiiError(400, 'The Host header is missing or malformed.');
  return new URL(origin).origin;
}
