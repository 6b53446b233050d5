import { setImmediate } from 'node:timers/promises';
import type { Request, Response } from 'express';
import { type Caller, type Rights, rightsIn } from '../access/caller.js';
import { challenge } from '../access/refusal.js';
import { isIdentifier } from '../stix/identifier.js';
import type { CollectionHead } from '../store/collections.js';
import { findCollectionHead } from '../store/collections.js';
import type { Db } from '../store/store.js';
import { TaxiiError } from './errors.js';

/** The collection that a request's path names, with who is asking and what they may do there. */
export interface Target extends CollectionHead {
  caller: Caller;
  rights: Rights;
}

export function callerOf(response: Response): Caller {
  return response.locals.caller;
}

export type FindTarget = (request: Request, response: Response) => Promise<Target>;

export function createFindTarget(db: Db): FindTarget {
  const lookups = new Map<string, ReturnType<typeof findCollectionHead>>();

  /** Requests that arrive together share one query. It begins after the last of them, so none gets an old answer. */
  function lookUp(name: string): ReturnType<typeof findCollectionHead> {
    const lookup =
      lookups.get(name) ??
      setImmediate().then(() => {
        lookups.delete(name);
        return findCollectionHead(db, name);
      });
    lookups.set(name, lookup);
    return lookup;
  }

  return async (request, response) => {
    const caller = callerOf(response);
    const head = await lookUp(String(request.params.collection));
    const rights = head && rightsIn(caller, head.collection);
    if (!head || !rights?.listed) throw refusal(response, 404, NO_COLLECTION);
    return { caller, rights, ...head };
  };
}

export const NO_COLLECTION = 'There is no such collection, or this account has no grant for it.';
export const NO_OBJECT = 'There is no such object, or no such version of it, in this collection.';

/** An anonymous caller is asked to log in instead: some clients send credentials only after a challenge. */
export function refusal(response: Response, status: 403 | 404, description: string): Error {
  if (!callerOf(response).anonymous) return new TaxiiError(status, description);
  return challenge(response, 'This request needs an account.');
}

export function requireRead(target: Target, response: Response): Target {
  if (!target.rights.read) throw refusal(response, 403, 'This account may not read this collection.');
  return target;
}

export function objectIdOf(request: Request): string {
  const id = String(request.params.object);
  if (!isIdentifier(id)) throw new TaxiiError(404, NO_OBJECT);
  return id;
}
