import type { Mappings } from '../mapping/tables/mappings.js';
import { validUntil } from '../mapping/values/lifetime.js';
import { defaultSeverityOf } from '../mapping/values/severity.js';
import { tlpRank } from '../stix/tlp.js';
import type { Contributors } from '../store/accounts/contributors.js';
import { loadContributors, organisationOf } from '../store/accounts/contributors.js';
import { groupBy, slices } from '../store/batch.js';
import type { Collection } from '../store/collections.js';
import { findUrlHosts } from '../store/guards/url-hosts.js';
import { loadWarninglists } from '../store/guards/warninglists.js';
import { findRepeats } from '../store/ledger/repeats.js';
import { inTurn } from '../store/ledger/turns.js';
import type { IndexedMention } from '../store/ledger/values.js';
import { republishedFor } from '../store/outbox/own-writes.js';
import { lastSightings, reaches } from '../store/review/feedback.js';
import type { Db } from '../store/store.js';
import { Guards, ONLY_IN_URL } from '../values/guards.js';
import type { Mention } from '../values/standing.js';
import type { Warninglists } from '../values/warninglists.js';
import type { Weight } from '../values/weight.js';
import { weightOf } from '../values/weight.js';
import type { Reader } from './reader.js';
import { markingOf, readMentions } from './reader.js';

/** All that standing takes from the operator's decisions. */
export interface Rules {
  readonly mappings: Mappings;
  readonly guards: Guards;
  readonly contributors: Contributors;
}

/** The service is one contributor, since it does not say who wrote a report. No organisation's name is empty. */
export const THE_SERVICE = '';

const guardsByLists = new WeakMap<Warninglists, { mappings: Mappings; guards: Guards }>();

export async function loadRules(db: Db, mappings: Mappings): Promise<Rules> {
  const lists = await loadWarninglists(db);
  const known = guardsByLists.get(lists);
  const guards = known?.mappings === mappings ? known.guards : new Guards(mappings.wellKnown, lists);
  guardsByLists.set(lists, { mappings, guards });
  return { mappings, guards, contributors: await loadContributors(db) };
}

export type Weighable = Mention &
  Pick<IndexedMention, 'key' | 'type' | 'collection' | 'id' | 'owner' | 'dateAdded' | 'tlpRank'>;

type Scale = (
  mention: Omit<Weighable, 'role' | 'revoked' | 'collection'>,
  collection: Collection,
) => Weight & Pick<Mention, 'guard' | 'organisations'>;

/**
 * Gives what an indicator counts for: with each contributor's confidence cut, a lifetime, renewals and guards. It knows
 * the repeats, sightings and URLs that bear on `mentions`. `view` is the one that is being filled, if any.
 */
export async function loadScale(
  db: Db,
  { mappings, guards, contributors }: Rules,
  mentions: readonly Pick<Weighable, 'id' | 'key' | 'owner'>[],
  view?: Collection,
): Promise<Scale> {
  const repeats = await findRepeats(
    db,
    mentions.flatMap(({ owner, id }) => (owner === null ? [] : id)),
  );
  const pulled = mentions.flatMap(({ owner, key }) => (owner === null ? key : []));
  const urlHosts = await findUrlHosts(db, pulled);
  const republished = await republishedFor(db, pulled);
  const sightings = await lastSightings(db, [...new Set(mentions.map(({ key }) => key))]);
  const mostOf = (account: string | null): number | null =>
    contributors.get(account ?? '')?.maxConfidence ?? null;

  return (mention, collection) => {
    const { key, owner, type, confidence, until } = mention;
    const rank = tlpRank(markingOf(mention, collection));
    const arrivedAt = Math.floor(mention.dateAdded / 1000);
    const renewedAt = Math.max(arrivedAt, collection.settings.source?.renewedAt ?? 0);
    const own = { confidence, most: mostOf(owner), until, receivedAt: renewedAt };
    const given = [own];
    // A push that comes back as the bridge's own must not make a second contributor.
    const giver = owner ?? (republished.size > 0 ? republished.get(`${collection.key} ${key}`) : undefined);
    const organisations = [giver === undefined ? THE_SERVICE : organisationOf(contributors, giver)];
    for (const again of (owner !== null &&
      repeats.size > 0 &&
      repeats.get(`${collection.key} ${mention.id}`)) ||
      []) {
      // A lifetime ends at a midnight, so any moment of the day gives the same.
      const receivedAt = again.day + 1;
      if (again.account === owner) own.receivedAt = Math.max(renewedAt, receivedAt);
      if (again.account === owner || (again.tlp_rank ?? 0) > rank) continue;
      const end = again.valid_until ?? Number.POSITIVE_INFINITY;
      given.push({ confidence: again.confidence, most: mostOf(again.account), until: end, receivedAt });
      organisations.push(organisationOf(contributors, again.account));
    }
    let seenAt: number | undefined;
    for (const { account, reach, at } of (sightings.size > 0 && sightings.get(key)) || [])
      if (account === owner || [collection, view].some((each) => each && reaches(reach, each, rank)))
        seenAt = Math.max(at, seenAt ?? at);

    const weight = weightOf(mention, {
      given,
      defaultConfidence:
        collection.kind === 'local'
          ? defaultSeverityOf(mappings, collection.settings.defaultSeverity)?.confidence
          : undefined,
      arrivedAt,
      seenAt,
      endFrom: view?.settings.inherited ? undefined : (time) => validUntil(mappings, type ?? '', time),
    });
    const isUrlHost =
      owner === null &&
      urlHosts.size > 0 &&
      urlHosts.has(`${collection.key} ${key}`) &&
      !guards.isExcepted(key);
    const guard = guards.on(key) ?? (isUrlHost ? ONLY_IN_URL : undefined);
    return {
      confidence: weight.confidence,
      until: weight.until,
      remarks: weight.remarks,
      guard,
      organisations,
    };
  };
}

/** These mentions as they count towards standing. A view's copies have been weighed already. */
export async function weigh<Each extends Weighable>(
  db: Db,
  rules: Rules,
  collections: ReadonlyMap<number, Collection>,
  mentions: readonly Each[],
  view?: Collection,
): Promise<Each[]> {
  const counts = ({ role, revoked, collection }: Weighable): boolean =>
    role === 'indicated' && !revoked && collections.get(collection)?.kind !== 'view';
  const weighed: Each[] = [];
  for (const some of slices(mentions)) {
    const scale = await loadScale(db, rules, some.filter(counts), view);
    for (const mention of some) {
      const collection = collections.get(mention.collection);
      weighed.push(collection && counts(mention) ? { ...mention, ...scale(mention, collection) } : mention);
    }
  }
  return weighed;
}

/** A list of a view has guards too, unless the operator has turned them off there. */
export function guardOnCopy({ guards }: Rules, { settings }: Collection, key: string): string | undefined {
  return settings.guards || settings.inherited ? guards.on(key) : undefined;
}

/** `readMentions`, weighed. */
export async function readWeighed(
  db: Db,
  rules: Rules,
  reader: Reader,
  keys: Iterable<string>,
): Promise<Map<string, IndexedMention[]>> {
  const weighed: IndexedMention[] = [];
  for (const some of slices([...(await readMentions(db, reader, keys)).values()].flat(), 1000))
    weighed.push(...(await inTurn(() => weigh(db, rules, reader.collections, some))));
  return groupBy(weighed, ({ key }) => key);
}

/** Those that decide a value's standing over all collections. A view without guards cannot make it safe to block. */
export function decisive<Each extends Weighable>(
  mentions: readonly Each[],
  collections: ReadonlyMap<number, Collection>,
): readonly Each[] {
  const viewOf = ({ collection }: Each): Collection | undefined =>
    collections.get(collection)?.kind === 'view' ? collections.get(collection) : undefined;
  const hasOriginal = mentions.some((each) => each.role === 'indicated' && !each.revoked && !viewOf(each));
  return hasOriginal ? mentions.filter((each) => viewOf(each)?.settings.guards ?? true) : mentions;
}
