import { typeOfId } from '../../stix/identifier.js';
import { type StixObject, stringsOf } from '../../stix/object.js';
import { findObserved, listingsOf, markObserved } from '../../store/outbox/members.js';
import { removeValues } from '../../store/outbox/values.js';
import { referencesOf } from '../references.js';
import type { Change, Scope } from '../scope.js';
import { ownValues, unbatch } from './carriers.js';

/**
 * Finds the observables among `changes` that the pusher's `observed-data` or `malware-analysis` points at,
 * directly or through other observables, and the recipients of its e-mails, in this request or an earlier one.
 * Each maps to whether it is innocent even when a report lists it. Those that came ahead of what points at them
 * are taken back out of their batches.
 */
export async function trackObservations(
  scope: Scope,
  changes: readonly Change[],
): Promise<Map<string, boolean>> {
  const { tx, collection, pusher } = scope;
  const objects = new Map<string, StixObject>();
  for (const { id, object } of changes) if (object && object.type !== 'indicator') objects.set(id, object);
  const observed = await findObserved(tx, collection.key, pusher.id, [...objects.keys()]);

  const fresh = new Map<string, boolean>();
  const sources = [...observed];
  for (const [id, object] of objects) {
    if (object.type === 'observed-data') sources.push([id, isMispContext(object)]);
    else if (object.type === 'malware-analysis') sources.push([id, false]);
  }
  // The list grows while it is walked. A value that any observation leaves open to detection is not innocent.
  for (const [source, innocent] of sources) {
    const object = objects.get(source);
    if (!object) continue;
    for (const id of observedBy(object).filter(mayBeObservable)) {
      if (fresh.get(id) === false || fresh.get(id) === innocent) continue;
      fresh.set(id, innocent);
      sources.push([id, innocent]);
    }
  }
  for (const object of objects.values()) for (const id of recipientsOf(object)) fresh.set(id, true);
  if (fresh.size === 0) return observed;
  await markObserved(tx, collection.key, pusher.id, fresh);
  await retract(scope, new Map([...fresh].filter(([id]) => !objects.has(id))));
  return new Map([...observed, ...fresh]);
}

function observedBy(object: StixObject): string[] {
  if (object.type === 'observed-data') return stringsOf(object.object_refs);
  if (object.type !== 'malware-analysis') return referencesOf(object);
  // A sandbox records all that the machine touched, its own time server included.
  return stringsOf(object.analysis_sco_refs).filter((id) => id !== object.sample_ref);
}

/** Those who received a message are its victims. */
function recipientsOf({ type, to_refs, cc_refs, bcc_refs }: StixObject): string[] {
  return type === 'email-message' ? [to_refs, cc_refs, bcc_refs].flatMap((refs) => stringsOf(refs)) : [];
}

/**
 * MISP lists context, such as a victim's domain, in its reports too. What is meant for detection also gets an
 * indicator with the same UUID, which carries the value.
 */
function isMispContext({ labels }: StixObject): boolean {
  const own = stringsOf(labels).filter((label) => /^misp:/i.test(label));
  return own.length > 0 && !own.some((label) => /^misp:to_ids="?true"?$/i.test(label));
}

function mayBeObservable(id: string): boolean {
  return !['indicator', 'identity', 'marking-definition', 'observed-data'].includes(typeOfId(id));
}

async function retract(scope: Scope, earlier: ReadonlyMap<string, boolean>): Promise<void> {
  const { tx, collection, pusher, queue } = scope;
  const rows = [...(await ownValues(scope, pusher.id, [...earlier.keys()])).values()].flat();
  await unbatch(scope, pusher.id, [...earlier.keys()]);
  const innocent = rows.filter((row) => earlier.get(row.object_id));
  await removeValues(tx, innocent);
  const listings = await listingsOf(
    tx,
    collection.key,
    innocent.map((row) => row.object_id),
  );
  const keys = [...listings.values()].flat();
  await queue.load(keys);
  for (const item of queue.get(keys)) if (queue.canRewrite(item)) queue.touch(item);
}
