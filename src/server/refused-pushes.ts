import type { ErrorRequestHandler } from 'express';
import { MinuteWindows } from '../access/windows.js';
import { clip } from '../formats/words.js';
import { findCollection } from '../store/collections.js';
import { TaxiiError } from '../taxii/errors.js';
import { API_ROOT } from '../taxii/resources.js';
import type { AppParts } from './parts.js';

const PUSH_PATH = new RegExp(`^${API_ROOT}/collections/([^/]+)/objects/?$`);

/** Audits a POST that is turned away whole. It leaves no status, and its sender's platform may show nothing. */
export function auditRefusedPushes({ store, access, clock }: AppParts): ErrorRequestHandler {
  const recent = new MinuteWindows(clock);
  return async (error, request, response, next) => {
    const { caller, address } = response.locals;
    const target = request.method === 'POST' && PUSH_PATH.exec(request.path)?.[1]?.slice(0, 100);
    const isRefusal = error instanceof TaxiiError && error.status < 500;
    // A client that retries in a loop would otherwise fill the log.
    if (target && caller && isRefusal && recent.hit(`${caller.id} ${error.status}`).hits === 1) {
      const collection = await findCollection(store.read, target).catch(() => undefined);
      access.audit.record({
        action: 'push-refused',
        caller,
        address,
        collectionId: collection?.id ?? null,
        ...{ target, status: error.status, reason: clip(error.message, 600), ceiling: caller.maxTlp },
      });
    }
    next(error);
  };
}
