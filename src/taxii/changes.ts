import type { RequestHandler } from 'express';
import type { Access } from '../access/access.js';
import { grantedCollections } from '../access/caller.js';
import type { Intake, Pusher } from '../intake/requests.js';
import { readFilters } from '../ledger/filters.js';
import { tlpRank } from '../stix/tlp.js';
import { TaxiiError } from './errors.js';
import { checkPostedType } from './negotiate.js';
import { readParameters } from './parameters.js';
import { sendJson, sendResource } from './respond.js';
import { type FindTarget, NO_COLLECTION, NO_OBJECT, objectIdOf, refusal, type Target } from './target.js';
import { receiveBody } from './uploads.js';

export function addObjects(
  findTarget: FindTarget,
  intake: Intake,
  { audit, uploads }: Pick<Access, 'audit' | 'uploads'>,
): RequestHandler {
  return async (request, response) => {
    const target = await findTarget(request, response);
    if (!target.rights.write) throw refusal(response, 403, 'This account may not write to this collection.');
    checkPostedType(request);

    const { caller, collection } = target;
    const { address } = response.locals;
    await uploads(response, async (room) => {
      const body = await receiveBody(request, room);
      const result = await intake.post({ collectionId: collection.id, pusher: pusherOf(target), body });
      if (result.kind === 'refused') throw new TaxiiError(result.status, result.reason);

      const { statusId, counts } = result;
      audit.record({ action: 'push', caller, address, collectionId: collection.id, statusId, counts });
      await sendJson(request, response, room, [result.body], 202);
    });
  };
}

export function deleteObject(findTarget: FindTarget, intake: Intake, audit: Access['audit']): RequestHandler {
  return async (request, response) => {
    const target = await findTarget(request, response);
    const { caller, collection, rights } = target;
    // TAXII 2.1 section 5.7: 404 with neither right, 403 with one of them.
    if (!rights.read && !rights.write) throw refusal(response, 404, NO_COLLECTION);
    if (!rights.read || !rights.write) throw refusal(response, 403, 'Deleting needs both read and write.');

    const objectId = objectIdOf(request);
    const { filters } = readParameters(request.url);
    const { versions = ['all'], types } = readFilters(filters, ['version', 'spec_version']);
    if (types?.length === 0) throw new TaxiiError(404, NO_OBJECT);

    const { address } = response.locals;
    const collectionId = collection.id;
    const result = await intake.remove({ collectionId, pusher: pusherOf(target), objectId, versions });
    if (result.kind === 'refused') throw new TaxiiError(result.status, result.reason);

    audit.record({ action: 'delete', caller, address, collectionId, objectId, versions: result.versions });
    sendResource(response, {});
  };
}

function pusherOf({ caller, rights }: Target): Pusher {
  const { id, name, maxTlp } = caller;
  return {
    id,
    name,
    read: rights.read,
    manage: rights.manage,
    maxTlp: tlpRank(maxTlp),
    collections: grantedCollections(caller),
  };
}
