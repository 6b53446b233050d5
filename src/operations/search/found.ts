import { isOperator, mayManage, mayRead, maySee } from '../../access/clearance.js';
import type { Reader } from '../../ledger/reader.js';
import { readMentions } from '../../ledger/reader.js';
import type { Contributors } from '../../store/accounts/contributors.js';
import { attributionOf, organisationOf } from '../../store/accounts/contributors.js';
import { groupBy, slices } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import { isRemovedView, listCollections } from '../../store/collections.js';
import { withoutEnded } from '../../store/ledger/live.js';
import type { VersionHead } from '../../store/ledger/lookup.js';
import { findVersions, readInBatches } from '../../store/ledger/lookup.js';
import { inTurn } from '../../store/ledger/turns.js';
import { linksTo, placesOf } from '../../store/links.js';
import { askerOf } from '../lookup.js';
import type { Context } from '../operation.js';

/** One version of an object, and where it is. */
export interface Found {
  readonly collection: Collection;
  readonly version: VersionHead;
}

/** The collections that the person may read. Views come last, since they repeat the others. */
export async function readableCollections({ store, operator }: Context): Promise<Collection[]> {
  return (await listCollections(store.read))
    .filter((each) => mayRead(operator, each) && !isRemovedView(each))
    .sort((a, b) => Number(a.kind === 'view') - Number(b.kind === 'view'));
}

/** Those of these versions that the person may see. All that the console shows of an object passes through here. */
export async function visibleAmong<Version extends VersionHead>(
  { store: { read: db }, operator, clock }: Context,
  collection: Collection,
  versions: readonly Version[],
): Promise<Version[]> {
  const visible = versions.filter((version) => maySee(operator, collection, version));
  if (isOperator(operator) || !operator.liveOnly) return visible;
  const live = new Set<number>();
  for await (const batch of readInBatches(
    db,
    visible.filter(({ type }) => type === 'indicator'),
  ))
    for (const { dateAdded } of await withoutEnded(db, collection.key, batch, clock.now()))
      live.add(dateAdded);
  return visible.filter(({ type, dateAdded }) => type !== 'indicator' || live.has(dateAdded));
}

/** The newest version of each of these objects that the person may see, in the order of the ids. */
export async function findVisible(
  context: Context,
  collection: Collection,
  ids: readonly string[],
): Promise<Found[]> {
  const found: Found[] = [];
  for (const some of slices([...new Set(ids)])) {
    const histories = await inTurn(() => findVersions(context.store.read, collection.key, some));
    const newest = some.flatMap((id) => histories.get(id)?.at(-1) ?? []);
    for (const version of await visibleAmong(context, collection, newest))
      found.push({ collection, version });
  }
  return found;
}

/** The same for objects of several collections. */
export async function findVisibleAt(
  context: Context,
  collections: readonly Collection[],
  places: readonly { collection: number; id: string }[],
): Promise<Found[]> {
  const byCollection = groupBy(places, ({ collection }) => collection);
  let found: Found[] = [];
  for (const collection of collections) {
    const ids = byCollection.get(collection.key)?.map(({ id }) => id) ?? [];
    found = found.concat(await findVisible(context, collection, ids));
  }
  return found;
}

/** The objects that name the values of these keys, or that list the objects of these ids. The latest first. */
export async function findNaming(
  context: Context,
  collections: readonly Collection[],
  keys: readonly string[],
  limit = Number.POSITIVE_INFINITY,
): Promise<Found[]> {
  const reader = readerIn(context, collections);
  const mentions = [...(await readMentions(context.store.read, reader, keys)).values()].flat();
  const latest = mentions.sort((a, b) => b.dateAdded - a.dateAdded).slice(0, limit);
  return (await findVisibleAt(context, collections, latest)).sort(
    (a, b) => b.version.dateAdded - a.version.dateAdded,
  );
}

export function readerIn({ operator }: Context, collections: readonly Collection[]): Reader {
  return { ...askerOf(operator), collections: new Map(collections.map((each) => [each.key, each])) };
}

const MOST_REFERRERS = 200;

/** The latest reports, groupings, relationships and sightings that refer to these objects of one collection. */
export async function findReferrers(
  context: Context,
  collection: Collection,
  ids: readonly string[],
): Promise<Found[]> {
  const db = context.store.read;
  const links = await placesOf(db, await linksTo(db, ids, 5 * MOST_REFERRERS));
  return [
    ...(await findNaming(context, [collection], ids, MOST_REFERRERS)),
    ...(await findVisibleAt(context, [collection], links)).slice(0, MOST_REFERRERS),
  ];
}

/** Who sent something is for those who run or manage its collection, and for the sender's own organisation. */
export function senderOf(
  { operator }: Context,
  contributors: Contributors,
  collection: Collection,
  account: string,
): string | undefined {
  const isColleague =
    organisationOf(contributors, account) === organisationOf(contributors, operator.id ?? '');
  return isOperator(operator) || mayManage(operator, collection) || isColleague
    ? attributionOf(contributors, account)
    : undefined;
}
