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
import { lastSightings, reaches } from '../store/review/feedback.js';
import type { Db } from '../store/store.js';
import { Guards, ONLY_IN_URL } from '../values/guards.js';
import type { Mention } from '../values/standing.js';
import type { Warninglists } from '../values/warninglists.js';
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

/**
 * These mentions as they count towards standing: with each contributor's confidence cut, a lifetime, renewals and
 * guards. A view's copies have been weighed already. `view` is the one that is being filled, if any.
 */
export async function weigh<Each extends Weighable>(
  db: Db,
  { mappings, guards, contributors }: Rules,
  collections: ReadonlyMap<number, Collection>,
  mentions: readonly Each[],
  view?: Collection,
): Promise<Each[]> {
  const counts = ({ role, revoked, collection }: Weighable): boolean =>
    role === 'indicated' && !revoked && collections.get(collection)?.kind !== 'view';
  const weighed: Each[] = [];
  for (const some of slices(mentions)) {
    const counted = some.filter(counts);
    const repeats = await findRepeats(
      db,
      counted.flatMap(({ owner, id }) => (owner === null ? [] : id)),
    );
    const urlHosts = await findUrlHosts(
      db,
      counted.flatMap(({ owner, key }) => (owner === null ? key : [])),
    );
    const sightings = await lastSightings(db, [...new Set(counted.map(({ key }) => key))]);

    for (const mention of some) {
      const collection = collections.get(mention.collection);
      if (!collection || !counts(mention)) {
        weighed.push(mention);
        continue;
      }
      const { key, owner, type, dateAdded } = mention;
      const rank = tlpRank(markingOf(mention, collection));
      const arrivedAt = Math.floor(dateAdded / 1000);
      const again = owner === null ? [] : (repeats.get(`${collection.key} ${mention.id}`) ?? []);
      // A lifetime ends at a midnight, so any moment of the day gives the same.
      const receivedAt = Math.max(arrivedAt, (again.find(({ account }) => account === owner)?.day ?? 0) + 1);
      const givers = [
        { account: owner, confidence: mention.confidence, until: mention.until, receivedAt },
        ...again
          .filter(({ account, tlp_rank }) => account !== owner && (tlp_rank ?? 0) <= rank)
          .map((each) => ({
            ...each,
            until: each.valid_until ?? Number.POSITIVE_INFINITY,
            receivedAt: each.day + 1,
          })),
      ];
      const seenAt = (sightings.get(key) ?? []).reduce<number | undefined>(
        (latest, { account, reach, at }) => {
          const mayRenew =
            account === owner || [collection, view].some((each) => each && reaches(reach, each, rank));
          return mayRenew ? Math.max(at, latest ?? at) : latest;
        },
        undefined,
      );
      const weight = weightOf(mention, {
        given: givers.map((each) => ({
          ...each,
          most: contributors.get(each.account ?? '')?.maxConfidence ?? null,
        })),
        defaultConfidence:
          collection.kind === 'local'
            ? defaultSeverityOf(mappings, collection.settings.defaultSeverity)?.confidence
            : undefined,
        arrivedAt,
        seenAt,
        endFrom: view?.settings.inherited ? undefined : (time) => validUntil(mappings, type ?? '', time),
      });
      const isUrlHost = owner === null && urlHosts.has(`${collection.key} ${key}`) && !guards.isExcepted(key);
      weighed.push({
        ...mention,
        ...weight,
        guard: guards.on(key) ?? (isUrlHost ? ONLY_IN_URL : undefined),
        organisations: givers.map(({ account }) =>
          account === null ? THE_SERVICE : organisationOf(contributors, account),
        ),
      });
    }
  }
  return weighed;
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
