// A held object stays out of the ledger, so nothing that reads the ledger needs to know of review.

import { hash } from 'node:crypto';
import { namedValues } from '../mapping/values/named.js';
import { customMarkingRefs } from '../stix/markings.js';
import { formatTimestamp, timestampKey } from '../stix/timestamp.js';
import { differences } from '../stix/versions.js';
import { polledUpTo } from '../store/audit/positions.js';
import { groupBy, slices, storable } from '../store/batch.js';
import { readVersions } from '../store/ledger/lookup.js';
import { addHeld, findHeld, isAnyHeld, raiseHeld, waitingBy } from '../store/review/held.js';
import { openSubmission } from '../store/review/items.js';
import type { HeldRow } from '../store/schema/review.js';
import type { Lists } from './admit.js';
import { admit } from './admit.js';
import type { Candidate } from './candidates.js';
import { candidateOf, jsonOf } from './candidates.js';
import { describeFlags, flagsOfCandidate } from './flags.js';
import { History } from './history.js';
import { judge } from './judge.js';
import { Meanings } from './markings/meanings.js';
import { loadRanker } from './markings/ranks.js';
import { isStricter, withMarking } from './markings/tighten.js';
import { MESSAGE } from './messages.js';
import { rejected, settleHeld } from './release.js';
import { isOwnFinding } from './repeats.js';
import type { Scope } from './scope.js';
import { defaultRank } from './scope.js';
import type { Fate, Outcome } from './status.js';
import { succeeded } from './status.js';

/** Admits what needs no review, and holds the rest. Throws `EnvelopeError`. */
export async function admitOrHold(
  scope: Scope,
  candidates: readonly Candidate[],
  lists: Lists,
  trusted: boolean,
): Promise<Outcome[]> {
  const { review } = scope.collection.settings;
  const why = new Map<Candidate, string>();
  for (const candidate of review === 'off' || trusted ? [] : candidates) {
    // Either can only take something back, or mark it more strictly.
    if (candidate.object.revoked === true || candidate.object.type === 'marking-definition') continue;
    const flags = flagsOfCandidate(scope, lists.guards, candidate);
    if (review === 'all' || flags.length > 0) why.set(candidate, describeFlags(flags));
  }
  const first = await admit(
    scope,
    why.size > 0 ? candidates.filter((each) => !why.has(each)) : candidates,
    lists,
  );
  const { passed, remarkings, held } = await sift(scope, [...why.keys()]);
  await admit(scope, remarkings, lists);
  const admitted = first.concat(await admit(scope, passed, lists));
  if (await isAnyHeld(scope.tx)) await reviseEarlier(scope, admitted, held);
  return admitted.concat(await hold(scope, held, why));
}

type Held = { candidate: Candidate; rank: number }[];

/** Lets through what would change nothing, fail, or only tighten a marking. A stricter marking on the rest applies at once. */
async function sift(
  scope: Scope,
  suspects: readonly Candidate[],
): Promise<{ passed: Candidate[]; remarkings: Candidate[]; held: Held }> {
  const { tx, collection, mappings, pusher } = scope;
  const [passed, remarkings, held]: [Candidate[], Candidate[], Held] = [[], [], []];
  if (suspects.length === 0) return { passed, remarkings, held };
  const history = await History.load(scope, suspects);
  const meanings = await Meanings.load(
    scope,
    suspects.flatMap(({ object }) => customMarkingRefs(object)),
  );
  const rankOf = await loadRanker(scope, meanings, suspects);
  const polled = await polledUpTo(tx, pusher.id, collection.id);
  for (const candidate of suspects) {
    const { object } = candidate;
    const { own, served } = rankOf(candidate);
    const ruling = judge(scope, history, candidate, own);
    const newest = history.newest(object.id);
    const contributes =
      candidate.values.length > 0 &&
      newest?.owner !== pusher.id &&
      isOwnFinding(history, candidate, ruling, polled);
    if (!contributes && !['store', 'shadow', 'edit'].includes(ruling.kind)) {
      passed.push(candidate);
      continue;
    }
    const isVersion = ruling.kind === 'edit' || (ruling.kind === 'store' && ruling.isNewest);
    const [stored] =
      isVersion && own !== null && newest && isStricter(scope, own, newest.tlpRank)
        ? await readVersions(tx, [newest.dateAdded ?? 0])
        : [];
    if (stored && own !== null) {
      if (
        differences(JSON.parse(stored.json), object).every(
          (name) => name === 'modified' || name === 'object_marking_refs',
        )
      ) {
        passed.push(candidate);
        continue;
      }
      remarkings.push(
        candidateOf(mappings, JSON.stringify(withMarking(scope, JSON.parse(stored.json), own))),
      );
    }
    held.push({ candidate, rank: served ?? defaultRank(collection) });
  }
  return { passed, remarkings, held };
}

/** What the pusher sends now has a bearing on its versions that still wait: it overtakes them, or marks them more strictly. */
async function reviseEarlier(scope: Scope, admitted: readonly Outcome[], held: Held): Promise<void> {
  const { tx, collection, pusher, now } = scope;
  const stored = new Map(
    admitted.flatMap(({ candidate, isStored }) => (isStored ? [[candidate.object.id, candidate]] : [])),
  );
  const ranks = new Map<string, number>();
  for (const { candidate, rank } of held)
    ranks.set(candidate.object.id, Math.max(rank, ranks.get(candidate.object.id) ?? 0));
  const waiting = (await waitingBy(tx, 'id', [...stored.keys(), ...ranks.keys()])).filter(
    (row) => row.account === pusher.id && row.collection === collection.key,
  );
  const overtaken = waiting.filter(({ id, version }) => {
    const later = stored.get(id);
    return (
      later &&
      (later.object.revoked === true ||
        !version ||
        !later.version ||
        timestampKey(version) <= timestampKey(later.version))
    );
  });
  await settleHeld(tx, overtaken, () => ({ fate: succeeded(MESSAGE.overtaken) }), now);
  const looser = waiting.filter(({ id, tlp_rank }) => tlp_rank < (ranks.get(id) ?? 0));
  for (const [rank = 0, rows] of groupBy(looser, ({ id }) => ranks.get(id)))
    await raiseHeld(
      tx,
      rows.map(({ digest }) => digest),
      rank,
    );
}

/** A repeat of what waits joins it, and one of what was rejected fails as that did. */
async function hold(scope: Scope, held: Held, why: ReadonlyMap<Candidate, string>): Promise<Outcome[]> {
  const { tx, collection, pusher, now } = scope;
  const outcomes: Outcome[] = [];
  let item: string | undefined;
  for (const some of slices(held)) {
    const texts = some.map((each) => {
      const json = jsonOf(each.candidate);
      return { ...each, json, digest: hash('sha256', `${collection.id} ${pusher.id} ${json}`, 'base64url') };
    });
    const known = await findHeld(
      tx,
      texts.map(({ digest }) => digest),
    );
    const rows = new Map<string, HeldRow>();
    for (const { candidate, rank, json, digest } of texts) {
      const { object, version, values } = candidate;
      const rejection = known.get(digest)?.rejection;
      const remark = [why.get(candidate), candidate.note].filter(Boolean).join(' ');
      const fate: Fate = rejection
        ? rejected(rejection)
        : { outcome: 'pending', message: MESSAGE.held, held: digest };
      outcomes.push({ candidate, fate, entry: [object.id, version ?? formatTimestamp(now), remark] });
      if (known.has(digest)) continue;
      item ??= await openSubmission(tx, collection.key, JSON.stringify(pusher), now);
      const named =
        values.length > 0
          ? values
          : namedValues(scope.mappings, object).filter(({ role }) => role !== 'entity' && role !== 'context');
      rows.set(digest, {
        ...{ digest, item, position: outcomes.length, collection: collection.key, account: pusher.id },
        ...{ id: object.id, version: version ?? null, tlp_rank: rank, least_rank: null },
        why: storable(why.get(candidate) ?? ''),
        value_keys: JSON.stringify(named.map(({ key }) => key)),
        ...{ rejection: null, changed_at: now, size: Buffer.byteLength(json), json },
      });
    }
    await addHeld(tx, [...rows.values()]);
  }
  return outcomes;
}
