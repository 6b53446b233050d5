import { isDeepStrictEqual } from 'node:util';
import { indexRest } from '../ledger/value-index.js';
import { identityIdOf } from '../mapping/publish/identity.js';
import { markingOfRank } from '../mapping/publish/version.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { markingRefs } from '../stix/tlp.js';
import { groupBy } from '../store/batch.js';
import type { NewVersion } from '../store/ledger/append.js';
import type { Db } from '../store/store.js';
import { findCopies, referrersOf, replaceReferences } from '../store/views/copies.js';
import { findMembers, membersOfSubjects, saveMembers } from '../store/views/members.js';
import { markDue, markStale } from '../store/views/stale.js';
import { judge } from './appraise.js';
import { type Content, copiedContent, targetsOf } from './content.js';
import { issue, type Wanted } from './issue.js';
import { definitionsFor } from './markings.js';
import { mergeIndicators } from './merge.js';
import { withinShares } from './share.js';
import { subjectApart, tierOf } from './subject.js';
import { needsSupport, supportOf } from './support.js';
import { type Member, rowOf, type View } from './view.js';

/** What a member's copy would say, if enough of what it refers to is in the view. */
interface Draft {
  readonly member: Member;
  readonly content: Content | undefined;
  readonly markings: readonly NewVersion[];
}

const slotOf = ({ subject, rank }: Member): string => `${subject} ${rank}`;

/** Brings the copies of these subjects in line with their members. */
export async function publish(tx: Db, view: View, subjects: readonly string[], now: number): Promise<void> {
  const { key } = view.collection;
  const { mappings } = view.rules;
  const judged = await currentMembers(tx, view, subjects);
  if (needsSupport(view.filter)) await indexRest(tx, mappings);
  const support = await supportOf(tx, view, judged, now);
  const members = support.flatMap(({ member, lack }) => (lack ? [] : member));
  const merges = [...groupBy(members.filter(isIndicator), slotOf).values()].map((all) =>
    mergeIndicators(all, now, view.collection.settings.inherited),
  );
  const originals = [
    ...merges.map(({ member }) => member),
    ...members.filter((member) => !isIndicator(member)),
  ];
  const drafts = await draftCopies(tx, view, originals, mappings);

  const wanted: Wanted[] = [];
  const markings = new Map<string, NewVersion>();
  const apart: Member[] = [];
  for (const rivals of groupBy(drafts, ({ member }) => slotOf(member)).values()) {
    // Any writer can use any id. The copy stays with the source that had it first, and other content gets its own.
    const holder = rivals.sort((a, b) => a.member.since - b.member.since).find(({ content }) => content);
    if (!holder?.content) continue;
    const { subject, rank, object } = holder.member;
    wanted.push({
      subject,
      rank,
      content: holder.content,
      type: object.type,
      created: String(object.created),
    });
    for (const marking of holder.markings)
      if (!markings.has(marking.object.id)) markings.set(marking.object.id, marking);
    for (const { member, content } of rivals) {
      if (member === holder.member || isDeepStrictEqual(content, holder.content)) continue;
      apart.push({ ...member, subject: subjectApart(subject, view.sources.get(member.source)?.id ?? '') });
    }
  }

  const reissued = await issue(
    tx,
    view.collection,
    { subjects, wanted, markings: [...markings.values()] },
    now,
  );
  await saveMembers(
    tx,
    apart.map((member) => rowOf(view, member)),
  );
  const references = [
    ...originals.map((member) => ({ member, targets: targetsOf(member.object) })),
    ...support,
  ].flatMap(({ member: { subject }, targets }) => targets.map((target) => ({ view: key, subject, target })));
  await replaceReferences(tx, key, subjects, references);
  const renamed = [...members.filter(({ subject }) => reissued.has(subject)), ...apart];
  const referrers = await referrersOf(
    tx,
    key,
    renamed.map(({ object }) => object.id),
  );
  await markStale(
    tx,
    [...referrers, ...apart.map(({ subject }) => subject)].map((subject) => ({
      view: key,
      tier: tierOf(subject),
      subject,
    })),
  );
  await markDue(
    tx,
    [...merges, ...support].flatMap(({ member: { subject }, dueAt }) =>
      dueAt === undefined ? [] : { view: key, due_at: dueAt, subject },
    ),
  );
}

function isIndicator({ object }: Member): boolean {
  return object.type === 'indicator';
}

async function draftCopies(
  tx: Db,
  view: View,
  members: readonly Member[],
  mappings: Mappings,
): Promise<Draft[]> {
  const drafts: Draft[] = [];
  const definitionsOf = definitionsFor(tx, view.collection);
  const identityId = identityIdOf(view.collection);
  for (const [source, ofSource] of groupBy(members, (member) => member.source)) {
    const copies = await copiesOf(
      tx,
      view.collection.key,
      source,
      ofSource.flatMap(({ object }) => targetsOf(object)),
    );
    const definitions = await definitionsOf(
      source,
      ofSource.flatMap(({ object }) => markingRefs(object)),
    );
    for (const member of ofSource) {
      const { object, rank } = member;
      const tlp = markingOfRank(mappings, rank);
      const content = copiedContent(object, {
        identityId,
        markingId: tlp.id,
        markingOf: (id) => definitions.get(id)?.object.id ?? id,
        copyOf(id): string | undefined {
          // A copy's id derives from its value, so it must not show under a looser marking.
          const copy = copies.get(id);
          return copy && copy.rank <= rank ? copy.id : undefined;
        },
      });
      const used = [
        { object: tlp, tlpRank: rank },
        ...markingRefs(object).flatMap((id) => definitions.get(id) ?? []),
      ];
      const markings = used.map((each) => ({
        object: each.object,
        tlpRank: each.tlpRank ?? rank,
        owner: null,
      }));
      drafts.push({ member, content, markings });
    }
  }
  return drafts;
}

/** Judged again, because a source may have changed since it was followed. */
async function currentMembers(tx: Db, view: View, subjects: readonly string[]): Promise<Member[]> {
  const asked = new Set(subjects);
  const all = await membersOfSubjects(tx, view.collection.key, subjects);
  const rows = await withinShares(tx, [...groupBy(all, (row) => row.subject).values()]);
  const members: Member[][] = [];
  for (const [source, ofSource] of groupBy(rows, (row) => row.source)) {
    const ids = ofSource.map(({ id }) => id);
    members.push((await judge(tx, view, source, ids)).members);
  }
  return members.flat().filter(({ subject }) => asked.has(subject));
}

/** The live copies of a source's objects, by the objects' ids. */
async function copiesOf(
  tx: Db,
  view: number,
  source: number,
  ids: string[],
): Promise<Map<string, { id: string | undefined; rank: number }>> {
  const members = await findMembers(tx, { view, source }, [...new Set(ids)]);
  const copies = await findCopies(
    tx,
    view,
    members.map(({ subject }) => subject),
  );
  const live = new Map(copies.map(({ subject, rank, id }) => [`${subject} ${rank}`, id ?? undefined]));
  return new Map(members.map(({ id, subject, rank }) => [id, { id: live.get(`${subject} ${rank}`), rank }]));
}
