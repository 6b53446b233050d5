import type { Candidate } from '../../intake/candidates.js';
import { checkObjects, jsonOf } from '../../intake/candidates.js';
import type { Envelope } from '../../intake/envelope.js';
import { salvageRevocations } from '../../intake/revocations.js';
import { typeOfId } from '../../stix/identifier.js';
import { timestampKey } from '../../stix/timestamp.js';
import type { Collection } from '../../store/collections.js';
import { listCollections } from '../../store/collections.js';
import { findNewest } from '../../store/ledger/lookup.js';
import { waitingBy } from '../../store/review/held.js';
import type { SourceItemRow } from '../../store/schema/polled.js';
import { findSourceItems, liveIdsOf, renamedItems, saveSourceItems } from '../../store/sources/items.js';
import type { Filling, Step } from '../filling.js';
import { idOfItem } from '../items.js';
import type { Rejections } from '../kind.js';
import { isEcho, stamper } from './echo.js';

// A server's objects are stored as they came. One has an item only when something must be remembered about it: that it
// was ended here, or that it returned after a revocation, and so has another id.

/** Stored objects refer to these, whether or not the server still lists them. */
const LASTING = ['marking-definition', 'extension-definition', 'identity'];

const isLasting = (id: string): boolean => LASTING.includes(typeOfId(id));

export const servedIdOf = (collection: Collection, id: string, item: SourceItemRow | undefined): string =>
  item?.generation ? idOfItem(collection, item) : id;

export function blankItem({ key }: Collection, id: string): SourceItemRow {
  return {
    collection: key,
    subject: id,
    type: typeOfId(id),
    generation: 0,
    digest: '',
    at: null,
    seen: null,
  };
}

/** Stores a page, and calls `reached` in the same transaction. A bad object is set aside alone. */
export async function storePage(
  filling: Filling,
  page: Envelope,
  { remoteId, rejections, reached }: { remoteId: string; rejections: Rejections; reached?: () => void },
): Promise<void> {
  const { mappings, clock } = filling.parts;
  // No page is too short for its failures, which are not sent back.
  const checked = await checkObjects(mappings, { ...page, size: Number.POSITIVE_INFINITY }, clock.now());
  const stamped = stamper(remoteId);
  await filling.write(async (step) => {
    const { scope } = step;
    const { tx, collection } = scope;
    const { candidates, invalid } = await salvageRevocations(scope, checked);
    for (const [id, , reason = ''] of invalid) rejections.add(id, reason);
    const views = (await listCollections(tx)).flatMap(({ kind, id }) => (kind === 'view' ? id : []));
    const ids = candidates.map(({ object }) => object.id);
    const items = await findSourceItems(tx, collection.key, ids);
    const stored = await findNewest(
      tx,
      collection.key,
      ids.map((id) => servedIdOf(collection, id, items.get(id))),
    );
    const [news, echoes]: [Candidate[], string[]] = [[], []];
    const changed = new Map<string, SourceItemRow>();
    for (const candidate of candidates) {
      const { id, revoked } = candidate.object;
      let item = items.get(id);
      const newest = stored.get(servedIdOf(collection, id, item));
      const wasEnded = item?.digest === null;
      if (isEcho(candidate.object, views)) {
        if (!wasEnded) echoes.push(id);
        continue;
      }
      if (wasEnded && revoked) continue;
      // OpenCTI takes a revocation back, which STIX forbids.
      const isUnrevoked =
        newest?.revoked && !revoked && timestampKey(candidate.version ?? newest.version) > newest.versionKey;
      if (wasEnded || (isUnrevoked && !changed.has(id))) {
        item ??= blankItem(collection, id);
        item = { ...item, digest: '', generation: item.generation + Number(newest?.revoked ?? false) };
        changed.set(id, item);
        items.set(id, item);
      }
      const served = servedIdOf(collection, id, item);
      const own = stamped(candidate.object);
      const object = served === id ? own : { ...own, id: served };
      const ready = object === candidate.object ? candidate : { ...candidate, object, exactJson: undefined };
      // Each poll overlaps the last, and that must not renew anything.
      if (!newest || newest.json !== jsonOf(ready)) news.push(ready);
    }
    for (const { fate, entry } of await step.admit(news))
      if (fate.outcome === 'failure') rejections.add(entry[0], fate.message);
    await saveSourceItems(tx, [...changed.values()]);
    await endObjects(step, echoes);
    reached?.();
  });
}

/** Ends the objects that the server knows by these ids. */
export async function endObjects(
  { scope: { tx, collection }, end }: Step,
  given: readonly string[],
): Promise<void> {
  const ids = [...new Set(given)].filter((id) => !isLasting(id));
  if (ids.length === 0) return;
  const items = await findSourceItems(tx, collection.key, ids);
  await end(ids.map((id) => servedIdOf(collection, id, items.get(id))));
  await saveSourceItems(
    tx,
    ids.map((id) => ({ ...(items.get(id) ?? blankItem(collection, id)), digest: null, seen: null })),
  );
}

/** The server's ids for all that is served or waits for review, a slice at a time. */
export async function* followedIds({ db, collection, source }: Filling): AsyncGenerator<string[]> {
  const renamed = new Map(
    (await renamedItems(db, collection.key)).map((item) => [idOfItem(collection, item), item.subject]),
  );
  const own = (ids: readonly string[]): string[] =>
    ids.filter((id) => !isLasting(id)).map((id) => renamed.get(id) ?? id);
  for await (const ids of liveIdsOf(db, collection.key, source.id)) yield own(ids);
  const waiting = await waitingBy(db, 'account', [source.id]);
  yield own(waiting.flatMap((row) => (row.collection === collection.key ? row.id : [])));
}
