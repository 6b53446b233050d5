import { type RequestHandler, Router } from 'express';
import type { Access } from '../access/access.js';
import type { Intake } from '../push/requests.js';
import type { Db } from '../store/store.js';
import { addObjects, deleteObject } from './changes.js';
import { TaxiiError } from './errors.js';
import { negotiate } from './negotiate.js';
import { getPage } from './pages.js';
import { API_ROOT, getApiRoot, getCollection, getCollections, getDiscovery, getStatus } from './resources.js';
import { createFindTarget } from './target.js';

export interface TaxiiOptions {
  db: Db;
  access: Pick<Access, 'guard' | 'audit'>;
  intake: Intake;
  publicUrl?: string | undefined;
}

type Handlers = Partial<Record<'get' | 'post' | 'delete', RequestHandler>>;

/** The eleven operations of TAXII 2.1. Errors are passed on, for `renderErrors`. */
export function taxiiRouter({ db, access, intake, publicUrl }: TaxiiOptions): Router {
  const { guard, audit } = access;
  const findTarget = createFindTarget(db);
  const collection = `${API_ROOT}/collections/:collection`;
  const routes: Record<string, Handlers> = {
    [`${collection}/objects`]: {
      get: getPage('objects', db, findTarget, audit),
      post: addObjects(findTarget, intake, audit),
    },
    [`${collection}/objects/:object`]: {
      get: getPage('object', db, findTarget, audit),
      delete: deleteObject(findTarget, intake, audit),
    },
    [`${collection}/objects/:object/versions`]: { get: getPage('versions', db, findTarget, audit) },
    [`${collection}/manifest`]: { get: getPage('manifest', db, findTarget, audit) },
    [collection]: { get: getCollection(findTarget) },
    [`${API_ROOT}/collections`]: { get: getCollections(db) },
    [`${API_ROOT}/status/:status`]: { get: getStatus(db) },
    [API_ROOT]: { get: getApiRoot },
    '/taxii2': { get: getDiscovery(publicUrl) },
  };

  const router = Router({ caseSensitive: true });
  for (const [path, handlers] of Object.entries(routes))
    router.all(path, guard, negotiate, byMethod(handlers));
  return router;
}

export const unknownPath: RequestHandler = () => {
  throw new TaxiiError(
    404,
    `There is nothing at this path. Discovery is at /taxii2/, the API root at ${API_ROOT}/.`,
  );
};

function byMethod(handlers: Handlers): RequestHandler {
  const allowed = new Map(
    Object.entries(handlers).map(([method, handler]) => [method.toUpperCase(), handler]),
  );
  return (request, response, next) => {
    const handler = allowed.get(request.method === 'HEAD' ? 'GET' : request.method);
    if (handler) return handler(request, response, next);
    response.setHeader('Allow', [...allowed.keys(), 'HEAD'].join(', '));
    throw new TaxiiError(405, `This path takes ${[...allowed.keys()].join(' and ')}.`);
  };
}
