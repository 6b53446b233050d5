import { hash } from 'node:crypto';
import { identityIdOf } from '../../mapping/publish/identity.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';

// A view gives each copy a new id, so two bridges that follow each other's views would copy their copies for ever, and
// keep each other's withdrawn values alive. So what comes from a bridge's view is stamped, copies keep the stamp, and
// the bridge whose view it was knows it when it returns. Stamps are salted, so they tell nobody else who the partner is.

const VIA = 'x_bridge_via';
const SALT_LENGTH = 8;

const stampOf = (salt: string, viewId: string): string => salt + hash('sha256', salt + viewId).slice(0, 16);

/** Gives each object as it is to be stored: stamped, if the collection with this id is a bridge's view and wrote it. */
export function stamper(collectionId: string): (object: StixObject) => StixObject {
  const author = identityIdOf({ id: collectionId, kind: 'view' });
  return (object) => {
    if (object.created_by_ref !== author && object.id !== author) return object;
    const stamp = stampOf(hash('sha256', object.id).slice(0, SALT_LENGTH), collectionId);
    return { ...object, [VIA]: [...stringsOf(object[VIA]), stamp] };
  };
}

/** Whether an object has passed through one of these views. */
export function isEcho(object: StixObject, viewIds: readonly string[]): boolean {
  return stringsOf(object[VIA]).some((stamp) =>
    viewIds.some((id) => stamp === stampOf(stamp.slice(0, SALT_LENGTH), id)),
  );
}
