import { hasRole } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { markingOf } from '../../ledger/reader.js';
import { loadRules, readWeighed } from '../../ledger/weights.js';
import { isContainer } from '../../mapping/drafts/report.js';
import { typeOfId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import { tlpRank } from '../../stix/tlp.js';
import { groupBy } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import { findVersions, readVersions } from '../../store/ledger/lookup.js';
import { findRepeats } from '../../store/ledger/repeats.js';
import { membersAt } from '../../store/links.js';
import { findSuppressions } from '../../store/suppressions/find.js';
import { findWithdrawal } from '../../store/suppressions/withdrawals.js';
import { valueKey } from '../../values/key.js';
import { namesAValue } from '../../values/standing.js';
import type { Listing } from '../explain/lists.js';
import { listingsOf } from '../explain/lists.js';
import type { LookupResult } from '../lookup.js';
import { askerOf, lookUp, readerOf } from '../lookup.js';
import type { Context } from '../operation.js';
import type { Found } from './found.js';
import { findReferrers, findVisibleAt, readableCollections, senderOf, visibleAmong } from './found.js';

const MOST_OBJECTS = 50;
const MOST_REPORTS = 10;
const MEMBERS_OF_EACH = 200;
const MOST_COMPANIONS = 20;
const MOST_EVENTS = 50;

export interface ValueEvent {
  readonly at: number;
  readonly kind: 'added' | 'changed' | 'revoked' | 'reported' | 'seen' | 'false-positive' | 'withdrawn';
  readonly found?: Found;
}

/** All that one person may know of a value. */
export interface ValueStory extends LookupResult {
  readonly value: string;
  /** The latest objects that name it, each with those who gave it. Null stands for a partner who may not be named. */
  readonly objects: readonly (Found & { givenBy: readonly (string | null)[] })[];
  readonly moreObjects: boolean;
  /** The latest first. */
  readonly events: readonly ValueEvent[];
  /** What it is linked to, and then what its reports list most often. */
  readonly companions: readonly (Found & { reports: number; isLinked: boolean })[];
  readonly lists: readonly Listing[];
}

/** Undefined if the text is not one value, nor a name that the person may know. */
export async function describeValue(context: Context, text: string): Promise<ValueStory | undefined> {
  const { operator, store, clock } = context;
  const db = store.read;
  const [result, ...others] = await lookUp(context, askerOf(operator), [text]);
  if (!result?.value || others.length > 0) return undefined;
  const key = valueKey(result.value);
  const reader = await readerOf(db, askerOf(operator));
  const collections = (await readableCollections(context)).filter((each) => reader.collections.has(each.key));
  const rules = await loadRules(db, await keptMappings(db));
  const mentions = ((await readWeighed(db, rules, reader, [key])).get(key) ?? []).filter(({ role }) =>
    namesAValue(role),
  );
  const latest = mentions.toSorted((a, b) => b.dateAdded - a.dateAdded).slice(0, MOST_OBJECTS);
  const found = await findVisibleAt(context, collections, latest);
  const originals = found.filter(({ collection }) => collection.kind !== 'view');
  const telling = originals.length > 0 ? originals : found;

  const events: ValueEvent[] = [];
  const referrers: Found[] = [];
  for (const [collection, here] of groupBy(telling, (each) => each.collection)) {
    const ids = here.map(({ version }) => version.id);
    for (const history of (await findVersions(db, collection.key, ids)).values()) {
      const visible = await visibleAmong(context, collection, [
        ...new Set([...history.slice(0, 1), ...history.slice(-10)]),
      ]);
      for (const [at, version] of visible.entries()) {
        const kind = version.revoked ? 'revoked' : at === 0 ? 'added' : 'changed';
        events.push({ at: Math.floor(version.dateAdded / 1000), kind, found: { collection, version } });
      }
    }
    referrers.push(
      ...(await findReferrers(context, collection, ids)).filter(({ version }) => !version.revoked),
    );
  }
  const reports = referrers.filter(({ version }) => isContainer(version.type)).slice(0, MOST_REPORTS);
  for (const report of reports)
    events.push({ at: Math.floor(report.version.dateAdded / 1000), kind: 'reported', found: report });
  const { seen, falsePositive } = result.feedback ?? {};
  if (seen?.lastAt) events.push({ at: Date.parse(seen.lastAt), kind: 'seen' });
  if (falsePositive?.lastAt) events.push({ at: Date.parse(falsePositive.lastAt), kind: 'false-positive' });
  const block =
    result.standing?.state === 'suppressed' ? (await findSuppressions(db, [key])).covering(key) : undefined;
  const withdrawal =
    block?.origin === 'withdrawn' && hasRole(operator, 'reviewer') && (await findWithdrawal(db, block.entry));
  if (withdrawal) events.push({ at: withdrawal.withdrawnAt, kind: 'withdrawn' });

  const repeats = await findRepeats(
    db,
    found.map(({ version }) => version.id),
  );
  const objects = found.map(({ collection, version }) => {
    const again = (repeats.get(`${collection.key} ${version.id}`) ?? []).filter(
      ({ tlp_rank }) => (tlp_rank ?? 0) <= tlpRank(markingOf(version, collection)),
    );
    const accounts = version.owner === null ? [] : [version.owner, ...again.map(({ account }) => account)];
    const names = accounts.map(
      (account) => senderOf(context, rules.contributors, collection, account) ?? null,
    );
    return { collection, version, givenBy: [...new Set(names)] };
  });
  const listed = mentions.filter(({ withheld }) => !withheld || block);
  return {
    ...result,
    value: result.value,
    objects,
    moreObjects: mentions.length > MOST_OBJECTS,
    events: events.sort((a, b) => b.at - a.at).slice(0, MOST_EVENTS),
    companions: await companionsOf(context, collections, telling, reports, referrers),
    lists: listingsOf({ mentions: listed, rules, block, key, now: clock.now() }, reader.collections),
  };
}

async function companionsOf(
  context: Context,
  collections: readonly Collection[],
  own: readonly Found[],
  reports: readonly Found[],
  referrers: readonly Found[],
): Promise<ValueStory['companions']> {
  const db = context.store.read;
  const places: { collection: number; id: string; isLinked: boolean }[] = [];
  for (const { collection, version } of reports)
    for (const id of await membersAt(db, version.dateAdded, MEMBERS_OF_EACH))
      places.push({ collection: collection.key, id, isLinked: false });
  const links = referrers
    .filter(({ version }) => version.type === 'relationship' && version.size < 2 ** 16)
    .slice(0, MOST_COMPANIONS);
  for (const { collection, version } of links) {
    for (const { json } of await readVersions(db, [version.dateAdded])) {
      const { source_ref, target_ref }: StixObject = JSON.parse(json);
      for (const id of stringsOf([source_ref, target_ref]))
        places.push({ collection: collection.key, id, isLinked: true });
    }
  }
  const ownIds = new Set(own.map(({ version }) => version.id));
  const others = places.filter(
    ({ id }) =>
      !ownIds.has(id) &&
      !['relationship', 'sighting', 'identity', 'marking-definition'].includes(typeOfId(id)),
  );
  const byPlace = groupBy(others, ({ collection, id }) => `${collection} ${id}`);
  const isIndicator = ({ version }: Found): number => Number(version.type === 'indicator');
  return (await findVisibleAt(context, collections, others))
    .filter(({ version }) => !version.revoked)
    .map((found) => {
      const times = byPlace.get(`${found.collection.key} ${found.version.id}`) ?? [];
      return {
        ...found,
        reports: times.filter(({ isLinked }) => !isLinked).length,
        isLinked: times.some(({ isLinked }) => isLinked),
      };
    })
    .sort(
      (a, b) =>
        Number(b.isLinked) - Number(a.isLinked) || b.reports - a.reports || isIndicator(a) - isIndicator(b),
    )
    .slice(0, MOST_COMPANIONS);
}
