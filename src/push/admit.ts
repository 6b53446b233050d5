import { randomUUID } from 'node:crypto';
import { isContainer } from '../mapping/drafts/report.js';
import { formatTimestamp, timestampKey } from '../stix/timestamp.js';
import { appendVersions, type NewVersion } from '../store/ledger/append.js';
import { gateBit } from '../store/ledger/gate.js';
import { withholdObjects } from '../store/ledger/remove.js';
import type { Blocklist } from '../store/pull/blocklist.js';
import { addStatus, type Entry, type Group } from '../store/push/statuses.js';
import type { Candidate, Checked } from './candidates.js';
import { type Change, queueChanges } from './changes.js';
import { queueEdit } from './edits.js';
import { History } from './history.js';
import { homesOf, waitOnAny } from './homes.js';
import { judge, type Verdict } from './judge.js';
import { MESSAGE } from './messages.js';
import { loadRanker } from './ranks.js';
import { reviewObjects } from './safelist.js';
import { isRepublished, type Scope } from './scope.js';
import { slices } from './slices.js';
import { type Fate, failed, Grouping, succeeded, waiting } from './status.js';

interface Decision {
  readonly candidate: Candidate;
  readonly verdict: Verdict;
  readonly version: string;
  readonly rank: number | null;
}

/** Stores a request's objects, their outbox work and their status. */
export async function admit(
  scope: Scope,
  { candidates, invalid }: Checked,
  blocklist: Blocklist,
): Promise<{ statusId: string; groups: Group[] }> {
  const { tx, collection, pusher, now } = scope;
  const history = await History.load(scope, candidates);
  const { decisions, versions, changes, revised } = await decide(scope, history, candidates);
  let stored: History['stored'] | undefined = history.stored;
  for (const slice of slices(versions)) {
    await appendVersions(tx, collection.key, slice, now, stored);
    stored = undefined;
  }
  if (isRepublished(collection)) {
    const ids = versions.map(({ object }) => object.id);
    await withholdObjects(tx, collection.key, ids, now);
  }
  const fates = await queueChanges(scope, changes);
  const suspects = changes.filter(
    ({ id, values }) => revised.has(id) || values.some(({ key }) => blocklist.blocks(key)),
  );
  const safelisted = new Set<string>();
  for (const ids of slices(suspects.map(({ id }) => id))) {
    for (const id of await reviewObjects(scope, blocklist, ids)) safelisted.add(id);
  }
  const repeats = await stillPending(scope, decisions);

  const statusId = randomUUID();
  const grouping = new Grouping();
  for (const decision of decisions) {
    const { object, note } = decision.candidate;
    const fate = await fateOf(scope, decision, decision.verdict.kind === 'repeat' ? repeats : fates);
    const remark = safelisted.has(object.id) ? `${MESSAGE.safelisted} ${note ?? ''}`.trim() : note;
    const entry: Entry = remark ? [object.id, decision.version, remark] : [object.id, decision.version];
    grouping.add(statusId, fate, entry);
  }
  for (const entry of invalid) grouping.add(statusId, failed(''), entry);

  const { groups } = grouping;
  await addStatus(
    tx,
    {
      id: statusId,
      collection: collection.key,
      account: pusher.id,
      pusher: JSON.stringify(pusher),
      requested_at: now,
      completed_at: groups.some((group) => group.wait) ? null : now,
    },
    groups,
  );
  return { statusId, groups };
}

/** Judges the candidates in order, each against the collection and those before it. */
async function decide(
  scope: Scope,
  history: History,
  candidates: readonly Candidate[],
): Promise<{ decisions: Decision[]; versions: NewVersion[]; changes: Change[]; revised: Set<string> }> {
  const rankOf = await loadRanker(scope, candidates);
  const arrival = formatTimestamp(scope.now);
  const decisions: Decision[] = [];
  const versions: NewVersion[] = [];
  const changes = new Map<string, Change>();
  const revised = new Set<string>();

  for (const candidate of candidates) {
    const { object, exactJson, values } = candidate;
    const { id } = object;
    const { own, served: tlpRank, published } = rankOf(candidate);
    // A bridge that cannot tag sends a value under the marking that it came with.
    const sentRank = scope.collection.upstream.update ? tlpRank : own;
    const verdict = judge(scope, history, candidate, own);
    const version = candidate.version ?? (verdict.kind === 'repeat' ? verdict.stored.version : arrival);
    decisions.push({ candidate, verdict, version, rank: own });

    if (verdict.kind === 'store') {
      const { owner } = verdict;
      if (history.newest(id)) revised.add(id);
      const [versionKey, revoked] = [timestampKey(version), object.revoked === true];
      history.add(id, {
        version,
        versionKey,
        owner,
        gate: gateBit(tlpRank),
        tlpRank,
        revoked,
        withheld: false,
        source: candidate,
      });
      versions.push({ object, json: exactJson, version, tlpRank, owner });
      if (verdict.isNewest)
        changes.set(id, { id, owner, object, isNew: !revised.has(id), tlpRank: sentRank, values, published });
    } else if (verdict.kind === 'shadow' && !isContainer(object.type)) {
      changes.set(id, {
        id,
        owner: scope.pusher.id,
        object,
        isNew: false,
        tlpRank: sentRank,
        values,
        published,
      });
    }
  }
  return { decisions, versions, changes: [...changes.values()], revised };
}

/** A repeat is pending for as long as the original is. */
async function stillPending(scope: Scope, decisions: readonly Decision[]): Promise<Map<string, Fate>> {
  const idsByOwner = new Map<string, string[]>();
  for (const { candidate, verdict } of decisions) {
    if (verdict.kind !== 'repeat' || verdict.stored.owner === null) continue;
    if (candidate.values.length === 0 && !isContainer(candidate.object.type)) continue;
    const ids = idsByOwner.get(verdict.stored.owner) ?? [];
    ids.push(candidate.object.id);
    idsByOwner.set(verdict.stored.owner, ids);
  }
  const fates = new Map<string, Fate>();
  for (const [owner, ids] of idsByOwner) {
    for (const slice of slices(ids)) {
      for (const [id, homes] of await homesOf(scope, owner, slice)) {
        const wait = waitOnAny(homes, 'repeat');
        if (wait) fates.set(id, waiting(wait));
      }
    }
  }
  return fates;
}

function fateOf(
  scope: Scope,
  { candidate, verdict, version, rank }: Decision,
  fates: ReadonlyMap<string, Fate>,
): Fate | Promise<Fate> {
  const { object } = candidate;
  if (verdict.kind === 'fail') return failed(verdict.reason);
  if (verdict.kind === 'edit') return queueEdit(scope, { object, version, rank }, verdict.published);
  if (verdict.kind === 'repeat') return fates.get(object.id) ?? succeeded(verdict.message);
  if (verdict.kind === 'store' && !verdict.isNewest) return succeeded(MESSAGE.olderVersion);
  const fate = fates.get(object.id);
  if (fate) return fate;
  if (isContainer(object.type)) return succeeded(MESSAGE.repeat);
  if (isRepublished(scope.collection)) return succeeded(MESSAGE.notRepublished);
  if (object.type !== 'indicator') return succeeded(MESSAGE.noEquivalent);
  return succeeded(object.revoked === true ? MESSAGE.inactive : MESSAGE.noValues);
}
