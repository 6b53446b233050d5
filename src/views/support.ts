// `min-contributors` and `report-tags` ask about other objects than the indicator. A copy tells of what it rests on,
// so it is marked as strictly as the loosest support that is enough.

import { markingOf } from '../ledger/reader.js';
import { weigh } from '../ledger/weights.js';
import { markedAs, tlpOfRank, tlpRank } from '../stix/tlp.js';
import { periodOf } from '../stix/validity.js';
import { groupBy } from '../store/batch.js';
import { datesWithLabel } from '../store/ledger/lookup.js';
import type { IndexedMention } from '../store/ledger/values.js';
import { findMentions } from '../store/ledger/values.js';
import type { Db } from '../store/store.js';
import type { Role } from '../values/standing.js';
import type { ViewFilter } from './filter.js';
import type { Member, View } from './view.js';

interface Witness {
  readonly id: string;
  readonly rank: number;
}

export interface Support {
  readonly member: Member;
  /** Why it gets no copy. */
  readonly lack: string | undefined;
  /** The objects, and the values as `targetOfKey`, at whose change it must be looked at again. */
  readonly targets: readonly string[];
  /** When time alone may change the answer. */
  readonly dueAt: number | undefined;
}

export function needsSupport({ minContributors = 0, reportTags }: ViewFilter): boolean {
  return minContributors > 1 || reportTags !== undefined;
}

export const targetOfKey = (key: string): string => `value ${key}`;

/** The value index must be up to date. */
export async function supportOf(
  db: Db,
  view: View,
  members: readonly Member[],
  now: number,
): Promise<Support[]> {
  const { minContributors = 0, reportTags, maxTlp = 'red' } = view.filter;
  const indicators = members.filter(({ object }) => object.type === 'indicator');
  const reports = reportTags && (await taggedReports(db, view, indicators, reportTags));
  const votes = minContributors > 1 ? await votesFor(db, view, indicators, minContributors, now) : undefined;

  return members.map((member) => {
    if (member.object.type !== 'indicator') return { member, lack: undefined, targets: [], dueAt: undefined };
    const isAllowed = ({ rank }: Witness): boolean => rank <= tlpRank(maxTlp);
    const report = reports?.get(`${member.source} ${member.object.id}`);
    const polls = namesOf(member).flatMap((name) => votes?.get(name) ?? []);
    const fewest = polls.reduce(
      (least, { witnesses }) => Math.min(least, witnesses.filter(isAllowed).length),
      minContributors,
    );
    let lack: string | undefined;
    if (reports && !(report && isAllowed(report)))
      lack = `report-tags is ${reportTags?.join(', ')}, and no such report lists it`;
    else if (fewest < minContributors) lack = `min-contributors is ${minContributors}, and it has ${fewest}`;
    const witnesses = [...(report ? [report] : []), ...polls.flatMap((poll) => poll.witnesses)];
    const rank = witnesses.reduce((strictest, each) => Math.max(strictest, each.rank), member.rank);
    const object =
      rank > member.rank
        ? markedAs(member.object, tlpOfRank(rank), view.rules.mappings.tlp.markingVersion)
        : member.object;
    const dueAt = polls.reduce((next, poll) => Math.min(next, poll.dueAt), Number.POSITIVE_INFINITY);
    return {
      member: { ...member, object, rank },
      lack,
      targets: [...witnesses.map(({ id }) => id), ...(votes ? member.keys.map(targetOfKey) : [])],
      dueAt: Number.isFinite(dueAt) ? dueAt : undefined,
    };
  });
}

/** What contributors are counted for: each value, or the pattern where it has none, as a YARA rule has not. */
function namesOf({ keys, subject }: Member): readonly string[] {
  return keys.length > 0 ? keys : [` ${subject}`];
}

function rankOf({ sources }: View, mention: IndexedMention): number {
  const source = sources.get(mention.collection);
  return source ? tlpRank(markingOf(mention, source)) : Number.POSITIVE_INFINITY;
}

async function servedMentions(
  db: Db,
  { sources }: View,
  role: Role,
  keys: readonly string[],
): Promise<IndexedMention[]> {
  const mentions = await findMentions(db, [...new Set(keys)]);
  return mentions.filter(
    (each) => each.role === role && !each.revoked && !each.withheld && sources.has(each.collection),
  );
}

/** The loosest report with one of the tags that lists each indicator, by `${source} ${id}`. */
async function taggedReports(
  db: Db,
  view: View,
  indicators: readonly Member[],
  tags: readonly string[],
): Promise<Map<string, Witness>> {
  const listings = await servedMentions(
    db,
    view,
    'member',
    indicators.map(({ object }) => object.id),
  );
  const tagged = await datesWithLabel(db, [...view.sources.keys()], tags, [
    ...new Set(listings.map(({ dateAdded }) => dateAdded)),
  ]);
  const loosest = new Map<string, Witness>();
  for (const listing of listings.filter(({ dateAdded }) => tagged.has(dateAdded))) {
    const [place, rank] = [`${listing.collection} ${listing.key}`, rankOf(view, listing)];
    if (rank < (loosest.get(place)?.rank ?? Number.POSITIVE_INFINITY))
      loosest.set(place, { id: listing.id, rank });
  }
  return loosest;
}

/** For each value, one valid indicator of each of up to `wanted` organisations, the loosest first. */
async function votesFor(
  db: Db,
  view: View,
  indicators: readonly Member[],
  wanted: number,
  now: number,
): Promise<Map<string, { witnesses: Witness[]; dueAt: number }>> {
  const named = await servedMentions(
    db,
    view,
    'indicated',
    indicators.flatMap(({ keys }) => keys),
  );
  const votes = [
    ...(await weigh(db, view.rules, view.sources, named, view.collection))
      .filter(({ guard }) => !(guard && view.collection.settings.guards))
      .map((mention) => ({ ...mention, name: mention.key, rank: rankOf(view, mention) })),
    ...indicators.flatMap((member) =>
      member.keys.length > 0
        ? []
        : { ...member, ...periodOf(member.object), id: member.object.id, name: namesOf(member)[0] },
    ),
  ];
  const byName = groupBy(
    votes.sort((a, b) => a.rank - b.rank),
    ({ name }) => name,
  );
  return new Map(
    [...new Set(indicators.flatMap(namesOf))].map((name) => {
      const counted = new Map<string, Witness>();
      let dueAt = Number.POSITIVE_INFINITY;
      for (const { id, rank, from, until, organisations = [] } of byName.get(name) ?? []) {
        if (from > now) dueAt = Math.min(dueAt, from);
        for (const organisation of from <= now && until > now ? organisations : []) {
          if (counted.size === wanted || counted.has(organisation)) continue;
          counted.set(organisation, { id, rank });
          dueAt = Math.min(dueAt, until);
        }
      }
      return [name, { witnesses: [...counted.values()], dueAt }];
    }),
  );
}
