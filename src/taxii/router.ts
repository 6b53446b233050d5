import { type RequestHandler, Router } from 'express';
import type { Access } from '../access/access.js';
import type { Clock } from '../clock/clock.js';
import type { Intake } from '../intake/requests.js';
import type { Store } from '../store/store.js';
import { addObjects, deleteObject } from './changes.js';
import { TaxiiError } from './errors.js';
import { fairIntake } from './fair-intake.js';
import { takeFeedbackCall } from './feedback.js';
import { lookUpValues } from './lookup.js';
import { negotiate } from './negotiate.js';
import { PageCache } from './page-cache.js';
import { getPage } from './pages.js';
import { API_ROOT, getApiRoot, getCollection, getCollections, getDiscovery, getStatus } from './resources.js';
import { createFindTarget } from './target.js';

export interface TaxiiOptions {
  store: Store;
  access: Pick<Access, 'guard' | 'audit' | 'replies' | 'uploads'>;
  intake: Intake;
  clock: Clock;
  publicUrl?: string | undefined;
}

type Handlers = Partial<Record<'get' | 'post' | 'delete', RequestHandler>>;

/** The eleven operations of TAXII 2.1. Errors are passed on, for `renderErrors`. */
export function taxiiRouter({ store, access, intake: engine, clock, publicUrl }: TaxiiOptions): Router {
  const db = store.read;
  const { guard, audit, replies } = access;
  const intake = fairIntake(engine);
  const findTarget = createFindTarget(db);
  const cache = new PageCache();
  const collection = `${API_ROOT}/collections/:collection`;
  const routes: Record<string, Handlers> = {
    [`${collection}/objects`]: {
      get: getPage('objects', db, findTarget, access, clock, cache),
      post: addObjects(findTarget, intake, access),
    },
    [`${collection}/objects/:object`]: {
      get: getPage('object', db, findTarget, access, clock, cache),
      delete: deleteObject(findTarget, intake, audit),
    },
    [`${collection}/objects/:object/versions`]: {
      get: getPage('versions', db, findTarget, access, clock, cache),
    },
    [`${collection}/manifest`]: { get: getPage('manifest', db, findTarget, access, clock, cache) },
    [collection]: { get: getCollection(findTarget) },
    [`${API_ROOT}/collections`]: { get: getCollections(db, replies) },
    [`${API_ROOT}/status/:status`]: { get: getStatus(db, replies) },
    [API_ROOT]: { get: getApiRoot },
    '/taxii2': { get: getDiscovery(publicUrl) },
  };

  const router = Router({ caseSensitive: true });
  for (const [path, handlers] of Object.entries(routes))
    router.all(path, guard, negotiate, byMethod(handlers));
  router.all('/values/feedback', guard, byMethod({ post: takeFeedbackCall(intake, access) }));
  return router.all('/values/lookup', guard, byMethod({ post: lookUpValues({ store, clock }, access) }));
}

export const unknownPath: RequestHandler = () => {
  throw new TaxiiError(
    404,
    `There is nothing at this path. Discovery is at /taxii2/, the API root at ${API_ROOT}/.`,
  );
};

export function byMethod(handlers: Handlers): RequestHandler {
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
